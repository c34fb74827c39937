"""Reading and exporting revisions. The owner and an agent differ only in which Collections they see."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

from sqlalchemy import Select, bindparam, func, tuple_

from waypost.contract import memory as wire
from waypost.contract.errors import invalid, not_found
from waypost.contract.operations import agent, owner
from waypost.core.files import blobs
from waypost.core.identity import access, spaces
from waypost.core.identity.callers import Caller
from waypost.core.memory import collections, drafts, items
from waypost.core.memory.items import HOLDS_IN_REVISION, IN_COLLECTION, version
from waypost.core.runtime import cursors
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.core.search import notes, passages
from waypost.store.blobs.contents import Contents
from waypost.store.sql import walking
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.memory import IS_CURRENT, Collection

# The most that one page carries as text; a larger file is read as a Blob.
TEXT_BYTES = walking.HELPING_BYTES
_EXPORT_STEP = 500

# Asked first, so that no more metadata is loaded than one page carries. It does not read the metadata itself.
SIZES = (version.item_id, version.size_bytes, func.octet_length(version.metadata_json).label("metadata_bytes"))
_EXPORT_SIZES = (
    IN_COLLECTION.with_only_columns(*SIZES)
    .where(HOLDS_IN_REVISION, version.item_id > bindparam("after"), version.deleted == bindparam("deleted"))
    .order_by(version.item_id)
    .limit(_EXPORT_STEP)
)


def collection_for(tx: Transaction, caller: Caller, request: Any) -> Collection:
    if reader := access.limited_to(tx, caller, request):
        return collections.for_reading(tx, reader, request.collection_id)
    return collections.get(tx, request.space_id, request.collection_id)


def sees_erased_digests(tx: Transaction, caller: Caller, collection: Collection) -> bool:
    """A short text can be guessed from its digest, so a mere reader is not told it."""
    reader = access.limited_to(tx, caller, collection)
    return reader is None or collections.access(tx, reader, collection).can_write


def mark_erased(tx: Transaction, views: list[wire.MemoryItem], with_digests: bool) -> None:
    states = blobs.states(tx, [item.blob_id for item in views])
    for item in views:
        if states.get(item.blob_id) == "erased":
            item.erased_sha256 = item.sha256 if with_digests else None
            item.blob_id, item.sha256 = blobs.ERASED.blob_id, blobs.ERASED.sha256
            item.size_bytes, item.text_omitted = blobs.ERASED.size_bytes, "The owner erased its content."


@cache
def _page_sizes(at_head: bool, with_tombstones: bool, by_path: bool) -> Select[Any, Any, Any]:
    query = IN_COLLECTION.with_only_columns(*SIZES).where(IS_CURRENT if at_head and not by_path else HOLDS_IN_REVISION)
    item_id = unindexed(version.item_id) if by_path else version.item_id
    if by_path:
        query = query.where(version.path == bindparam("path"))
    if not with_tombstones:
        query = query.where(version.deleted == bindparam("deleted", False))
    return query.where(item_id > bindparam("after")).order_by(item_id).limit(bindparam("size"))


@cache
def _prefix_sizes(with_tombstones: bool) -> Select[Any, Any, Any, Any]:
    """In the order of their paths, which deleted items may share."""
    past = tuple_(version.path, unindexed(version.item_id)) > tuple_(bindparam("path"), bindparam("after"))
    query = IN_COLLECTION.with_only_columns(*SIZES, version.path).where(HOLDS_IN_REVISION, past)
    query = query.where(version.path >= bindparam("path"), items.before_end_of_prefix(version.path))
    if not with_tombstones:
        query = query.where(~version.deleted)
    return query.order_by(version.path, unindexed(version.item_id)).limit(bindparam("size"))


def _next_items(
    tx: Transaction, collection: Collection, request: wire.ReadRevision, number: int, after: Any, size: int
) -> tuple[list[Any], Callable[[Any], Any]]:
    """Rows with the fields of `SIZES`, and what gives a row's place as a later call's `after`."""
    within = {"collection_id": collection.collection_id, "revision": number, "size": size}
    if request.path and (request.query or request.prefix):
        raise invalid("`path` names one note, so it takes no `query` or `prefix`.")
    if request.query:
        space_number = spaces.get(tx, collection.space_id).number
        return notes.find(tx, space_number, [collection], request, number, after or None, size), attrgetter("key")
    if request.since or request.until:
        raise invalid("`since` and `until` narrow a search, so give `query` too.")
    if request.prefix:
        prefix = items.stored_prefix(tx, [collection.collection_id], request.prefix)
        path, item_id = after or (prefix, "")
        rows = tx.rows(_prefix_sizes(request.include_tombstones), **within, prefix=prefix, path=path, after=item_id)
        return rows, attrgetter("path", "item_id")
    at_head = number == collection.current_revision and not drafts.of(tx, collection.collection_id)
    statement = _page_sizes(at_head, request.include_tombstones, request.path is not None)
    path = request.path and items.stored_path(tx, collection, number, request.path)
    return tx.rows(statement, **within, path=path, after=after), attrgetter("item_id")


def _with_text(contents: Contents, request: wire.ReadRevision, page: wire.MemoryPage) -> wire.MemoryPage:
    if not request.include_text:
        return page
    for item in page.items:
        if item.size_bytes > TEXT_BYTES:
            item.text_omitted = "It is too large to come inline. Read it as a Blob."
    inline = [item for item in page.items if item.text_omitted is None]
    for item, chunks in zip(
        inline, contents.each_whole([(each.blob_id, each.size_bytes) for each in inline]), strict=True
    ):
        item.text = blobs.as_text(b"".join(chunks))
        item.text_omitted = "It is not UTF-8 text. Download its Blob." if item.text is None else None
    return page


@reads(agent.READ_MEMORY, with_bytes=_with_text)
@reads(owner.INSPECT_REVISION, with_bytes=_with_text)
def read(tx: Transaction, caller: Caller, request: wire.ReadRevision) -> wire.MemoryPage:
    collection = collection_for(tx, caller, request)
    pager = Pager(tx, caller, request)
    number, after = pager.place or (collection.current_revision if request.revision is None else request.revision, "")
    if request.revision not in (None, number):
        raise cursors.scope_changed()
    revision = items.revision_of(tx, collection, number)
    sizes, place_of = _next_items(tx, collection, request, number, after, pager.size)
    limit = min(request.limit, _fitting(sizes, request.include_text))
    wanted = pager.take(sizes, lambda row: [number, place_of(row)], limit)
    page = _views(tx, collection, number, wanted, sees_erased_digests(tx, caller, collection))
    if request.query:
        for item, passage in zip(
            page, passages.of_files(tx, request.query, [row.blob_id for row in wanted]), strict=True
        ):
            item.passage = passage
    return wire.MemoryPage(
        collection_id=collection.collection_id,
        source_actor_id=collection.source_actor_id,
        scope=collection.scope,
        revision=number,
        current_revision=collection.current_revision,
        oldest_revision=collection.oldest_revision if collection.oldest_revision > 1 else None,
        manifest_blob_id=revision.manifest_blob_id if revision else None,
        published_at=revision.committed_at if revision else None,
        items=page,
        **items.authors(tx, collection, [number]).get(number, {}),
        **items.counts(revision),
        **pager.ending,
    )


def _fitting(sizes: list[Any], with_text: bool) -> int:
    """How many of these items fit one page, by their metadata and by their texts."""
    sizes = walking.first_helping(sizes, lambda row: row.metadata_bytes)
    if with_text:
        sizes = walking.first_helping(sizes, lambda row: row.size_bytes if row.size_bytes <= TEXT_BYTES else 0)
    return len(sizes)


def _views(
    tx: Transaction, collection: Collection, number: int, wanted: list[Any], with_digests: bool
) -> list[wire.MemoryItem]:
    rows = items.in_revision(tx, collection, number, (row.item_id for row in wanted))
    authors = items.authors(tx, collection, (row.from_revision for row in rows.values()))
    views = [items.view(rows[row.item_id], authors) for row in wanted]
    mark_erased(tx, views, with_digests)
    return views


@reads(agent.EXPORT_MEMORY)
@reads(owner.INSPECT_EXPORT)
def export(tx: Transaction, caller: Caller, request: wire.ExportRevision) -> wire.Export:
    collection = collection_for(tx, caller, request)
    number = collection.current_revision if request.revision is None else request.revision
    items.revision_of(tx, collection, number)
    return wire.Export(
        collection_id=collection.collection_id,
        source_actor_id=collection.source_actor_id,
        scope=collection.scope,
        revision=number,
        shows_erased_digests=sees_erased_digests(tx, caller, collection),
    )


def export_page(tx: Transaction, export: wire.Export, deleted: bool, after: str) -> list[wire.MemoryItem]:
    """The next of an export's live items, or of its tombstones. It is empty at their end."""
    # The Collection may have been removed, or the revision pruned, since the export began.
    collection = tx.get(Collection, collection_id=export.collection_id)
    if collection is None:
        raise not_found("Collection")
    items.revision_of(tx, collection, export.revision)
    place = {"collection_id": export.collection_id, "revision": export.revision, "deleted": deleted, "after": after}
    wanted = walking.first_helping(tx.rows(_EXPORT_SIZES, **place), lambda row: row.metadata_bytes)
    return _views(tx, collection, export.revision, wanted, export.shows_erased_digests)
