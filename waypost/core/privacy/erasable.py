"""Showing what an erasure would take: some ids, or all that a search finds. The owner then erases by id."""

from contextlib import aclosing
from functools import cache
from typing import Any

from sqlalchemy import Select, exists

from waypost.contract import limits
from waypost.contract.errors import invalid
from waypost.contract.operations import owner
from waypost.contract.owner import removing as wire
from waypost.core.feed import positions
from waypost.core.files import blobs
from waypost.core.identity import actors, spaces
from waypost.core.identity.callers import Admin
from waypost.core.mail import message_scan, messages
from waypost.core.privacy import exact_text, reaching
from waypost.core.runtime.rules import Followup, reads
from waypost.core.search import files, finding
from waypost.store.search import queries
from waypost.store.search.index import Source
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import blobs as blob_tables
from waypost.store.tables.search import FileEntry, file_entries

_entry, _blob = file_entries.c, blob_tables.blobs.c


async def _add_exact_matches(after: Followup) -> None:
    request: wire.PreviewErasure = after.request
    shown: wire.ErasurePreview = after.result
    if shown.has_more or not (text := wire.exact_text_of(request.query)):
        return
    known = {some_id for item in shown.items for some_id in (item.id, *item.with_ids)}
    more: list[str] = []
    async with aclosing(exact_text.holders(after.store, request.space_id, text)) as holders:
        async for some_id in holders:
            if some_id in known:
                continue
            if len(shown.items) + len(more) == limits.MAX_LIST_ITEMS:
                shown.has_more = True
                break
            known.add(some_id)
            more.append(some_id)
    if more:
        # As a call of its own, so that the caller's rights are checked again after so long a read.
        by_id = wire.PreviewErasure(space_id=request.space_id, ids=more)
        shown.items += (await after.call(after.caller, owner.PREVIEW_ERASURE, by_id)).items


async def _complete(after: Followup) -> None:
    await _add_exact_matches(after)
    after.result.upgrade_copies = after.store.folder.upgrade_copies()


@reads(owner.PREVIEW_ERASURE, afterwards=_complete)
def preview(tx: Transaction, _admin: Admin, request: wire.PreviewErasure) -> wire.ErasurePreview:
    query = (request.query or "").strip()
    if bool(query) == bool(request.ids):
        raise invalid("Give one of `ids` and `query`.").because("nothing_to_find")
    reaching.require_all(tx, request.space_id, request.ids)
    ids, has_more = _found(tx, spaces.get(tx, request.space_id).number, query) if query else (request.ids, False)
    items = [_item(tx, request.space_id, each) for each in dict.fromkeys(ids)]
    return wire.ErasurePreview(items=items, has_more=has_more)


def _found(tx: Transaction, space_number: int, typed: str) -> tuple[list[str], bool]:
    """Messages, and then files and notes. Earlier versions of notes count too."""
    bounds, size = positions.bounds(space_number), limits.MAX_LIST_ITEMS + 1
    found = message_scan.scan(tx, message_scan.Selection(query=typed), bounds, size, oldest_first=False)
    heads, query = messages.heads_at(tx, found), queries.Query(queries.terms_of(typed), [])
    keys = finding.keys(tx, "files", query, _entries_of_stored_files, {}, bounds, size) if query.terms else []
    ids = [heads[position].message_id for position in found] + [tx.one(FileEntry, key=key).blob_id for key in keys]
    # This adds the uploads that nothing refers to.
    ids += [file.blob_id for file in files.find(tx, typed, {}, bounds, size, only_attached=False)]
    ids = list(dict.fromkeys(ids))
    return ids[: limits.MAX_LIST_ITEMS], len(ids) >= size or len(keys) == size


@cache
def _entries_of_stored_files(source: Source | None) -> Select[Any]:
    is_stored = _blob.blob_id == _entry.blob_id, unindexed(_blob.state) == "sealed", ~blobs.in_draft(_blob.blob_id)
    return finding.entries_where(source, ~_entry.is_unused, exists().where(*is_stored).correlate(file_entries))


def _item(tx: Transaction, space_id: str, some_id: str) -> wire.Erasable:
    kind, row = reaching.kind_of(some_id), reaching.find(tx, space_id, some_id)
    reach = reaching.reach_of(tx, space_id, [some_id])
    if kind == "message":
        name, actor_id, created_at = row.subject, row.producer_id, row.committed_at
    elif kind == "wake":
        name, actor_id, created_at = row.adapter, row.actor_id, row.started_at
    else:
        kind, name, actor_id, created_at = "file", row.filename, row.actor_id, row.created_at
        if note := next((each for each in reach.notes if each.blob_id == row.blob_id), None):
            kind, name = "note", note.path
    return wire.Erasable(
        id=some_id,
        kind=kind,
        name=name,
        handle=actors.handle_of(tx, actor_id),
        created_at=created_at,
        with_ids=[each for each in reach.ids if each != some_id],
    )
