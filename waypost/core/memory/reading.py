"""Reading, comparing and exporting revisions. The owner and an agent differ only in which Collections they see."""

from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, select

from waypost.contract import memory as wire
from waypost.contract.operations import agent, owner
from waypost.core.files import blobs
from waypost.core.identity.callers import Admin, Caller
from waypost.core.memory import changes, collections, items
from waypost.core.memory.items import HOLDS_IN_REVISION, IN_COLLECTION, version
from waypost.core.runtime import cursors
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.memory import IS_CURRENT, Collection, ItemVersion

# The most that one page carries as text; a larger file is read as a Blob.
TEXT_BYTES = 1 << 20
_COMPARE_STEP = 500

_WHOLE_REVISION = IN_COLLECTION.where(HOLDS_IN_REVISION).order_by(version.item_id)


def _collection(tx: Transaction, caller: Caller, request: Any) -> Collection:
    if isinstance(caller, Admin):
        return collections.get(tx, request.space_id, request.collection_id)
    return collections.for_reading(tx, caller, request.collection_id)


def _mark_erased(tx: Transaction, caller: Caller, collection: Collection, views: list[wire.MemoryItem]) -> None:
    erased = {blob.blob_id for blob in tx.find(Blob, space_id=collection.space_id, state="erased")}
    for item in views:
        if item.blob_id in erased:
            # A short text can be guessed from its digest, so a mere reader is not told it.
            item.erased_sha256 = item.sha256 if isinstance(caller, Admin) or "memory.write" in caller.scopes else None
            item.blob_id, item.sha256 = blobs.ERASED.blob_id, blobs.ERASED.sha256
            item.size_bytes, item.text_omitted = blobs.ERASED.size_bytes, "The owner erased its content."


@cache
def _page(at_head: bool, with_tombstones: bool, by_path: bool) -> Select[Any]:
    query = IN_COLLECTION.where(IS_CURRENT if at_head and not by_path else HOLDS_IN_REVISION)
    item_id = unindexed(version.item_id) if by_path else version.item_id
    if by_path:
        query = query.where(version.path == bindparam("path"))
    if not with_tombstones:
        query = query.where(version.deleted == bindparam("deleted", False))
    return query.where(item_id > bindparam("after")).order_by(item_id).limit(bindparam("size"))


def _with_text(store: BlobStore, request: wire.ReadRevision, page: wire.MemoryPage) -> wire.MemoryPage:
    for item in page.items if request.include_text else []:
        if item.size_bytes > TEXT_BYTES:
            item.text_omitted = "It is too large to come inline. Read it as a Blob."
        elif item.text_omitted is None:
            item.text = blobs.as_text(store.read(item.blob_id, 0, item.size_bytes))
            item.text_omitted = "It is not UTF-8 text. Download its Blob." if item.text is None else None
    return page


@reads(agent.READ_MEMORY, with_bytes=_with_text)
@reads(owner.INSPECT_REVISION, with_bytes=_with_text)
def read(tx: Transaction, caller: Caller, request: wire.ReadRevision) -> wire.MemoryPage:
    collection = _collection(tx, caller, request)
    pager = Pager(tx, caller, request)
    number, after = pager.place or (collection.current_revision if request.revision is None else request.revision, "")
    if request.revision not in (None, number):
        raise cursors.scope_changed()
    revision = items.revision_of(tx, collection, number)
    statement = _page(number == collection.current_revision, request.include_tombstones, request.path is not None)
    rows = tx.rows(
        statement,
        collection_id=collection.collection_id,
        revision=number,
        path=request.path,
        after=after,
        size=pager.size,
    )
    limit = min(request.limit, _fitting(rows)) if request.include_text else request.limit
    page = list(map(items.view, pager.take(rows, lambda row: [number, row.item_id], limit)))
    _mark_erased(tx, caller, collection, page)
    return wire.MemoryPage(
        collection_id=collection.collection_id,
        source_actor_id=collection.source_actor_id,
        scope=collection.scope,
        revision=number,
        current_revision=collection.current_revision,
        manifest_blob_id=revision.manifest_blob_id if revision else None,
        published_at=revision.committed_at if revision else None,
        items=page,
        **items.counts(revision),
        **pager.ending,
    )


