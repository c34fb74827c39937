"""From the tables to what the search index holds. Removing a document from the index takes exactly the same words.

So a change to what this module makes, or to `store/search/words.py`, needs a migration that empties the index.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select, and_, bindparam, exists, func, literal_column, select

from waypost.contract import limits
from waypost.contract import text as file_text
from waypost.core.feed import positions
from waypost.core.runtime.canonical import from_json
from waypost.core.search import facets
from waypost.store.search.index import Shelf
from waypost.store.search.words import Document
from waypost.store.sql import walking
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import IS_FILES_CONTENT, blobs, small_files
from waypost.store.tables.mail import message_readers, messages
from waypost.store.tables.memory import item_versions
from waypost.store.tables.search import file_entries, file_texts

_message, _entry, _version = messages.c, file_entries.c, item_versions.c
IS_ENTRYS_VERSION = and_(*(_version[name] == _entry[name] for name in ("collection_id", "item_id", "from_revision")))

_MESSAGES = select(
    *_message["position", "producer_id", "thread_id", "kind", "recipient_ids", "attachment_ids", "erased_at"],
    *_message["subject", "body", "note", "options", "metadata_json"],
).where(one_of(_message.position, "keys"))
_READERS = select(message_readers).where(one_of(message_readers.c.position, "keys"))
# An upload that nothing refers to has met no privacy rule, so search has no text of it.
IS_USED = exists().where(_entry.blob_id == blobs.c.blob_id, ~_entry.is_unused).correlate(blobs)
_with_text = blobs.outerjoin(file_texts, file_texts.c.stored_id == blobs.c.stored_id)
_with_text = _with_text.outerjoin(small_files, IS_FILES_CONTENT)
_FILES = select(*blobs.c["blob_id", "filename"], IS_USED.label("is_used"), file_texts.c.text, small_files.c.content)
_FILES = _FILES.select_from(_with_text).where(one_of(blobs.c.blob_id, "ids"))
_ENTRIES = (
    select(*_entry["key", "blob_id", "collection_id"], _version.path)
    .select_from(file_entries.outerjoin(item_versions, IS_ENTRYS_VERSION))
    .where(one_of(_entry.key, "keys"))
)


def _bytes(column: Any) -> Any:
    return func.coalesce(func.octet_length(column), 0)


# Asked first, so that no more text is loaded at once than one helping. They don't read the text itself.
_SIZES: dict[Shelf, Select[Any, Any, Any]] = {
    "mail": select(
        _message.position, _bytes(_message.body) + _bytes(_message.metadata_json), _message.attachment_ids
    ).where(one_of(_message.position, "keys")),
    "files": select(_entry.key, literal_column("0"), _entry.blob_id).where(one_of(_entry.key, "keys")),
}
_TEXT_SIZES = select(blobs.c.blob_id, _bytes(file_texts.c.text) + _bytes(small_files.c.content))
_TEXT_SIZES = _TEXT_SIZES.select_from(_with_text).where(one_of(blobs.c.blob_id, "ids"))


class File(NamedTuple):
    blob_id: str
    filename: str | None
    text: str


@cache
def _keys(shelf: Shelf, oldest_first: bool) -> Select[Any]:
    key, conditions = (_message.position, []) if shelf == "mail" else (_entry.key, [~_entry.is_unused])
    within = select(key).where(positions.between_bounds(key), *conditions)
    return within.order_by(key if oldest_first else key.desc()).limit(bindparam("size"))


def keys(tx: Transaction, shelf: Shelf, bounds: dict[str, int], size: int, *, oldest_first: bool = True) -> list[int]:
    return tx.scalars(_keys(shelf, oldest_first), **bounds, size=size)


def sizes(tx: Transaction, shelf: Shelf, wanted: list[int]) -> dict[int, int]:
    """About how many bytes each is made from."""
    rows = tx.rows(_SIZES[shelf], keys=wanted) if wanted else []
    blob_ids = [blob_id for _, _, ids in rows for blob_id in ids.split()]
    of_files = dict(tx.rows(_TEXT_SIZES, ids=blob_ids)) if blob_ids else {}
    return {key: own + sum(of_files.get(blob_id, 0) for blob_id in ids.split()) for key, own, ids in rows}


def helpings(tx: Transaction, shelf: Shelf, wanted: list[int], most: int | None = None) -> Iterator[list[int]]:
    return walking.helpings(wanted, sizes(tx, shelf, wanted).__getitem__, most)


def each(tx: Transaction, shelf: Shelf, wanted: list[int], at_once: int | None = None) -> Iterator[Document]:
    """In the order of `wanted`."""
    for some in helpings(tx, shelf, wanted, at_once):
        yield from made(tx, shelf, some)


def made(tx: Transaction, shelf: Shelf, helping: list[int]) -> list[Document]:
    """In the order of `helping`, without any that has gone."""
    by_key = {document.key: document for document in _MAKERS[shelf](tx, helping)}
    return [by_key[key] for key in helping if key in by_key]


def files(tx: Transaction, blob_ids: list[str]) -> dict[str, File]:
    rows = tx.rows(_FILES, ids=blob_ids) if blob_ids else []
    return {row.blob_id: File(row.blob_id, row.filename, _text_in(row) if row.is_used else "") for row in rows}


def _text_in(row: Any) -> str:
    return text_of(row.content) if row.content else row.text or ""


def text_of(content: bytes) -> str:
    """As much as is searched, and nothing of a file that is not text."""
    decoded = file_text.decode(content[: limits.MAX_SEARCHED_FILE_BYTES]).text
    return decoded if file_text.is_readable(decoded) else ""


def messages_with_files(tx: Transaction, wanted: list[int]) -> Iterator[tuple[Any, list[File]]]:
    """Each message's row, and as much of its files as is searched."""
    rows = tx.rows(_MESSAGES, keys=wanted)
    by_id = files(tx, [blob_id for row in rows for blob_id in row.attachment_ids.split()])
    for row in rows:
        attached: list[File] = []
        room = limits.MAX_SEARCHED_ATTACHMENT_BYTES
        for file in map(by_id.__getitem__, row.attachment_ids.split()):
            # A short result is its message's text too.
            content = b"" if file.text == row.body else file.text.encode()[:room]
            attached.append(file._replace(text=content.decode(errors="ignore")))
            room -= len(content)
        yield row, attached


