"""SQLite in WAL with full sync, and FTS5 for search. One server for each folder."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import apsw
import sqlalchemy
from filelock import FileLock, Timeout

from waypost.data_folder import DataFolder
from waypost.settings import SetupError
from waypost.store.encryption.keys import Key
from waypost.store.engine import LOCK_PATIENCE_SECONDS, Connection, Engine
from waypost.store.sql.transaction import Transaction
from waypost.store.sqlite import cipher, driver
from waypost.store.sqlite.checkpoints import Checkpoints
from waypost.store.sqlite.search import SqliteIndex

_OUTAGES = (apsw.BusyError, apsw.LockedError, apsw.FullError, apsw.IOError, apsw.ReadOnlyError, apsw.CantOpenError)
_SETUP = """
    PRAGMA fullfsync = ON;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -8000;
    PRAGMA journal_size_limit = 67108864;
"""


class SqliteEngine(Engine):
    dialect = driver.Dialect(paramstyle="qmark")
    is_local = True
    read_only_fault = apsw.ReadOnlyError
    search = SqliteIndex()

    def __init__(self, folder: DataFolder, *, exclusive: bool = True, key: Key | None = None) -> None:
        """`exclusive` takes the folder's lock. Backup and check only read, so they go without it beside a server."""
        super().__init__(key)
        self._path = folder.database
        self._lock = FileLock(folder.lock, thread_local=False)
        try:
            if exclusive:
                self._lock.acquire(timeout=0)
        except Timeout:
            raise SetupError(f"Another Waypost server is using {folder.path}: stop it first.") from None
        self._path.touch(mode=0o600)
        self.checkpoints = Checkpoints(self._path, self.connect, self._unlock)
        # SQLite's last connection would copy the log by itself. A log that is already there is a server's to copy.
        self._leaves_log = exclusive or self.checkpoints.log.exists()

    def _unlock(self, connection: apsw.Connection) -> None:
        cipher.unlock(connection, self.key)

    def connect(self, *, lock_patience_seconds: int = 0) -> apsw.Connection:
        """A serving connection is used on the event loop, so it fails at once where it would wait for a lock."""
        connection = apsw.Connection(str(self._path), statementcachesize=512)
        self._unlock(connection)
        connection.set_busy_timeout(lock_patience_seconds * 1000)
        # Otherwise SQLite plans a statement anew whenever a parameter, such as a LIMIT, might allow a better plan.
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(self._leaves_log))
        connection.set_wal_hook(self.checkpoints.after_commit if self._lock.is_locked else None)
        connection.execute(_SETUP).fetchall()
        return connection

    def connect_reader(self) -> apsw.Connection:
        connection = self.connect()
        # Otherwise a write inside a read would succeed, and then be rolled back unnoticed.
        connection.pragma("query_only", True)
        return connection

    def as_dbapi(self, connection: Connection) -> driver.DbApiConnection:
        return driver.DbApiConnection(connection)

    def for_sqlalchemy(self, connect: Callable[[], Any]) -> sqlalchemy.Engine:
        return driver.sqlalchemy_engine(connect)

    def begin_read(self, connection: Connection) -> None:
        connection.execute("BEGIN")

    def begin_write(self, connection: Connection, space_ids: Iterable[str | None]) -> None:
        connection.execute("BEGIN IMMEDIATE")

    def commit(self, tx: Transaction) -> None:
        tx.connection.execute("COMMIT")

    def rollback(self, connection: Connection) -> None:
        if connection.in_transaction:
            connection.execute("ROLLBACK")

    def is_outage(self, fault: Exception) -> bool:
        return isinstance(fault, _OUTAGES)

    def is_locked_out(self, fault: Exception) -> bool:
        return isinstance(fault, apsw.BusyError)

    @contextmanager
    def staying_a_commit_behind(self) -> Iterator[None]:
        """No page is cleared while the write lock is held, nor while a reader lacks the log's last commit."""
        if self.key is None or not self._leaves_log:
            yield
            return
        with closing(self.connect(lock_patience_seconds=LOCK_PATIENCE_SECONDS)) as writer:
            # A backup is worth making even if another program keeps the lock, or the disk is full.
            with suppress(apsw.BusyError):
                writer.execute("BEGIN IMMEDIATE")
            yield
            with suppress(apsw.FullError):
                if writer.in_transaction:
                    # This commit changes nothing.
                    writer.execute(f"PRAGMA user_version = {writer.pragma('user_version')}; COMMIT")

    def may_be_torn(self, fault: Exception) -> bool:
        # Clearing an encrypted page's spare room changes all its bytes in the file, and takes no lock on readers.
        return self.key is not None and isinstance(fault, apsw.CorruptError)

    def changed_rows(self, cursor: apsw.Cursor) -> int:
        cursor.fetchall()
        return cursor.connection.changes()

    def size_bytes(self, tx: Transaction) -> int:
        return tx.connection.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()[0]

    def release_room(self, tx: Transaction, pages: int) -> int:
        free = tx.connection.pragma("freelist_count")
        tx.writes += 1
        tx.connection.execute(f"PRAGMA incremental_vacuum({pages:d})").fetchall()
        left = tx.connection.pragma("freelist_count")
        # Another program may have turned `auto_vacuum` off, and then no page can be released.
        return left if left < free else 0

    def close(self) -> None:
        if self._lock.is_locked and self.checkpoints.log.exists():
            # A log that can't be emptied now loses nothing, and stays until the next start.
            with suppress(apsw.Error, OSError), closing(self.connect()) as last:
                last.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(not self.checkpoints.empty_log()))
        self._lock.release()