def _fitting(rows: list[ItemVersion]) -> int:
    """How many of these items' texts fit one page."""
    total = 0
    for count, row in enumerate(rows):
        total += row.size_bytes if row.size_bytes <= TEXT_BYTES else 0
        if total > TEXT_BYTES:
            return count
    return len(rows)


@cache
def _touched(by_revision: bool) -> Select[Any]:
    """The items written between two revisions. With few changes it uses the index by revision, and otherwise by id."""
    revision, item_id = version.from_revision, version.item_id
    revision, item_id = (revision, unindexed(item_id)) if by_revision else (unindexed(revision), item_id)
    return (
        select(item_id.label("touched"))
        .distinct()
        .where(version.collection_id == bindparam("collection_id"), item_id > bindparam("after"))
        .where(revision > bindparam("older"), revision <= bindparam("newer"))
        .order_by("touched")
        .limit(bindparam("size"))
    )


@reads(agent.COMPARE_MEMORY)
@reads(owner.INSPECT_COMPARISON)
def compare(tx: Transaction, caller: Caller, request: wire.CompareRevisions) -> wire.Comparison:
    collection = _collection(tx, caller, request)
    older, newer = sorted((request.from_revision, request.to_revision))
    items.revision_of(tx, collection, newer)
    pager = Pager(tx, caller, request)
    statement = _touched(items.changes_between(tx, collection, older, newer) <= 10 * _COMPARE_STEP)
    span = {"collection_id": collection.collection_id, "older": older, "newer": newer}
    found: list[wire.Difference] = []
    after = pager.place or ""
    # An item may have been changed and changed back, so one batch need not fill the page.
    while len(found) < pager.size and (touched := tx.scalars(statement, **span, after=after, size=_COMPARE_STEP)):
        before, now = (
            items.in_revision(tx, collection, n, touched) for n in (request.from_revision, request.to_revision)
        )
        found += filter(None, (_difference(item_id, before.get(item_id), now.get(item_id)) for item_id in touched))
        after = touched[-1]
    _mark_erased(tx, caller, collection, [item for each in found for item in (each.before, each.after) if item])
    return wire.Comparison(
        collection_id=collection.collection_id,
        from_revision=request.from_revision,
        to_revision=request.to_revision,
        items=pager.take(found, lambda difference: difference.item_id),
        **pager.ending,
    )


def _difference(item_id: str, before: ItemVersion | None, after: ItemVersion | None) -> wire.Difference | None:
    if after is None or after.deleted:
        change = "deleted" if before and not before.deleted else None
    elif before is None:
        change = "added"
    elif before.deleted:
        change = "restored"
    else:
        is_same_file = (before.sha256, before.path) == (after.sha256, after.path)
        change = (
            None if is_same_file and changes.same_metadata(before.metadata_json, after.metadata_json) else "modified"
        )
    if change is None:
        return None
    return wire.Difference(
        item_id=item_id,
        change=change,
        before=items.view(before) if before else None,
        after=items.view(after) if after else None,
    )


@reads(agent.EXPORT_MEMORY)
@reads(owner.INSPECT_EXPORT)
def export(tx: Transaction, caller: Caller, request: wire.ExportRevision) -> wire.Export:
    collection = _collection(tx, caller, request)
    number = collection.current_revision if request.revision is None else request.revision
    items.revision_of(tx, collection, number)
    found = list(map(items.view, tx.rows(_WHOLE_REVISION, collection_id=collection.collection_id, revision=number)))
    _mark_erased(tx, caller, collection, found)
    return wire.Export(
        collection_id=collection.collection_id,
        source_actor_id=collection.source_actor_id,
        scope=collection.scope,
        revision=number,
        items=[item for item in found if item.deleted_in_revision is None],
        tombstones=[item for item in found if item.deleted_in_revision is not None],
    )
