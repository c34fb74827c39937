"""From the settings to a database and a blob store. An extra is imported only when its setting asks for it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

import apsw
from sqlalchemy.exc import DBAPIError

from waypost.data_folder import DataFolder
from waypost.settings import Settings, SetupError
from waypost.store.blobs.blob_store import BlobStore, FileBlobStore
from waypost.store.encryption import keys, record
from waypost.store.encryption.blobs import EncryptedBlobStore
from waypost.store.encryption.keys import Key, Keys
from waypost.store.sqlite import cipher
from waypost.store.sqlite.upkeep import SqliteUpkeep
from waypost.store.upkeep import Upkeep

_POSTGRES_SCHEMES = ("postgresql://", "postgres://", "postgresql+psycopg://")


def open_database(settings: Settings, *, exclusive: bool) -> Upkeep:
    """`exclusive` takes a SQLite folder's lock, which only one process can hold.

    A key that is missing, wrong, or set for a store that is not encrypted is refused before anything changes.
    """
    held, file = keys.load(settings), DataFolder(settings.data).database
    if settings.database_url is None and cipher.has_content(file):
        record.require_current(cipher.key_id_of(file), held)
    upkeep = open_with_key(settings, held and held.current, exclusive=exclusive)
    with ExitStack() as on_failure:
        on_failure.callback(upkeep.engine.close)
        require_same_key(upkeep, held)
        on_failure.pop_all()
    return upkeep


def require_same_key(upkeep: Upkeep, held: Keys | None) -> None:
    with upkeep.snapshot() as connection:
        if record.has_store(connection):
            record.require_current(upkeep.key_id(), held)
            record.require_finished(connection)


def open_with_key(settings: Settings, key: Key | None, *, exclusive: bool) -> Upkeep:
    if settings.database_url is None:
        return SqliteUpkeep(DataFolder(settings.data), exclusive=exclusive, key=key)
    if not settings.database_url.startswith(_POSTGRES_SCHEMES):
        raise SetupError("WAYPOST_DATABASE_URL is not usable: begin it with postgresql://, or leave it out for SQLite.")
    _require_extra("WAYPOST_DATABASE_URL", "psycopg", "postgres")
    from waypost.store.postgres.upkeep import PostgresUpkeep

    return PostgresUpkeep(settings.database_url, key)


def open_blobs(settings: Settings) -> BlobStore:
    key, stored = keys.current(settings), open_stored_bytes(settings)
    return EncryptedBlobStore(stored, key, DataFolder(settings.data).spool) if key else stored


def open_stored_bytes(settings: Settings) -> BlobStore:
    """The files as they lie on the disk or in the bucket, encrypted or not."""
    folder = DataFolder(settings.data)
    if settings.blob_url is None:
        return FileBlobStore(folder.blobs, folder.spool)
    _require_extra("WAYPOST_BLOB_URL", "obstore", "s3")
    from waypost.store.blobs.s3_blob_store import S3BlobStore

    return S3BlobStore(settings.blob_url, settings.data / ".env", folder.spool)


def _require_extra(setting: str, module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise SetupError(
            f"{setting} needs the `{extra}` extra: install Waypost again as waypost[{extra}], "
            f'such as with `pip install ".[{extra}]"` in its checkout.'
        )


@contextmanager
def explaining_database_faults() -> Iterator[None]:
    """Turn a driver's fault into one sentence. Only its first line is kept, since later ones may quote stored text."""
    try:
        yield
    except Exception as fault:
        cause = fault.orig if isinstance(fault, DBAPIError) else fault
        psycopg = sys.modules.get("psycopg")
        if not (isinstance(cause, apsw.Error) or (psycopg and isinstance(cause, psycopg.Error))):
            raise
        raise SetupError(f"Can't use the database: {str(cause).splitlines()[0].rstrip('.')}.") from None
