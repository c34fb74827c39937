"""Versioned memory."""

import re
import unicodedata
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from waypost.contract import limits
from waypost.contract.errors import invalid
from waypost.contract.fields import (
    NOT_COMPARED,
    OMITTED_IF_UNSET,
    AgentRequest,
    AgentWrite,
    CollectionName,
    Committed,
    Count,
    GivenMetadata,
    Id,
    Metadata,
    Model,
    Page,
    Paged,
    Request,
    at_most_items,
)
from waypost.contract.search import Moment, Words

_FORBIDDEN_IN_PATH = re.compile(r"[\\:\x00-\x1f\x7f-\x9f]")
_OTHER_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f]")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def plain_path(path: str) -> str:
    """The path as someone who sees it would type it.

    macOS may store an accent apart from its letter, and puts narrow spaces and curly quotes in names.
    """
    if path.isascii():
        return path
    return _OTHER_SPACES.sub(" ", unicodedata.normalize("NFC", path)).translate(_STRAIGHT_QUOTES)


def path_fault(path: str) -> str | None:
    if len(path.encode()) > limits.MAX_PATH_BYTES:
        return f"is longer than {limits.MAX_PATH_BYTES:,} bytes"
    if _FORBIDDEN_IN_PATH.search(path):
        return "has a colon, a backslash or a control character, which not every system allows"
    if any(part in ("", ".", "..") for part in path.split("/")):
        return "must be relative, with no empty, `.` or `..` part"
    return None


def check_path(path: str) -> str:
    if fault := path_fault(path):
        raise invalid(f"The path {path[:200]!r} {fault}.")
    return path


ItemPath = Annotated[str, AfterValidator(check_path), Field(json_schema_extra={"maxLength": limits.MAX_PATH_BYTES})]
NoteText = Annotated[str, Field(max_length=limits.MAX_MANIFEST_ITEM_BYTES)]


class ItemChange(Request):
    item_id: Id | None = None
    path: ItemPath
    blob_id: Id | None = None
    text: NoteText | None = None
    # An edit: text to add at the note's end, or the one passage to replace and what takes its place.
    append: NoteText | None = None
    old_text: Annotated[NoteText, Field(min_length=1)] | None = None
    new_text: NoteText | None = None
    metadata: GivenMetadata | None = None

    @property
    def is_edit(self) -> bool:
        return self.append is not None or self.old_text is not None

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.blob_id, self.text, self.append, self.old_text).count(None) != 3:
            raise invalid(
                f"The item at {self.path[:200]!r} needs exactly one of `text`, `blob_id`, `append` and `old_text`."
            )
        if (self.old_text is None) != (self.new_text is None):
            raise invalid('`old_text` and `new_text` go together. To remove the passage, give `new_text` as "".')
        if self.item_id and self.is_edit:
            raise invalid("An item with an `item_id` is replaced whole. To change a part, give only its `path`.")
        return self


class Manifest(Request):
    items: Annotated[list[ItemChange], at_most_items(limits.MAX_MANIFEST_MEMORY_CHANGES)] = []
    delete_ids: Annotated[list[Id], at_most_items(limits.MAX_MANIFEST_MEMORY_CHANGES)] = []


class Publish(AgentWrite):
    collection_id: CollectionName
    expected_revision: Count
    mode: Literal["snapshot", "delta"] = "delta"
    items: Annotated[list[ItemChange], at_most_items(limits.MAX_INLINE_MEMORY_CHANGES)] | None = None
    delete_ids: Annotated[list[Id], at_most_items(limits.MAX_INLINE_MEMORY_CHANGES)] | None = None
    delete_paths: Annotated[list[ItemPath], at_most_items(limits.MAX_INLINE_MEMORY_CHANGES)] | None = None
    manifest_blob_id: Id | None = None
    allow_deletes: Annotated[bool, NOT_COMPARED] = True
    # Whether a delta by path takes a stale `expected_revision`, if none of its notes has changed since.
    merge: Annotated[bool, NOT_COMPARED] = False


class Published(Committed):
    collection_id: str
    revision: int
    changed: bool
    manifest_blob_id: str | None
    # True if `revision` also holds changes, to other notes, that came after `expected_revision`.
    merged: Annotated[bool | None, OMITTED_IF_UNSET] = None


class ReadRevision(Paged):
    collection_id: CollectionName
    revision: Count | None = None
    include_tombstones: bool = False
    include_text: bool = False
    path: ItemPath | None = None
    # Only the notes whose path begins so, in the order of their paths.
    prefix: Words = None
    # Only the notes that match, the last written first, each with its `passage`.
    query: Words = None
    since: Moment = None
    until: Moment = None


class ReadMemory(AgentRequest, ReadRevision):
    pass


class MemoryItem(Model):
    item_id: str
    blob_id: str
    path: str
    metadata: Metadata
    sha256: str
    size_bytes: int
    # The handle and id of whoever wrote this version, or deleted the item.
    author: str | None = None
    author_id: str | None = None
    deleted_in_revision: Annotated[int | None, OMITTED_IF_UNSET] = None
    passage: Annotated[str | None, OMITTED_IF_UNSET] = None
    # Always the whole text. It is left out of a file that is not UTF-8 or too large; `text_omitted` says which.
    text: Annotated[str | None, OMITTED_IF_UNSET] = None
    text_omitted: Annotated[str | None, OMITTED_IF_UNSET] = None
    # What `sha256` was before the owner erased the item. A writer needs it to tell its old copy from an edit.
    erased_sha256: Annotated[str | None, OMITTED_IF_UNSET] = None


class MemoryPage(Page[MemoryItem]):
    collection_id: str
    source_actor_id: str
    scope: str
    revision: int
    current_revision: int
    # Set once earlier revisions have been pruned.
    oldest_revision: Annotated[int | None, OMITTED_IF_UNSET] = None
    manifest_blob_id: str | None
    published_at: str | None
    # Who published the revision. Null for revision 0.
    author: str | None = None
    author_id: str | None = None
    active_items: int
    tombstones: int


class CompareRevisions(Paged):
    collection_id: CollectionName
    from_revision: Count
    to_revision: Count


class CompareMemory(AgentRequest, CompareRevisions):
    pass


class Difference(Model):
    item_id: str
    change: Literal["added", "modified", "deleted", "restored"]
    before: MemoryItem | None
    after: MemoryItem | None


class Comparison(Page[Difference]):
    collection_id: str
    from_revision: int
    to_revision: int


class ExportRevision(Request):
    collection_id: CollectionName
    revision: Count | None = None


class ExportMemory(AgentRequest, ExportRevision):
    pass


class Export(Model):
    """An export's `manifest.json`, but for its lists `items` and `tombstones`, which are read as the ZIP is sent."""

    collection_id: str
    source_actor_id: str
    scope: str
    revision: int
    shows_erased_digests: Annotated[bool, Field(exclude=True)]