def own_texts(message: Any) -> list[str]:
    """What its sender wrote, besides the subject."""
    return [message.body, message.note or "", *(from_json(message.options) or [])]


def _of_messages(tx: Transaction, wanted: list[int]) -> Iterator[Document]:
    readers: dict[int, list[str]] = defaultdict(list)
    for row in tx.rows(_READERS, keys=wanted):
        readers[row.position].append(row.reader_id)
    for row, attached in messages_with_files(tx, wanted):
        of_files = [text for file in attached for text in (file.filename or "", file.text)]
        yield Document(
            row.position,
            [] if row.erased_at else [row.subject, *own_texts(row), *of_files],
            [
                facets.sender(row.producer_id),
                facets.thread(row.thread_id),
                facets.kind(row.kind),
                *map(facets.recipient, [*row.recipient_ids.split(), *sorted(readers[row.position])]),
                *facets.metadata(from_json(row.metadata_json)),
            ],
        )


def _of_files(tx: Transaction, wanted: list[int]) -> Iterator[Document]:
    entries = tx.rows(_ENTRIES, keys=wanted)
    by_id = files(tx, [entry.blob_id for entry in entries])
    for entry in entries:
        file, path = by_id[entry.blob_id], entry.path or ""
        name = "" if path.rpartition("/")[2] == file.filename else file.filename or ""
        place = facets.collection(entry.collection_id) if entry.collection_id else facets.ATTACHMENT
        yield Document(entry.key, [path, name, file.text], [place])


_MAKERS = {"mail": _of_messages, "files": _of_files}
