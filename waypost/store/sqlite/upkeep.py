"""Looking after a SQLite store."""

import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager

import apsw
import sqlalchemy

from waypost.data_folder import UPGRADE_COPIES, DataFolder
from waypost.durable_files import sync
from waypost.settings import SetupError
from waypost.store.encryption import record
from waypost.store.encryption.keys import Key, Keys
from waypost.store.engine import LOCK_PATIENCE_SECONDS
from waypost.store.sql.transaction import Transaction
from waypost.store.sqlite import cipher, driver
from waypost.store.sqlite.engine import SqliteEngine
from waypost.store.upkeep import Upkeep

log = logging.getLogger(__name__)

# A copy may have any released schema, so these use only columns that all have. Each row only shrinks, so SQLite
# overwrites it in place and leaves no old version behind.
_REMOVE_FROM_COPY = (
    """UPDATE copy.submissions
    SET outcome = json_replace(outcome, '$.content_type', '', '$.required_headers', json('{}'))
    WHERE operation <> 'message.send'
    AND resource_id IN (?1, (SELECT upload_id FROM copy.blobs WHERE blob_id = ?1))""",
    "UPDATE copy.blobs SET state = 'erased', filename = NULL, content_type = '' WHERE blob_id = ?",
)
# A copy of a store that is newer than 0.1.0 holds small files' bytes too.
_REMOVE_SMALL_FILE_FROM_COPY = """DELETE FROM copy.small_files
    WHERE (space_id, sha256) = (SELECT space_id, sha256 FROM copy.blobs WHERE blob_id = ?)
    AND NOT EXISTS (
        SELECT 1 FROM copy.blobs AS other WHERE state IN ('uploaded', 'sealed') AND stored_id IS NULL
        AND other.sha256 = small_files.sha256 AND other.space_id = small_files.space_id
    )"""
# The value of `PRAGMA auto_vacuum` with which free pages can be given back a few at a time.
_INCREMENTAL = 2


