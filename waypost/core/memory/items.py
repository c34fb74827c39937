"""Finding the versions of a Collection's items."""

import hashlib
import sys
import unicodedata
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, and_, bindparam, exists, func, or_, select

from waypost.contract.errors import Code, WaypostError
from waypost.contract.memory import MemoryItem, plain_path
from waypost.core.runtime.canonical import from_json
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import actors
from waypost.store.tables.memory import (
    HAS_PLAINER_PATH,
    IS_CURRENT,
    Collection,
    ItemVersion,
    Revision,
    item_versions,
    revisions,
)

# By revision: the fields that say who published it.
Authors = dict[int, dict[str, Any]]

version = item_versions.c
IN_COLLECTION = select(item_versions).where(version.collection_id == bindparam("collection_id"))
# `unindexed` keeps the planner off the index by revision, which would make it sort the whole Collection.
HOLDS_IN_REVISION = and_(
    unindexed(version.from_revision) <= bindparam("revision"),
    or_(version.until_revision.is_(None), version.until_revision > bindparam("revision")),
)


def before_end_of_prefix(path: ColumnElement[str]) -> ColumnElement[bool]:
    """With the parameter `prefix`. Text sorts by code point, and none comes after the last."""
    return path < bindparam("prefix", type_=Text).concat(chr(sys.maxunicode))


def has_prefix(path: ColumnElement[str]) -> ColumnElement[bool]:
    return and_(path >= bindparam("prefix", type_=Text), before_end_of_prefix(path))


_ANY_WITH_PREFIX = select(exists().where(one_of(version.collection_id, "ids"), has_prefix(version.path)))
_CURRENT = IN_COLLECTION.where(IS_CURRENT)
_CURRENT_BY_ID = _CURRENT.where(one_of(version.deleted, "either"), one_of(version.item_id, "keys"))
# Between them, these find every spelling of some paths. `_spelled_like` gives them their keys.
_BY_PATH = (one_of(version.path, "keys"), and_(HAS_PLAINER_PATH, one_of(version.plain_path_digest, "keys")))
_PATHS = IN_COLLECTION.with_only_columns(version.path)
_CURRENT_BY_PATH = [_CURRENT.where(by_path) for by_path in _BY_PATH]
_PATHS_IN_REVISION = [_PATHS.where(by_path, HOLDS_IN_REVISION, ~version.deleted) for by_path in _BY_PATH]
_PATHS_BEGUN_SINCE = [
    _PATHS.where(by_path, IS_CURRENT, unindexed(version.from_revision) > bindparam("revision")) for by_path in _BY_PATH
]
_PATHS_ENDED_SINCE = [_PATHS.where(by_path, version.until_revision > bindparam("revision")) for by_path in _BY_PATH]
_AUTHORS = select(revisions.c.revision, actors.c.actor_id, actors.c.handle).where(
    revisions.c.collection_id == bindparam("collection_id"),
    one_of(revisions.c.revision, "numbers"),
    actors.c.actor_id == revisions.c.producer_id,
)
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
    """Those with these ids, and those at these paths in any spelling."""
    by_id = tx.rows(_CURRENT_BY_ID, collection_id=collection.collection_id, either=[False, True], keys=item_ids)
    return by_id + _spelled_like(tx, collection, _CURRENT_BY_PATH, paths)


def plain_path_digest(path: str) -> str | None:
    plain = plain_path(path)
    return None if plain == path else _digest(plain)


def _digest(plain: str) -> str:
    return hashlib.sha256(plain.encode()).hexdigest()


def _spelled_like(
    tx: Transaction, collection: Collection, statements: list[Select[Any]], paths: list[str], **values: Any
) -> list[Any]:
    plain = list({plain_path(path) for path in paths})
    return [
        row
        for statement, keys in zip(statements, (plain, list(map(_digest, plain))), strict=True)
        for row in tx.rows(statement, collection_id=collection.collection_id, keys=keys, **values)
    ]


def stored_path(tx: Transaction, collection: Collection, revision: int, path: str) -> str:
    """How a revision spells this path. The exact spelling comes before one that only looks the same."""
    found = [row.path for row in _spelled_like(tx, collection, _PATHS_IN_REVISION, [path], revision=revision)]
    return path if path in found else min(found, default=path)


def stored_prefix(tx: Transaction, collection_ids: list[str], prefix: str) -> str:
    """How these Collections spell the start of a path, since macOS may store an accent apart from its letter."""
    spellings = list(
        dict.fromkeys([prefix, unicodedata.normalize("NFC", prefix), unicodedata.normalize("NFD", prefix)])
    )
    in_use = (each for each in spellings if tx.scalar(_ANY_WITH_PREFIX, ids=collection_ids, prefix=each))
    return next(in_use, prefix) if len(spellings) > 1 else prefix


def changed_since(tx: Transaction, collection: Collection, revision: int, paths: list[str]) -> list[str]:
    """Those of the paths, in any spelling, at which a later revision wrote, deleted or moved an item."""
    changed = {
        plain_path(row.path)
        for statements in (_PATHS_BEGUN_SINCE, _PATHS_ENDED_SINCE)
        for row in _spelled_like(tx, collection, statements, paths, revision=revision)
    }
    return [path for path in paths if plain_path(path) in changed]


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
        ).because("no_revision", newest=collection.current_revision)
    if is_pruned(collection, number):
        raise WaypostError(
            Code.NOT_FOUND,
            f"Revision {number} has been pruned. The Collection's oldest is {collection.oldest_revision}.",
            oldest_revision=collection.oldest_revision,
        ).because("revision_pruned", oldest=collection.oldest_revision)
    return tx.get(Revision, collection_id=collection.collection_id, revision=number)


def is_pruned(collection: Collection, number: int) -> bool:
    return 0 < number < collection.oldest_revision


def changes_between(tx: Transaction, collection: Collection, older: int, newer: int) -> int:
    return tx.scalar(_CHANGES_BETWEEN, collection_id=collection.collection_id, older=older, newer=newer) or 0


def counts(revision: Revision | None) -> dict[str, Any]:
    return {
        "active_items": revision.active_items if revision else 0,
        "tombstones": revision.tombstones if revision else 0,
    }


def authors(tx: Transaction, collection: Collection, numbers: Iterable[int]) -> Authors:
    rows = tx.rows(_AUTHORS, collection_id=collection.collection_id, numbers=list(set(numbers)))
    return {row.revision: {"author": row.handle, "author_id": row.actor_id} for row in rows}


def view(item: ItemVersion, authors: Authors) -> MemoryItem:
    return MemoryItem(
        **authors[item.from_revision],
        item_id=item.item_id,
        blob_id=item.blob_id,
        path=item.path,
        metadata=from_json(item.metadata_json),
        sha256=item.sha256,
        size_bytes=item.size_bytes,
        deleted_in_revision=item.from_revision if item.deleted else None,
    )
