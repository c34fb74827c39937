"""Building the search index from what an earlier version, or a backup, stored.

It goes in steps that each keep their place, so a server that is killed goes on from there at its next start.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from waypost.core.feed import positions
from waypost.core.search import file_entries, indexing
from waypost.settings import SetupError
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.opening import explaining_database_faults
from waypost.store.search.index import SHELVES, Shelf
from waypost.store.sql import walking
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables import search
from waypost.store.tables.blobs import Blob, blobs
from waypost.store.tables.identity import Space, spaces
from waypost.store.tables.mail import message_attachments, messages
from waypost.store.tables.memory import item_versions
from waypost.store.tables.search import IndexBuild

log = logging.getLogger(__name__)
_FILES_IN_A_STEP = 256
_REPORT_EVERY_SECONDS = 5

_version, _entry = item_versions.c, search.file_entries.c
_later = blobs.c.blob_id > bindparam("after")
_NEXT_FILES = select(blobs).where(_later).order_by(blobs.c.blob_id).limit(_FILES_IN_A_STEP)
_ATTACHED = select(message_attachments.c.blob_id).where(one_of(message_attachments.c.blob_id, "ids")).distinct()
_NOTES = (
    select(*_version["blob_id", "collection_id", "item_id", "from_revision"])
    .where(one_of(_version.blob_id, "ids"), ~_version.deleted)
    .order_by(_version.blob_id, _version.from_revision, _version.item_id)
)
_SPACE_NUMBERS = select(spaces.c.number).order_by(spaces.c.number)


class Step(NamedTuple):
    doing: str
    done: int
    total: int


def at_start(store: Store) -> None:
    """Before the server answers. Of servers that start at once, each takes a share of the steps."""
    engine, reported_at = store.engine, time.monotonic()
    with explaining_database_faults(), closing(engine.connect()) as connection:
        engine.begin_read(connection)
        is_needed = Transaction(engine, connection, store.settings).find(IndexBuild)
        engine.rollback(connection)
        if not is_needed:
            return
        engine.begin_write(connection, [None])
        tx, last = Transaction(engine, connection, store.settings), None
        for step in steps(tx, store.blobs):
            engine.commit(tx)
            if not last or step.doing != last.doing or time.monotonic() > reported_at + _REPORT_EVERY_SECONDS:
                log.info("Building the search index: %s %s of %s.", step.doing, f"{step.done:,}", f"{step.total:,}")
                reported_at = time.monotonic()
            last = step
            engine.begin_write(connection, [None])
        engine.commit(tx)
        if last:
            log.info("The search index is built.")


def steps(tx: Transaction, store: BlobStore) -> Iterator[Step]:
    """The caller may commit, and begin anew, after each."""
    if build := tx.get(IndexBuild):
        total = tx.scalar(select(func.count()).select_from(blobs))
        done = total - tx.scalar(select(func.count()).where(_later), after=build.after_blob_id)
        while count := _enter_next_files(tx, store):
            done += count
            yield Step("reading file", done, total)
    for shelf in SHELVES:
        yield from _index(tx, shelf)
    tx.delete(IndexBuild)


def _enter_next_files(tx: Transaction, store: BlobStore) -> int:
    build = tx.get(IndexBuild)
    files: list[Blob] = tx.rows(_NEXT_FILES, after=build.after_blob_id) if build else []
    files = walking.first_helping(files, lambda file: file_entries.searched_bytes(file) // 8)
    if not (build and files):
        return 0
    ids = [file.blob_id for file in files]
    attached, notes = set(tx.scalars(_ATTACHED, ids=ids)), tx.rows(_NOTES, ids=ids)
    used = attached | {note.blob_id for note in notes}
    try:
        file_entries.keep_texts(tx, file_entries.read(store, (file for file in files if file.blob_id in used)))
    except OSError as fault:
        raise SetupError(f"Can't read the stored files to build the search index: {fault}. Try again.") from None
    for space_id in {file.space_id for file in files}:
        own = {file.blob_id: file for file in files if file.space_id == space_id}
        entries = [{"blob_id": blob_id} for blob_id in own if blob_id in attached]
        entries += [file_entries.of_note(note._asdict()) for note in notes if note.blob_id in own]
        unused = (file for file in own.values() if file.state == "sealed" and file.blob_id not in used)
        entries += [file_entries.of_upload(file.blob_id) for file in unused]
        entries.sort(key=lambda entry: entry["blob_id"])
        file_entries.add(tx, tx.one(Space, space_id=space_id).number, entries)
    tx.update(IndexBuild, {"after_blob_id": build.after_blob_id}, after_blob_id=ids[-1])
    return len(files)


def _index(tx: Transaction, shelf: Shelf) -> Iterator[Step]:
    key, used = (messages.c.position, []) if shelf == "mail" else (_entry.key, [~_entry.is_unused])
    counting = select(func.count()).where(positions.between_bounds(key), *used)
    numbers = tx.scalars(_SPACE_NUMBERS)
    total = sum(tx.scalar(counting, **positions.bounds(number)) for number in numbers)
    marks = {number: indexing.mark_of(tx, shelf, number).through for number in numbers}
    done = total - sum(tx.scalar(counting, **positions.bounds(number, after=marks[number])) for number in numbers)
    for number in numbers:
        while batch := indexing.next_batch(tx, shelf, number):
            indexing.write(tx, batch)
            done += len(batch.sizes)
            yield Step("message" if shelf == "mail" else "file or note", done, total)
