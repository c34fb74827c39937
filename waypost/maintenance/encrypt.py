"""Encrypting a stopped store, or changing its key.

The key is on the disk before anything needs it. The store is then marked as unfinished, so that nothing else opens it.
The database and each file are replaced whole, and each shows which key it is under, so a second run does what is left.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from waypost.contract.owner.provisioning import HoldingBackup
from waypost.core.privacy import holding_backups
from waypost.data_folder import DataFolder
from waypost.maintenance.reading import Progress
from waypost.settings import Settings, SetupError
from waypost.store import migrations
from waypost.store.blobs import placement
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.encryption import keys, record
from waypost.store.encryption.blobs import EncryptedBlobStore
from waypost.store.encryption.keys import Keys
from waypost.store.encryption.streams import Undecryptable
from waypost.store.opening import explaining_database_faults, open_stored_bytes, open_with_key
from waypost.store.sqlite import cipher
from waypost.store.tables.server import backups
from waypost.store.upkeep import Upkeep

# A file mostly waits for the disk or the network.
_THREADS = 8


class Encrypted(BaseModel):
    outcome: Literal["encrypted", "key_changed", "unchanged", "no_store"]
    key_file: Path
    made_key: bool
    files: int = 0
    # Files that no key opens. They are left as they are.
    damaged_blob_ids: list[str] = []
    # Those on record. The present key protects none of them.
    earlier_backups: list[HoldingBackup] = []


def encrypt(settings: Settings, *, new_key: bool = False, progress: Progress | None = None) -> Encrypted:
    if settings.key_file is None:
        raise SetupError(
            "Set WAYPOST_KEY_FILE to where the key is to be kept, away from the data folder and its backups, "
            "and run this again."
        )
    path, database = settings.key_file, DataFolder(settings.data).database
    held = keys.load(settings) if path.exists() else None
    if settings.database_url is None and not cipher.has_content(database):
        return _without_store(path, held)
    with explaining_database_faults():
        key_id = None if settings.database_url else cipher.key_id_of(database)
        upkeep = open_with_key(settings, _key_of(settings, key_id), exclusive=True)
        with closing(upkeep.engine), upkeep.engine.starting() as others_are_running:
            if others_are_running():
                raise SetupError("A server is running on this database: stop every server, and run this again.")
            return _convert(upkeep, settings, path, new_key, progress)


def _without_store(path: Path, held: Keys | None) -> Encrypted:
    if held is None:
        keys.add_key(path)
    return Encrypted(outcome="no_store", key_file=path, made_key=held is None)


def _key_of(settings: Settings, key_id: str | None) -> keys.Key | None:
    """A store that is encrypted needs its own key: a new one is never made in the place of one that is missing."""
    if key_id and settings.key_file and not settings.key_file.exists():
        raise SetupError(f"This store is encrypted, and its key is not at {settings.key_file}: put it back there.")
    return record.key_named(key_id, keys.load(settings), "store") if key_id else None


def _convert(upkeep: Upkeep, settings: Settings, path: Path, new_key: bool, progress: Progress | None) -> Encrypted:
    old = _key_of(settings, upkeep.key_id())
    held = keys.load(settings) if path.exists() else None
    with upkeep.snapshot() as connection:
        has_store = migrations.revision_of(connection) is not None
        unfinished = record.get(connection, record.UNFINISHED)
    if settings.database_url and not has_store:
        return _without_store(path, held)
    is_done = bool(old and held and old.id == held.current.id and not unfinished)
    if is_done and not new_key:
        return Encrypted(outcome="unchanged", key_file=path, made_key=False)

    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    stored = open_stored_bytes(settings)
    stored.check_access()
    if has_store:
        with upkeep.snapshot() as connection:
            placement.require_here(connection, stored, settings, old)
    if old is None and settings.database_url is None:
        # With a key, SQLite would hold the whole database in memory to rewrite it.
        migrations.upgrade(upkeep)
    # A change of key that was interrupted goes on with the key that it made.
    made_key = held is None or is_done
    held = keys.add_key(path) if held is None or is_done else held
    began_as = unfinished or ("encrypted" if old else "plain")
    _mark(upkeep, began_as)
    upkeep.change_key(held)
    result = Encrypted(outcome="encrypted" if began_as == "plain" else "key_changed", key_file=path, made_key=made_key)
    _convert_files(stored, held, settings, result, progress)
    _mark(upkeep, None)
    result.earlier_backups = _backups_on_record(upkeep, settings)
    return result


def _backups_on_record(upkeep: Upkeep, settings: Settings) -> list[HoldingBackup]:
    with upkeep.snapshot() as connection:
        # A store on PostgreSQL may not have been upgraded yet.
        if backups.name not in migrations.table_names(connection):
            return []
        tx = upkeep.transaction(connection, settings)
        return holding_backups.existing(holding_backups.between(tx, "", tx.now))


def _mark(upkeep: Upkeep, began_as: str | None) -> None:
    with upkeep.short_write() as connection:
        record.put(connection, record.UNFINISHED, began_as)


def _convert_files(
    stored: BlobStore, held: Keys, settings: Settings, result: Encrypted, progress: Progress | None
) -> None:
    stored.clear_spool()
    under = {
        key_id: EncryptedBlobStore(stored, key, DataFolder(settings.data).spool) for key_id, key in held.by_id.items()
    }
    target = under.pop(held.current.id)
    convert = partial(_convert_file, target, list(under.values()), stored if result.outcome == "encrypted" else None)
    blob_ids = list(stored.ids())
    with ThreadPoolExecutor(_THREADS) as threads:
        # A few at a time, so that Ctrl-C doesn't wait for all the rest.
        for start in range(0, len(blob_ids), 4 * _THREADS):
            batch = blob_ids[start : start + 4 * _THREADS]
            for blob_id, is_converted in zip(batch, threads.map(convert, batch), strict=True):
                result.files += is_converted
                if not is_converted:
                    result.damaged_blob_ids.append(blob_id)
            if progress:
                progress(start + len(batch), len(blob_ids))


def _convert_file(
    target: EncryptedBlobStore, earlier: list[EncryptedBlobStore], plain: BlobStore | None, blob_id: str
) -> bool:
    if target.opens(blob_id):
        return True
    source = next((each for each in earlier if each.opens(blob_id)), plain)
    if source is None:
        return False
    try:
        target.take_over(blob_id, source)
    except Undecryptable:
        return False
    return True
