"""memory.compare: what differs between two revisions of a Collection."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, select

from waypost.contract import memory as wire
from waypost.contract.operations import agent, owner
from waypost.core.identity.callers import Caller
from waypost.core.memory import changes, items
from waypost.core.memory.items import HOLDS_IN_REVISION, IN_COLLECTION, version
from waypost.core.memory.reading import SIZES, collection_for, mark_erased, sees_erased_digests
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.store.sql import walking
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.memory import Collection, ItemVersion

_COMPARE_STEP = 500
_SIZES_BY_ID = IN_COLLECTION.with_only_columns(*SIZES).where(HOLDS_IN_REVISION, one_of(version.item_id, "keys"))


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
    collection = collection_for(tx, caller, request)
    for number in sorted((request.from_revision, request.to_revision), reverse=True):
        items.revision_of(tx, collection, number)
    pager = Pager(tx, caller, request)
    found: list[wire.Difference] = []
    limit, total = request.limit, 0
    for item_id, size, before, after, authors in _pairs(tx, collection, request, pager.place or ""):
        # An item may have been changed and changed back.
        if difference := _difference(item_id, before, after, authors):
            found.append(difference)
            total += size
            if len(found) > 1 and (len(found) > limit or total > walking.HELPING_BYTES):
                limit = len(found) - 1
                break
    page = pager.take(found, lambda difference: difference.item_id, limit)
    mark_erased(
        tx,
        [item for each in page for item in (each.before, each.after) if item],
        sees_erased_digests(tx, caller, collection),
    )
    return wire.Comparison(
        collection_id=collection.collection_id,
        from_revision=request.from_revision,
        to_revision=request.to_revision,
        items=page,
        **pager.ending,
    )


def _pairs(
    tx: Transaction, collection: Collection, request: wire.CompareRevisions, after: str
) -> Iterator[tuple[str, int, ItemVersion | None, ItemVersion | None, items.Authors]]:
    """Each item written between the revisions: its id, its metadata's bytes, its version in each, their authors."""
    numbers = request.from_revision, request.to_revision
    older, newer = sorted(numbers)
    statement = _touched(items.changes_between(tx, collection, older, newer) <= 10 * _COMPARE_STEP)
    span = {"collection_id": collection.collection_id, "older": older, "newer": newer}
    while touched := tx.scalars(statement, **span, after=after, size=_COMPARE_STEP):
        sizes = dict.fromkeys(touched, 0)
        for number in numbers:
            for row in tx.rows(_SIZES_BY_ID, collection_id=collection.collection_id, revision=number, keys=touched):
                sizes[row.item_id] += row.metadata_bytes
        for some in walking.helpings(sizes, sizes.__getitem__):
            before, now = (items.in_revision(tx, collection, number, some) for number in numbers)
            authors = items.authors(tx, collection, (row.from_revision for row in (*before.values(), *now.values())))
            yield from ((item_id, sizes[item_id], before.get(item_id), now.get(item_id), authors) for item_id in some)
        after = touched[-1]


def _difference(
    item_id: str, before: ItemVersion | None, after: ItemVersion | None, authors: items.Authors
) -> wire.Difference | None:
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
        before=items.view(before, authors) if before else None,
        after=items.view(after, authors) if after else None,
    )
