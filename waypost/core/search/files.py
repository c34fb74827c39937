"""Finding files by their names and words, the last used first."""

from functools import cache, partial
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, exists, select

from waypost.core.feed import positions
from waypost.core.files import blobs
from waypost.core.search import facets, finding
from waypost.store.search import queries
from waypost.store.search.index import Source
from waypost.store.search.queries import Query
from waypost.store.search.words import Document
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import blobs as blob_tables
from waypost.store.tables.search import IS_UNUSED, file_entries

_entry, _blob, _earlier = file_entries.c, blob_tables.blobs.c, file_entries.alias("earlier").c
_WITH_KEYS = select(_entry.key, blob_tables.blobs).where(_blob.blob_id == _entry.blob_id)
_AT = _WITH_KEYS.where(one_of(_entry.key, "keys"))


def _listed(given: frozenset[str]) -> list[ColumnElement[bool]]:
    by_actor = [unindexed(_blob.actor_id) == bindparam("actor_id")] if "actor_id" in given else []
    in_time = finding.within_times(_blob.created_at, given)
    return [unindexed(_blob.state) == "sealed", ~blobs.in_draft(_blob.blob_id), *by_actor, *in_time]


@cache
def _statement(given: frozenset[str], only_attached: bool, source: Source | None) -> Select[Any]:
    # A file has an entry for each note that holds it, and one if it is attached. Its first stands for it.
    has_earlier = exists().where(_earlier.blob_id == _entry.blob_id, unindexed(_earlier.key) < _entry.key)
    return finding.entries_where(
        source,
        ~_entry.is_unused,
        exists().where(_blob.blob_id == _entry.blob_id, *_listed(given)).correlate(file_entries),
        _entry.item_id.is_(None) if only_attached else ~has_earlier.correlate(file_entries),
    )


@cache
def _unused(given: frozenset[str]) -> Select[Any]:
    return _WITH_KEYS.where(IS_UNUSED, positions.between_bounds(_entry.key), *_listed(given))


def find(
    tx: Transaction, typed: str, filters: dict[str, str], bounds: dict[str, int], size: int, *, only_attached: bool
) -> list[Any]:
    """Rows of `blobs`, each with its `key`. `filters` may have `actor_id`, `since` and `until`."""
    query, given = Query(queries.terms_of(typed), [[facets.ATTACHMENT]] if only_attached else []), frozenset(filters)
    if not query.terms:
        return []
    keys = finding.keys(tx, "files", query, partial(_statement, given, only_attached), filters, bounds, size)
    # Uploads that nothing refers to are not in the index. They are few, and are found by their names alone.
    within = bounds | ({"after": keys[-1]} if len(keys) == size else {})
    unused = [] if only_attached else tx.rows(_unused(given), **filters, **within)
    named = [row for row in unused if query.matches(Document(row.key, [row.filename or ""], []))]
    return sorted([*tx.rows(_AT, keys=keys), *named], reverse=True)[:size]
