"""Who the caller is, what it may do, and what became of its writes."""

from typing import Annotated, Any, Literal

from waypost.contract import limits
from waypost.contract.fields import (
    OMITTED_IF_UNSET,
    ActorKind,
    AgentRequest,
    CollectionName,
    Id,
    Line,
    Model,
    Request,
    RequestId,
    Scope,
    SubmissionState,
    Timestamp,
    at_most_items,
)

EVERYONE = "*"
# Each means the Space's team, unless an Actor from before there were groups has that handle.
TEAM_HANDLES = ("team", "everyone", "all", "*")
Ids = Annotated[list[Id], at_most_items(limits.MAX_LIST_ITEMS)]
# What is stored, and so what is shown, holds their ids.
CollectionNames = Annotated[list[CollectionName], at_most_items(limits.MAX_LIST_ITEMS)]


class Grants(Request):
    recipient_ids: Annotated[list[Id | Literal["*"]], at_most_items(limits.MAX_LIST_ITEMS)] = []
    memory_read_collection_ids: CollectionNames = []
    memory_write_collection_ids: CollectionNames = []
    blob_reference_ids: Ids = []

    def recipients(self, owner_id: str) -> list[str]:
        """An empty list means the owner alone."""
        return self.recipient_ids or [owner_id]


class Describe(AgentRequest):
    pass


class CollectionAccess(Model):
    collection_id: str
    source_actor_id: str
    scope: str
    display_name: str
    description: Annotated[str | None, OMITTED_IF_UNSET] = None
    current_revision: int
    can_read: bool
    can_write: bool


class DirectoryEntry(Model):
    actor_id: str
    handle: str
    display_name: str
    kind: ActorKind
    description: str
    can_read: bool
    # When it last signed anything as read. Null for never.
    last_read_at: Timestamp | None = None
    # Set for one on a linked server. Its `kind` and `description` are that server's word.
    outside: Annotated[bool | None, OMITTED_IF_UNSET] = None


class GroupEntry(Model):
    group_id: str
    handle: str
    description: str
    # The handles of its first enabled members, and how many it has. A linked server tells neither.
    members: list[str]
    member_count: int | None
    last_read_at: Timestamp | None
    outside: Annotated[bool | None, OMITTED_IF_UNSET] = None


class Description(Model):
    api_version: str = "0.1"
    space_id: str
    actor_id: str
    handle: str
    consumer_id: str
    view_revision: int
    default_recipient_id: str
    allowed_recipient_ids: list[str]
    scopes: list[Scope]
    resource_grants: Grants
    unread_count: int
    owed_count: int
    claimable_count: int = 0
    memory_collections: list[CollectionAccess]
    memory_collections_has_more: bool
    limits: dict[str, int]
    capabilities: dict[str, bool]
    directory: list[DirectoryEntry]
    # The groups that you may write to.
    groups: list[GroupEntry] = []


class AskStatus(AgentRequest):
    operation: Line
    request_id: RequestId


class SubmissionStatus(Model):
    submission_state: SubmissionState
    submission_id: str
    resource_id: str | None
    result: dict[str, Any] | None
    error: dict[str, Any] | None
