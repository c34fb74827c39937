"""A database's files are all in one place, and a server that is set to another must not start.

Such a server would answer that files are missing, and would report a file erased while its bytes stayed elsewhere.
So the database records the place. Two machines can give the same name to different folders or buckets, so an empty
marker file is left there too.
"""

import logging
import secrets
from collections.abc import Callable
from typing import NamedTuple

from pydantic import BaseModel
from sqlalchemy import Connection, inspect, select

from waypost.data_folder import DataFolder
from waypost.settings import Settings, SetupError
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.encryption import record as encryption
from waypost.store.encryption.keys import Key
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import blobs as blob_rows
from waypost.store.tables.blobs import small_files
from waypost.store.tables.secrets import SecretText
from waypost.store.tables.server import ServerValue
from waypost.store.upkeep import Upkeep

log = logging.getLogger(__name__)

_RECORD = "file_place"
# With SQLite and no object store, the files move with the database, so they need neither a path nor a marker.
_BESIDE_THE_DATABASE = "the data folder"
_STORED_IDS = (
    select(blob_rows.c.stored_id)
    .where(blob_rows.c.state == "sealed", blob_rows.c.stored_id.is_not(None))
    .execution_options(yield_per=1000)
)
# It kept every file in the blob store, under the file's own id.
_STORED_IDS_IN_0_1_0 = select(blob_rows.c.blob_id).where(blob_rows.c.state == "sealed")


class _Place(BaseModel):
    name: str
    # None also while the object store has not been reached yet.
    marker: str | None = None


class _Tally(NamedTuple):
    found: int
    missing: int


def settle(upkeep: Upkeep, blobs: BlobStore, settings: Settings) -> None:
    """At a start: confirm the recorded place, record one that the files were moved to, or raise SetupError."""
    with upkeep.engine.starting() as others_are_running:
        with upkeep.snapshot() as connection:
            row = upkeep.transaction(connection, settings).get(ServerValue, name=_RECORD)
            recorded, here = row and _Place.model_validate_json(row.value), _name_of_place(settings)
            try:
                if recorded is None:
                    _require_some_files(connection, blobs, settings)
                elif recorded.name != here or (recorded.marker and blobs.size_of(recorded.marker) is None):
                    _require_a_whole_move(connection, blobs, recorded, here, others_are_running)
                elif recorded.marker or here == _BESIDE_THE_DATABASE:
                    return
            except OSError as fault:
                # Mail without files goes on through an outage of the object store, so its name has to do.
                if recorded and recorded.name == here:
                    return
                if recorded:
                    raise SetupError(f"Can't tell whether the files were moved to {here}: {fault}") from None
        with upkeep.overhaul() as connection:
            record(upkeep.transaction(connection, settings), blobs)


def record(tx: Transaction, blobs: BlobStore) -> None:
    """The marker is new each time, so a copy that was left behind no longer passes for the place."""
    place = _Place(name=_name_of_place(tx.settings))
    if place.name != _BESIDE_THE_DATABASE:
        marker = f"place_{secrets.token_hex(12)}"
        try:
            blobs.save(marker, b"")
            place.marker = marker
        except OSError:
            if not tx.settings.blob_url:
                raise
    tx.upsert(ServerValue, {"name": _RECORD}, value=place.model_dump_json())


def require_here(connection: Connection, blobs: BlobStore, settings: Settings, key: Key | None) -> None:
    """For work that must reach every file, on a store of any version. It records nothing."""
    here, stored = _name_of_place(settings), encryption.get(connection, _RECORD)
    if stored:
        recorded = _Place.model_validate_json(SecretText().decrypt(key, stored) if key else stored)
        is_here = recorded.name == here and not (recorded.marker and blobs.size_of(recorded.marker) is None)
    else:
        # Release 0.1.0 recorded no place, and an upgraded store has none until its first start.
        files = _STORED_IDS if inspect(connection).has_table(small_files.name) else _STORED_IDS_IN_0_1_0
        is_here = connection.execute(files.limit(1)).first() is None or next(blobs.ids(), None) is not None
    if not is_here:
        raise SetupError(
            f"This database's files are not in {here}: give the server's own --data and WAYPOST_BLOB_URL, and if the "
            "files were moved, start the server once first."
        )


def _name_of_place(settings: Settings) -> str:
    if settings.blob_url:
        return settings.blob_url.rstrip("/")
    return str(DataFolder(settings.data).blobs.resolve()) if settings.database_url else _BESIDE_THE_DATABASE


def _require_some_files(connection: Connection, blobs: BlobStore, settings: Settings) -> None:
    """Release 0.1.0 recorded no place. Of the servers that share its database, the first to start must have files."""
    if settings.database_url and (tally := _tally(connection, blobs)).missing and not tally.found:
        raise SetupError(
            f"None of this database's files is in {_name_of_place(settings)}. Give this server the data folder or the "
            "WAYPOST_BLOB_URL that has them. If they are lost, `waypost backup` and `waypost restore` keep the rest."
        )


def _require_a_whole_move(
    connection: Connection, blobs: BlobStore, recorded: _Place, here: str, others_are_running: Callable[[], bool]
) -> None:
    ours = here if here != recorded.name else "another place of that name"
    mismatch = f"This database keeps its files in {recorded.name}, but this server would use {ours}"
    if others_are_running():
        raise SetupError(
            f"{mismatch}, and another server is running. Each would see only its own files: give every server the "
            "same WAYPOST_BLOB_URL. To move the files, stop every server first."
        )
    if missing := _tally(connection, blobs).missing:
        raise SetupError(
            f"{mismatch}, which lacks {missing:,} of them. Put the data folder or WAYPOST_BLOB_URL back, or copy every "
            "file over. If they are lost, `waypost backup` and `waypost restore` keep the rest."
        )
    log.info("Files were kept in %s, and are now kept in %s. Delete any copy left behind.", recorded.name, ours)


def _tally(connection: Connection, blobs: BlobStore) -> _Tally:
    if connection.execute(_STORED_IDS.limit(1)).first() is None:
        return _Tally(0, 0)
    stored, found, missing = set(blobs.ids()), 0, 0
    for stored_id in connection.scalars(_STORED_IDS):
        found += stored_id in stored
        missing += stored_id not in stored
    return _Tally(found, missing)
