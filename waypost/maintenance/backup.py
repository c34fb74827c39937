"""A backup: a manifest, every table, then every file, all as of one moment."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import func, select

from waypost.maintenance import backup_record
from waypost.maintenance.reading import Progress, Snapshot, StoredFile, snapshot_of
from waypost.settings import Settings, SetupError
from waypost.store import backup_file, clock, migrations
from waypost.store.blobs.blob_store import CHUNK_BYTES
from waypost.store.encryption import keys
from waypost.store.encryption.streams import Undecryptable
from waypost.store.sql import dumps
from waypost.store.sqlite import packing

MANIFEST = "manifest.json"


class Manifest(BaseModel):
    format: Literal["waypost-backup-1"] = "waypost-backup-1"
    schema_revision: str
    custom_revision: str | None = None
    created_at: str
    rows: dict[str, int]


class Backup(BaseModel):
    manifest: Manifest
    files: int
    # Files whose bytes are missing or changed. The backup is still made, since the rest is worth saving.
    damaged_blob_ids: list[str]
    # Messages whose body is damaged. The backup has a sentence in its place, which says so.
    damaged_message_ids: list[str]

    @property
    def is_complete(self) -> bool:
        return not (self.damaged_blob_ids or self.damaged_message_ids)


class _Outdated(Exception):
    """A file was erased during the backup. The tables already copied still hold erased content, so it starts over."""


def back_up(settings: Settings, path: Path, progress: Progress | None = None, *, is_daily: bool = False) -> Backup:
    if not path.parent.is_dir() or path.is_dir():
        raise SetupError(f"Can't write {path}: give a file's name, in a folder that exists.")
    if path.exists() and not _is_backup(path):
        raise SetupError(f"{path} is already there, and is no Waypost backup. Give another name.")
    # Whatever is wrong with the settings is said before anything is recorded.
    with snapshot_of(settings):
        pass
    with backup_record.recorded(settings, path, is_daily=is_daily) as record:
        made = _made(settings, path, progress)
        record["taken_at"] = made.manifest.created_at
        record["verified_at"] = clock.now() if made.is_complete else None
    return made


def _made(settings: Settings, path: Path, progress: Progress | None) -> Backup:
    while True:
        with (
            suppress(_Outdated),
            snapshot_of(settings) as snapshot,
            backup_file.writing(path, keys.load(settings)) as add,
        ):
            return _write(snapshot, add, progress)


def _is_backup(path: Path) -> bool:
    """Whether the file may be overwritten: it is a backup, or it is empty, as `mktemp` leaves it."""
    if path.is_file():
        with suppress(SetupError), path.open("rb") as file:
            if path.stat().st_size == 0 or backup_file.key_id_of(file):
                return True
            return next(backup_file.members(file))[0] == MANIFEST
    return False


def _write(snapshot: Snapshot, add: backup_file.AddMember, progress: Progress | None) -> Backup:
    connection = snapshot.connection
    tables = dumps.stored_tables(connection)
    rows = {table.name: connection.execute(select(func.count()).select_from(table)).scalar_one() for table in tables}
    manifest = Manifest(
        schema_revision=snapshot.revision,
        custom_revision=migrations.custom_revision_of(connection),
        created_at=snapshot.tx.now,
        rows=rows,
    )
    content = manifest.model_dump_json(indent=1).encode()
    add(MANIFEST, len(content), [content])
    for table in tables:
        for number, part in enumerate(dumps.parts_of(connection, table)):
            add(f"tables/{table.name}/{number:06}.jsonl", len(part), [part])

    damaged = [blob_id for blob_id, _ in snapshot.damaged_small_files()]
    for file in snapshot.files(progress):
        try:
            is_whole = _add_file(snapshot, add, file)
        except FileNotFoundError:
            if snapshot.was_removed_since(file):
                raise _Outdated from None
            raise
        if not is_whole:
            if snapshot.was_removed_since(file):
                raise _Outdated
            damaged += snapshot.ids_of(file)
    lost = [message_id for message_id, body in snapshot.compressed_bodies() if packing.salvaged(body) is None]
    files = snapshot.file_count() - len(damaged)
    return Backup(manifest=manifest, files=files, damaged_blob_ids=damaged, damaged_message_ids=lost)


def _add_file(snapshot: Snapshot, add: backup_file.AddMember, file: StoredFile) -> bool:
    """Add the file's bytes even if they are damaged. Returns whether they match its SHA-256."""
    size, digest = snapshot.blobs.size_of(file.stored_id), hashlib.sha256()
    if size is None:
        return False

    def chunks() -> Iterator[bytes]:
        lacking = size
        with suppress(Undecryptable):
            for chunk in snapshot.blobs.chunks(file.stored_id, 0, size):
                digest.update(chunk)
                lacking -= len(chunk)
                yield chunk
        # The member's size is already written, so zeros stand for what doesn't decrypt.
        yield from (bytes(min(CHUNK_BYTES, lacking - start)) for start in range(0, lacking, CHUNK_BYTES))

    add(f"files/{file.stored_id}", size, chunks())
    return digest.hexdigest() == file.sha256
