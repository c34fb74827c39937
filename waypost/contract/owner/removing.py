"""Seeing what an erasure would take, retiring an agent, and removing a Collection or a Space."""

from typing import Literal

from pydantic import Field

from waypost.contract.fields import CollectionName, Label, Line, Model, Timestamp
from waypost.contract.identity import Ids
from waypost.contract.owner.provisioning import ChangeActor, ChangeSpace, InSpace

ErasableKind = Literal["message", "file", "note", "wake"]
# A shorter text would be found by chance, inside other words and binary files.
MIN_EXACT_TEXT = 8


class PreviewErasure(InSpace):
    ids: Ids = []
    # In place of `ids`: words, as for any search. They may be the secret itself, and are stored nowhere.
    query: Line | None = Field(default=None, repr=False)


def exact_text_of(query: str | None) -> str | None:
    """What the whole Space is also read for: the query without quotes around it, if that is long enough."""
    text = (query or "").strip().strip('"')
    return text if len(text) >= MIN_EXACT_TEXT else None


class Erasable(Model):
    id: str
    kind: ErasableKind
    # A message's subject, a file's name, a note's path or a wake's adapter.
    name: str | None
    # Whose it is.
    handle: str
    created_at: Timestamp
    # What goes with it: attachments, forwards and other copies, files with the same bytes, and wakes.
    with_ids: list[str]


class ErasurePreview(Model):
    items: list[Erasable]
    # Whether the search finds more than one call can erase. Erase these, and search again.
    has_more: bool
    # The database's copies from before an upgrade, by name. Any erasure deletes them.
    upgrade_copies: list[str] = []


class RetireActor(ChangeActor):
    # Cancel what it still owes or is owed, and tell the other side. Otherwise an Actor that has any is refused.
    cancel_open: bool = False


class RetiredActor(Model):
    actor_id: str
    handle: str
    retired_at: Timestamp


class RemoveSpace(ChangeSpace):
    # Its present name, typed out to show that this one is meant.
    confirm_name: Label


class RemoveCollection(RemoveSpace):
    collection_id: CollectionName


class Removed(Model):
    removed_id: str
    display_name: str
    # False if it is so large that the server goes on by itself, or if a backup that is under way still reads it.
    is_finished: bool = False
