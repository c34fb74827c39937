"""Finding notes by their words, the last written first."""

from functools import cache, partial
from typing import Any

from sqlalchemy import Select, bindparam, exists, func, select

from waypost.contract import search as wire
from waypost.core.feed import positions
from waypost.core.identity.callers import Principal
from waypost.core.memory import collections, items
from waypost.core.search import documents, facets, finding, passages
from waypost.store.search import queries
from waypost.store.search.index import Source
from waypost.store.search.queries import Query, Term
from waypost.store.search.words import MARK, folded
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import memory
from waypost.store.tables.memory import Collection
from waypost.store.tables.search import file_entries

# As many as come along with a search of mail.
_BESIDE_MAIL = 3

_entry, _version, _revision = file_entries.c, memory.item_versions.c, memory.revisions.c
_collection = memory.collections.c
_IS_ITS_REVISION = _revision.collection_id == _version.collection_id, _revision.revision == _version.from_revision
_HITS = select(
    *_entry["key", "collection_id", "item_id", "blob_id"],
    _version.path,
    _version.size_bytes,
    func.octet_length(_version.metadata_json).label("metadata_bytes"),
    _revision.revision,
    _revision.committed_at.label("written_at"),
).where(one_of(_entry.key, "keys"), documents.IS_ENTRYS_VERSION, *_IS_ITS_REVISION)


@cache
def _statement(given: frozenset[str], source: Source | None) -> Select[Any]:
    current = select(_collection.current_revision).where(_collection.collection_id == _version.collection_id)
    number = bindparam("revision") if "revision" in given else current.correlate(memory.item_versions).scalar_subquery()
    of_version = [
        documents.IS_ENTRYS_VERSION,
        unindexed(_version.from_revision) <= number,
        _version.until_revision.is_(None) | (_version.until_revision > number),
    ]
    if "prefix" in given:
        of_version.append(items.has_prefix(unindexed(_version.path)))
    if times := finding.within_times(_revision.committed_at, given):
        of_version.append(exists().where(*_IS_ITS_REVISION, *times).correlate(memory.item_versions))
    of_entry = [exists().where(*of_version).correlate(file_entries)]
    of_entry += [one_of(unindexed(_entry.collection_id), "ids")] if "ids" in given else []
    return finding.entries_where(source, *of_entry)


def _terms_of_prefix(prefix: str) -> list[Term]:
    """Words that such a path must have, so that the index proposes few others."""
    folders = folded(prefix.rpartition("/")[0])
    return [Term((word,)) for word in dict.fromkeys(folders.split()) if word != MARK]


def find(
    tx: Transaction,
    space_number: int,
    among: list[Collection] | None,
    request: Any,
    revision: int | None,
    before: int | None,
    size: int,
) -> list[Any]:
    """Rows with the fields of `_HITS`. `among` is None for all of the Space, and `request` has the filters."""
    terms = queries.terms_of(request.query)
    if not terms or among == []:
        return []
    ids = [collection.collection_id for collection in among or []]
    values: dict[str, Any] = finding.times_of(request) | ({"ids": ids} if ids else {})
    values |= {} if revision is None else {"revision": revision}
    values |= {"prefix": items.stored_prefix(tx, ids, request.prefix)} if request.prefix else {}
    query = Query(terms + _terms_of_prefix(request.prefix or ""), [list(map(facets.collection, ids))] if ids else [])
    statement, bounds = partial(_statement, frozenset(values)), positions.bounds(space_number, before=before)
    keys = finding.keys(tx, "files", query, statement, values, bounds, size)
    return sorted(tx.rows(_HITS, keys=keys), reverse=True)


def hits(tx: Transaction, typed: str, rows: list[Any]) -> list[wire.NoteHit]:
    names = {each: tx.one(Collection, collection_id=each).display_name for each in {row.collection_id for row in rows}}
    return [
        wire.NoteHit(**row._asdict(), collection_name=names[row.collection_id], passage=passage)
        for row, passage in zip(rows, passages.of_files(tx, typed, [row.blob_id for row in rows]), strict=True)
    ]


def beside_mail(tx: Transaction, principal: Principal, request: wire.FindNotes) -> dict[str, Any]:
    """The fields of a page of mail that show the notes that match too."""
    rows = find(tx, principal.space_number, collections.readable(tx, principal), request, None, None, _BESIDE_MAIL + 1)
    return (
        {"notes": hits(tx, request.query, rows[:_BESIDE_MAIL]), "has_more_notes": len(rows) > _BESIDE_MAIL}
        if rows
        else {}
    )
