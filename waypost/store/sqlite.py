"""SQLite in WAL with full sync, and FTS5 for search. One server for each folder."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import bindparam, column, table
from sqlalchemy.dialects import sqlite

from waypost.data_folder import DataFolder
from waypost.settings import SetupError
from waypost.store.engine import Connection, Engine
from waypost.store.search_text import Document, Query
from waypost.store.transaction import Transaction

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
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -8000;
    PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = 67108864;
"""
_search = table("search", column("rowid"), column("search"))

# For `one_of`, which reads its list as JSON.
sqlite3.register_adapter(list, json.dumps)


class SqliteEngine(Engine):
    # The driver gives up the interpreter lock for each parameter that has a name.
    dialect = sqlite.dialect(paramstyle="qmark")
    is_local = True
    search_position = _search.c.rowid
    search_condition = _search.c.search.op("MATCH", is_comparison=True)(bindparam("match"))

    def __init__(self, folder: DataFolder, *, exclusive: bool = True) -> None:
        """Only what reads beside a server, as a backup does, is not `exclusive`."""
        super().__init__()
        self._path = folder.database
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
        # One statement for many documents, since each statement gives up the interpreter lock and must win it back.
        for start in range(0, len(tx.documents), 128):
            documents = sorted(tx.documents[start : start + 128])
            values = [value for document in documents for value in (document.position, document.indexed_text())]
            tx.connection.execute(
                f"INSERT INTO search(rowid, text) VALUES {','.join(['(?,?)'] * len(documents))}", values
            )

    def commit(self, tx: Transaction) -> None:
        self.index(tx)
        tx.connection.execute("COMMIT")

    def rollback(self, connection: Connection) -> None:
        connection.rollback()

    def is_outage(self, fault: Exception) -> bool:
        return getattr(fault, "sqlite_errorcode", 0) & 0xFF in _OUTAGES

    def search_parameters(self, query: Query) -> dict[str, Any]:
        # Words hold only letters, digits and our mark, so the quotes around them can't be broken out of.
        phrases = [f'"{" ".join(phrase)}"' for phrase in query.phrases]
        groups = ["(" + " OR ".join(f'"{facet}"' for facet in group) + ")" for group in query.facet_groups]
        return {"match": " AND ".join(phrases + groups)}

    def unindex(self, tx: Transaction, document: Document) -> None:
        tx.writes += 1
        tx.connection.execute(
            "INSERT INTO search(search, rowid, text) VALUES ('delete', ?, ?)",
            (document.position, document.indexed_text()),
        )

    def size_bytes(self, tx: Transaction) -> int:
        return tx.connection.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()[0]

    def close(self) -> None:
        self._lock.release()
