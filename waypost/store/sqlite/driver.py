"""APSW for SQLAlchemy, and so for SQLModel and Alembic. They expect Python's DB-API, which APSW doesn't follow."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from types import SimpleNamespace
from typing import Any

import apsw
import sqlalchemy
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.base import SQLiteDialect
from sqlalchemy.util import immutabledict

from waypost.store.sqlite import packing
from waypost.store.sqlite.compiler import Compiler

apsw.connection_hooks.append(packing.add_functions)


class _Cursor:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection
        self._cursor = connection.cursor()
        self._cursor.exec_trace = self._describe
        self._rows: Iterator[Any] = iter(())
        self._is_write = False
        self.description: Any = None
        self.rowcount = -1
        self.lastrowid: int | None = None

    def _describe(self, cursor: apsw.Cursor, _statement: str, _parameters: Any) -> bool:
        """Called before a statement runs. Afterwards APSW can't name the columns of a result that has no rows."""
        self.description, self._is_write = cursor.description or None, not cursor.is_readonly
        return True

    def execute(self, statement: str, parameters: Any = ()) -> None:
        self._rows = self._cursor.execute(statement, parameters)
        if self._is_write:
            # A write with RETURNING is finished, and counted, only once its rows have been read.
            self._rows = iter(self._cursor.fetchall())
            self.rowcount, self.lastrowid = self._connection.changes(), self._connection.last_insert_rowid()

    def executemany(self, statement: str, rows: Iterable[Any]) -> None:
        changed = 0
        for parameters in rows:
            self.execute(statement, parameters)
            changed += self.rowcount
        self.rowcount = changed

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchmany(self, size: int = 1) -> list[Any]:
        return list(islice(self._rows, size))

    def fetchall(self) -> list[Any]:
        return list(self._rows)

    def close(self) -> None:
        self._cursor.close(force=True)


class DbApiConnection:
    """It never begins a transaction by itself: whoever uses it runs BEGIN."""

    def __init__(self, connection: apsw.Connection) -> None:
        self.apsw = connection

    def cursor(self) -> _Cursor:
        return _Cursor(self.apsw)

    def commit(self) -> None:
        if self.apsw.in_transaction:
            self.apsw.execute("COMMIT")

    def rollback(self) -> None:
        if self.apsw.in_transaction:
            self.apsw.execute("ROLLBACK")

    def close(self) -> None:
        self.apsw.close()


class Dialect(SQLiteDialect):
    statement_compiler = Compiler
    # A table that is read from the database's own schema, as a backup's are, then packs and unpacks too.
    ischema_names = SQLiteDialect.ischema_names | packing.BY_DECLARATION
    driver = "apsw"
    supports_statement_cache = True
    returns_native_bytes = True
    dbapi_exception_translation_map = immutabledict({"ConstraintError": "IntegrityError", "Error": "OperationalError"})

    @classmethod
    def import_dbapi(cls) -> Any:
        version = tuple(map(int, apsw.sqlite_lib_version().split(".")))
        return SimpleNamespace(Error=apsw.Error, Binary=bytes, paramstyle="qmark", sqlite_version_info=version)

    def _get_server_version_info(self, connection: sqlalchemy.Connection) -> tuple[int, ...]:
        return self.loaded_dbapi.sqlite_version_info

    def get_driver_connection(self, connection: Any) -> apsw.Connection:
        return connection.apsw


registry.register("sqlite.apsw", __name__, Dialect.__name__)


def sqlalchemy_engine(connect: Callable[[], Any]) -> sqlalchemy.Engine:
    return sqlalchemy.create_engine("sqlite+apsw://", creator=connect, poolclass=sqlalchemy.NullPool)
