"""Finding the versions of a Collection's items."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import and_, bindparam, func, or_, select

from waypost.contract.errors import Code, WaypostError
from waypost.contract.memory import MemoryItem
from waypost.core.runtime.canonical import from_json
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.memory import IS_CURRENT, Collection, ItemVersion, Revision, item_versions, revisions

version = item_versions.c
IN_COLLECTION = select(item_versions).where(version.collection_id == bindparam("collection_id"))
# `unindexed` keeps the planner off the index by revision, which would make it sort the whole Collection.
HOLDS_IN_REVISION = and_(
    unindexed(version.from_revision) <= bindparam("revision"),
    or_(version.until_revision.is_(None), version.until_revision > bindparam("revision")),
)

_CURRENT = IN_COLLECTION.where(IS_CURRENT)
_CURRENT_BY_ID = _CURRENT.where(one_of(version.deleted, "either"), one_of(version.item_id, "keys"))
_CURRENT_BY_PATH = _CURRENT.where(one_of(version.path, "keys"))
_IN_REVISION_BY_ID = IN_COLLECTION.where(HOLDS_IN_REVISION, one_of(version.item_id, "keys"))
_CHANGES_BETWEEN = select(func.sum(revisions.c.changes)).where(
    revisions.c.collection_id == bindparam("collection_id"),
    revisions.c.revision > bindparam("older"),
    revisions.c.revision <= bindparam("newer"),
)


def current(tx: Transaction, collection: Collection) -> list[ItemVersion]:
    """The latest version of every item, deleted ones included."""
    return tx.rows(_CURRENT, collection_id=collection.collection_id)


def current_among(tx: Transaction, collection: Collection, item_ids: list[str], paths: list[str]) -> list[ItemVersion]:
    by_id = tx.rows(_CURRENT_BY_ID, collection_id=collection.collection_id, either=[False, True], keys=item_ids)
    return by_id + tx.rows(_CURRENT_BY_PATH, collection_id=collection.collection_id, keys=paths)


def in_revision(
    tx: Transaction, collection: Collection, revision: int, item_ids: Iterable[str]
) -> dict[str, ItemVersion]:
    rows = tx.rows(_IN_REVISION_BY_ID, collection_id=collection.collection_id, revision=revision, keys=list(item_ids))
    return {row.item_id: row for row in rows}


def revision_of(tx: Transaction, collection: Collection, number: int) -> Revision | None:
    """None for revision 0, the empty Collection."""
    if number > collection.current_revision:
        raise WaypostError(
            Code.NOT_FOUND, f"The Collection has no revision {number}. Its newest is {collection.current_revision}."
        )
    return tx.get(Revision, collection_id=collection.collection_id, revision=number)


def changes_between(tx: Transaction, collection: Collection, older: int, newer: int) -> int:
    return tx.scalar(_CHANGES_BETWEEN, collection_id=collection.collection_id, older=older, newer=newer) or 0


def counts(revision: Revision | None) -> dict[str, Any]:
    return {
        "active_items": revision.active_items if revision else 0,
        "tombstones": revision.tombstones if revision else 0,
    }


def view(item: ItemVersion) -> MemoryItem:
    return MemoryItem(
        item_id=item.item_id,
        blob_id=item.blob_id,
        path=item.path,
        metadata=from_json(item.metadata_json),
        sha256=item.sha256,
        size_bytes=item.size_bytes,
        deleted_in_revision=item.from_revision if item.deleted else None,
    )
