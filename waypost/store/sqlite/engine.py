"""SQLite in WAL with full sync, and FTS5 for search. One server for each folder."""

import sqlite3
from collections.abc import Iterable
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy.dialects import sqlite

from waypost.data_folder import DataFolder
from waypost.settings import SetupError
from waypost.store.engine import Connection, Engine
from waypost.store.search_text import Document, Query
from waypost.store.sql.transaction import Transaction
from waypost.store.sqlite import search

_OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
}
_SETUP = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = FAST;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -8000;
    PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = 67108864;
"""


class SqliteEngine(Engine):
    # The driver gives up the interpreter lock for each parameter that has a name.
    dialect = sqlite.dialect(paramstyle="qmark")
    is_local = True
    search_sources = search.SOURCES

    def __init__(self, folder: DataFolder, *, exclusive: bool = True) -> None:
        """Only what reads beside a server, as a backup does, is not `exclusive`."""
        super().__init__()
        self._path = folder.database
        # It only decides when to move them, so it need not be exact. The first message moves what a last run left.
        self._recent_characters = search.RECENT_CHARACTERS
        self._lock = FileLock(folder.lock, thread_local=False)
        try:
            if exclusive:
                self._lock.acquire(timeout=0)
        except Timeout:
            raise SetupError(
                f"Another Waypost server is using {folder.path}: stop it, or pick another folder."
            ) from None
        self._path.touch(mode=0o600)

    def connect(self) -> Connection:
        connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False, cached_statements=512)
        connection.executescript(_SETUP)
        return connection

    def begin_read(self, connection: Connection) -> None:
        connection.execute("BEGIN")

    def begin_write(self, connection: Connection, space_ids: Iterable[str | None]) -> None:
        connection.execute("BEGIN IMMEDIATE")

    def index(self, tx: Transaction) -> None:
        self._recent_characters += search.add(tx.connection, tx.documents)
        if tx.documents and self._recent_characters >= search.RECENT_CHARACTERS:
            search.move_recent_to_index(tx.connection)
            self._recent_characters = 0

    def commit(self, tx: Transaction) -> None:
        self.index(tx)
        tx.connection.execute("COMMIT")

    def rollback(self, connection: Connection) -> None:
        connection.rollback()

    def is_outage(self, fault: Exception) -> bool:
        return getattr(fault, "sqlite_errorcode", 0) & 0xFF in _OUTAGES

    def search_parameters(self, query: Query) -> dict[str, Any]:
        return search.parameters(query)

    def unindex(self, tx: Transaction, document: Document) -> None:
        tx.writes += 1
        search.remove(tx.connection, document)

    def size_bytes(self, tx: Transaction) -> int:
        return tx.connection.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()[0]

    def close(self) -> None:
        self._lock.release()