class SqliteUpkeep(Upkeep):
    def __init__(self, folder: DataFolder, *, exclusive: bool, key: Key | None = None) -> None:
        self.engine = self._sqlite = SqliteEngine(folder, exclusive=exclusive, key=key)
        self._folder = folder
        self._is_interrupted = False

    def _connect(self) -> apsw.Connection:
        connection = self._sqlite.connect(lock_patience_seconds=LOCK_PATIENCE_SECONDS)
        # Temporary data goes to files, since VACUUM would otherwise hold the whole store in memory. Not with a key,
        # because the driver doesn't encrypt those files.
        connection.pragma("temp_store", "MEMORY" if self.engine.key else "FILE")
        # Foreign keys are checked at the end, because Alembic alters a table by copying it and dropping the old one.
        connection.pragma("foreign_keys", False)
        connection.set_progress_handler(lambda: self._is_interrupted, 1_000_000)
        return connection

    @contextmanager
    def _begun(self, statement: str) -> Iterator[sqlalchemy.Connection]:
        engine = driver.sqlalchemy_engine(lambda: driver.DbApiConnection(self._connect()))
        with engine.begin() as connection:
            connection.exec_driver_sql(statement)
            yield connection

    def snapshot(self) -> AbstractContextManager[sqlalchemy.Connection]:
        return self._begun("BEGIN")

    def beginning_long_read(self) -> AbstractContextManager[None]:
        return self._sqlite.staying_a_commit_behind()

    def short_write(self) -> AbstractContextManager[sqlalchemy.Connection]:
        return self._begun("BEGIN IMMEDIATE")

    @contextmanager
    def overhaul(self) -> Iterator[sqlalchemy.Connection]:
        # A database can take on auto_vacuum only by being rebuilt, which costs nothing while it is empty.
        if self._is_empty():
            self.compact()
        with self.short_write() as connection:
            yield connection
            if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise SetupError(f"Nothing was changed: {_dangling(broken)}")

    def copy_before_migration(self, revision: str) -> None:
        copy = self._folder.path / UPGRADE_COPIES.replace("*", f"{revision}.db")
        draft = copy.with_suffix(".partial")
        try:
            # What an interrupted upgrade left. The database itself is still as it was then, or newer.
            for earlier in (draft, copy):
                earlier.unlink(missing_ok=True)
            self._require_room_to_upgrade()
            log.info("Upgrading the store: copying the database first.")
            draft.touch(mode=0o600)
            with closing(self._connect()) as connection:
                connection.execute("VACUUM INTO ?", (str(draft),))
            sync(draft)
            draft.replace(copy)
        finally:
            draft.unlink(missing_ok=True)
        sync(copy.parent)
        log.info("Upgrading the store. The database as it was is kept in %s", copy)

    def _require_room_to_upgrade(self) -> None:
        """Room for the copy; and for a store that is to be compacted, for its new form in the log and once more."""
        size = self._folder.database.stat().st_size
        needed, free = size if self._is_compact() else 2 * size, shutil.disk_usage(self._folder.path).free
        # The log of an interrupted upgrade is written over.
        if free + self._sqlite.checkpoints.log.stat().st_size < needed:
            raise SetupError(
                f"Nothing was changed: the upgrade needs {needed / 1e6:,.0f} MB free in {self._folder.path}, "
                f"and there is {free / 1e6:,.0f} MB. Make room, and start again."
            )

    def _is_empty(self) -> bool:
        with closing(self._connect()) as connection:
            return not connection.pragma("schema_version")

    def _is_compact(self) -> bool:
        with closing(self._connect()) as connection:
            return connection.pragma("auto_vacuum") == _INCREMENTAL

    def compact(self) -> None:
        """It also drops what an earlier version left of deleted rows in free space, which erasing relies on."""
        if self._is_compact():
            return
        if not self._is_empty():
            log.info("Upgrading the store: giving back the room that it no longer needs.")
        # The migration's log is about as large as the database.
        self.try_to_empty_log()
        with closing(self._connect()) as connection:
            connection.pragma("auto_vacuum", _INCREMENTAL)
            # The system's folder for temporary files may be small, or in memory. This holds for the whole process.
            connection.pragma("temp_store_directory", str(self._folder.path))
            try:
                connection.execute("VACUUM")
            finally:
                connection.pragma("temp_store_directory", "")
        self.try_to_empty_log()

    def scrub(self, tables: list[str]) -> None:
        """The database itself keeps nothing of a deleted row, once the log is emptied."""
        for copy in self._folder.path.glob(UPGRADE_COPIES):
            copy.unlink(missing_ok=True)
            sync(self._folder.path)
            log.info("Deleted %s, since it may hold what was erased or removed.", copy)

    def remove_from_copies(self, blob_ids: list[str]) -> None:
        for copy in self._folder.path.glob(f"{UPGRADE_COPIES}.db"):
            with closing(self._connect()) as connection:
                connection.execute("ATTACH ? AS copy", (str(copy),))
                connection.execute("PRAGMA copy.secure_delete = ON").fetchall()
                for blob_id in blob_ids:
                    # Most files are newer than the copy, and finding a file's answers means reading all of them.
                    if connection.execute("SELECT 1 FROM copy.blobs WHERE blob_id = ?", (blob_id,)).fetchall():
                        for statement in _REMOVE_FROM_COPY:
                            connection.execute(statement, (blob_id,))
                        if connection.table_exists("copy", "small_files"):
                            connection.execute(_REMOVE_SMALL_FILE_FROM_COPY, (blob_id,))

    def try_to_empty_log(self) -> bool:
        """The caller keeps the server's writer away meanwhile."""
        return self._sqlite.checkpoints.empty_log()

    def key_id(self) -> str | None:
        return cipher.key_id_of(self._folder.database)

    def change_key(self, keys: Keys) -> None:
        for unfinished in self._folder.path.glob(f"{UPGRADE_COPIES}.partial*"):
            unfinished.unlink()
        for path in (self._folder.database, *self._folder.path.glob(f"{UPGRADE_COPIES}.db")):
            key_id = cipher.key_id_of(path)
            if key_id != keys.current.id:
                cipher.rewrite(path, record.key_named(key_id, keys, "store") if key_id else None, keys.current)
        self.engine.key = keys.current

    def damage(self, tx: Transaction) -> Iterator[str]:
        yield from (f"SQLite: {line}" for (line,) in tx.connection.execute("PRAGMA integrity_check") if line != "ok")
        yield from map(_dangling, tx.connection.execute("PRAGMA foreign_key_check"))

    def interrupt(self) -> None:
        self._is_interrupted = True


def _dangling(violation: Iterable[object]) -> str:
    table, _, parent, _ = violation
    return f"A row of {table} refers to a row of {parent} that isn't there."
