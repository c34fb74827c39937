"""Actors and their Consumers, as the owner is shown them."""

from typing import Annotated

from pydantic import Field

from waypost.contract.fields import OMITTED_IF_UNSET, ActorKind, Id, Line, Model, Page, Paged, Timestamp
from waypost.contract.owner.inspection import CollectionRow, Named, ReaderName, TokenRow
from waypost.contract.owner.provisioning import Actor, ActorName, Consumer, InSpace


class ListActors(InSpace, Paged):
    kind: ActorKind | None = None
    # Part of a handle or a display name.
    query: Line | None = None
    # Only the retired, who are otherwise left out.
    retired: Annotated[bool | None, Field(strict=False), OMITTED_IF_UNSET] = None


class ActorSummary(Actor):
    # Whether a live token lets it read its mail.
    can_read: bool
    last_call_at: Timestamp | None
    last_receipt_at: Timestamp | None
    # When it last signed anything as read.
    last_read_at: Timestamp | None = None
    unread_count: int
    open_count: int
    overdue_count: int


class ActorPage(Page[ActorSummary]):
    pass


class DirectoryEntry(ActorName):
    can_read: bool


class Directory(Model):
    items: list[DirectoryEntry]
    has_more: bool


class GetActor(InSpace):
    # An id or a handle.
    actor_id: Line


class ConsumerProgress(Consumer):
    checkpoint_seq: str | None
    checkpoint_at: Timestamp | None
    last_receipt_at: Timestamp | None


class ActorDetail(ActorSummary, Named):
    consumers: list[ConsumerProgress]
    collections: list[CollectionRow]
    # Its live tokens: what it may do now.
    tokens: list[TokenRow]


class ListConsumers(InSpace, Paged):
    actor_id: Id | None = None


class ConsumerPage(Page[ConsumerProgress], Named):
    # What to call each of the items, by id.
    readers: dict[str, ReaderName] = {}
