"""Reading a whole Space for one exact text, since a secret may lie where no search looks.

That is in metadata, deep in a log, in a binary file or inside a longer word. It is read a page at a time, so that no
read holds up the log, and the text goes into no statement.
"""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, bindparam, select

from waypost.core.feed import positions
from waypost.core.files import blobs as files
from waypost.core.identity import spaces
from waypost.core.privacy import columns
from waypost.core.runtime.canonical import to_json
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.blobs.contents import Contents
from waypost.store.encryption.streams import Undecryptable
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables import metadata

_PAGE_SIZE = 128

_messages, _task_notes, _blobs, _notes, _wakes = (
    metadata.tables[name] for name in ("messages", "task_notes", "blobs", "item_versions", "wakes")
)


def _with_content(table: Table, *first: ColumnElement[Any]) -> Select[Any]:
    return select(*first, *(table.c[name] for name in columns.CONTENT[table.name]))


def _page(table: Table, key: ColumnElement[Any], *others: ColumnElement[Any]) -> Select[Any]:
    return _with_content(table, key, *others).where(key > bindparam("after")).order_by(key).limit(_PAGE_SIZE)


_MESSAGES = _page(_messages, _messages.c.position, _messages.c.message_id).where(
    _messages.c.position < bindparam("before")
)
_TASK_NOTES = _with_content(_task_notes, _task_notes.c.position).where(
    _task_notes.c.position.between(bindparam("first"), bindparam("last"))
)
_FILES = _page(_blobs, *_blobs.c["blob_id", "stored_id", "size_bytes"]).where(
    unindexed(_blobs.c.space_id) == bindparam("space_id"), ~files.in_draft(_blobs.c.blob_id)
)
_NOTES = _with_content(_notes, _notes.c.blob_id).where(one_of(_notes.c.blob_id, "ids"))
_WAKES = _page(_wakes, _wakes.c.wake_id).where(_wakes.c.space_id == bindparam("space_id"))


class _Text:
    def __init__(self, text: str) -> None:
        # Metadata and manifests hold it as JSON.
        self._forms = {text, to_json(text)[1:-1]}
        self._encoded = {form.encode(name) for form in self._forms for name in ("utf-8", "utf-16-le", "utf-16-be")}
        self._longest = max(map(len, self._encoded))

    def is_in_row(self, table: Table, row: Any) -> bool:
        values = (getattr(row, name) or "" for name in columns.CONTENT[table.name])
        return any(form in value for value in values for form in self._forms)

    def is_in_chunks(self, chunks: Iterable[bytes]) -> bool:
        window = b""
        for chunk in chunks:
            window = window[-self._longest :] + chunk
            if any(form in window for form in self._encoded):
                return True
        return False


async def holders(store: Store, space_id: str, typed: str) -> AsyncGenerator[str, None]:
    """The ids of the messages, files and wakes that hold it. A task's notes count as its message's."""
    text, space = _Text(typed), await store.read(partial(spaces.get, space_id=space_id), quick=True)
    async for page in _pages(store, _MESSAGES, **positions.bounds(space.number)):
        for message_id in await store.read(partial(_among_messages, text=text, page=page)):
            yield message_id
    # By `stored_id`, so that bytes which many files share are read once.
    answers: dict[str, bool] = {}
    async for page in _pages(store, _FILES, after="", space_id=space_id):
        in_notes = await store.read(partial(_among_notes, text=text, page=page))
        for blob_id in in_notes + await store.with_files(partial(_among_files, text=text, page=page, answers=answers)):
            yield blob_id
    async for page in _pages(store, _WAKES, after="", space_id=space_id):
        for wake in page:
            if text.is_in_row(_wakes, wake):
                yield wake.wake_id


async def _pages(store: Store, statement: Select[Any], **values: Any) -> AsyncIterator[list[Any]]:
    while page := await store.read(lambda tx: tx.rows(statement, **values)):
        yield page
        values["after"] = page[-1][0]


def _among_messages(tx: Transaction, text: _Text, page: list[Any]) -> list[str]:
    notes = tx.rows(_TASK_NOTES, first=page[0].position, last=page[-1].position)
    noted = {note.position for note in notes if text.is_in_row(_task_notes, note)}
    return [row.message_id for row in page if row.position in noted or text.is_in_row(_messages, row)]


def _among_notes(tx: Transaction, text: _Text, page: list[Any]) -> list[str]:
    notes = tx.rows(_NOTES, ids=[file.blob_id for file in page])
    return [note.blob_id for note in notes if text.is_in_row(_notes, note)]


def _among_files(contents: Contents, text: _Text, page: list[Any], answers: dict[str, bool]) -> list[str]:
    found: list[str] = []
    for file, chunks in zip(page, contents.each_whole([(row.blob_id, row.size_bytes) for row in page]), strict=True):
        is_inside = False
        # One that has been removed, or can't be decrypted, gives nothing away.
        with suppress(FileNotFoundError, Undecryptable):
            if file.stored_id and file.stored_id not in answers:
                answers[file.stored_id] = text.is_in_chunks(_all_that_is_left(contents.blob_store, file.stored_id))
            is_inside = answers[file.stored_id] if file.stored_id else text.is_in_chunks(chunks)
        if is_inside or text.is_in_row(_blobs, file):
            found.append(file.blob_id)
    return found


def _all_that_is_left(blob_store: BlobStore, stored_id: str) -> Iterable[bytes]:
    """Not by the size on record, since one file that was cut short would then stop every search."""
    size = blob_store.size_of(stored_id)
    return blob_store.chunks(stored_id, 0, size) if size else ()
