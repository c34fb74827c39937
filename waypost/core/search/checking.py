"""Whether the search index, and what is kept beside it, agree with the tables and the files."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from sqlalchemy import Select, bindparam, exists, select

from waypost.core.feed import positions
from waypost.core.search import documents, file_entries, indexing
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.search.index import SHELVES, Row, Shelf
from waypost.store.sql import walking
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import search
from waypost.store.tables.blobs import blobs
from waypost.store.tables.identity import Space
from waypost.store.tables.mail import message_attachments
from waypost.store.tables.memory import item_versions

_KEYS_AT_ONCE = 1024
_MOST_OF_A_KIND = 20

_entry, _text, _version = search.file_entries.c, search.file_texts.c, item_versions.c
_is_sealed = blobs.c.state == "sealed"
_is_used = exists().where(message_attachments.c.blob_id == blobs.c.blob_id) | exists().where(
    _version.blob_id == blobs.c.blob_id, ~_version.deleted
)
_FAULTS: dict[str, Select[Any]] = {
    "The search index lacks the text of the file {}.": select(blobs.c.blob_id).where(
        _is_sealed, _is_used, blobs.c.stored_id.is_not(None), ~exists().where(_text.stored_id == blobs.c.stored_id)
    ),
    "The search index keeps the text of {}, which nothing may show.": select(_text.stored_id).where(
        ~exists().where(blobs.c.stored_id == _text.stored_id)
    ),
    "The search index lacks the file {}.": select(blobs.c.blob_id).where(
        _is_sealed, _is_used, ~exists().where(_entry.blob_id == blobs.c.blob_id, ~_entry.is_unused)
    ),
    "The search index lacks a version of the note {}.": select(_version.item_id).where(
        ~_version.deleted, ~exists().where(_entry.blob_id == _version.blob_id, documents.IS_ENTRYS_VERSION)
    ),
    "The search index has a version of the note {} that memory lacks.": select(_entry.item_id).where(
        _entry.item_id.is_not(None), ~exists().where(documents.IS_ENTRYS_VERSION)
    ),
}
_FILE_STORED_AS = select(blobs).where(blobs.c.stored_id == bindparam("stored_id"), _is_sealed).limit(1)


def faults(tx: Transaction, store: BlobStore) -> Iterator[str]:
    for sentence, query in _FAULTS.items():
        yield from map(sentence.format, tx.scalars(query.limit(_MOST_OF_A_KIND)))
    for shelf in SHELVES:
        yield from tx.engine.search.faults(tx, shelf, _indexed(tx, shelf))
    for page in walking.pages(tx, _text.stored_id):
        files = {row.stored_id: file for row in page if (file := tx.row(_FILE_STORED_AS, stored_id=row.stored_id))}
        texts = file_entries.read(store, files.values())
        for row in page:
            # A file that is itself missing or damaged is reported as that.
            if (
                texts.get(row.stored_id, row.text) != row.text
                and store.digest_of(row.stored_id) == files[row.stored_id].sha256
            ):
                yield f"The search index has other text for the file {row.stored_id} than the file has."


def _indexed(tx: Transaction, shelf: Shelf) -> Iterator[Row]:
    for space in tx.find(Space):
        bounds = positions.bounds(space.number, before=indexing.mark_of(tx, shelf, space.number).through + 1)
        while keys := documents.keys(tx, shelf, bounds, _KEYS_AT_ONCE):
            yield from chain.from_iterable(indexing.rows_of(tx, shelf, keys))
            bounds["after"] = keys[-1]
