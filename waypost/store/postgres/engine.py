"""PostgreSQL, for any number of servers: locks order their writes, and LISTEN/NOTIFY wakes each other's waiters."""

import asyncio
import secrets
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

import psycopg
import sqlalchemy
from psycopg import errors
from psycopg.types.numeric import NumericLoader
from sqlalchemy import event
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg

from waypost.store.encryption.keys import Key
from waypost.store.engine import Connection, Engine
from waypost.store.notifier import Notifier
from waypost.store.postgres import together
from waypost.store.postgres.connections import Connector
from waypost.store.postgres.presence import Presence
from waypost.store.postgres.search import PostgresIndex
from waypost.store.postgres.serving import ServingConnection
from waypost.store.sql.compiling import Repeated
from waypost.store.sql.transaction import Transaction
from waypost.store.sql.walking import chunks
from waypost.store.tables.secrets import give_key

# An advisory lock's key. A write to some Spaces shares the lock, and one to the whole store takes it alone.
_STORE = "hashtext('waypost'), hashtext(current_schema())"
LOCK_STORE = f"SELECT pg_advisory_xact_lock({_STORE})"
# With READ COMMITTED, the statements after a lock is won see all that its previous holder committed.
_BEGIN_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED"
_SHARE_STORE = f"SELECT pg_advisory_xact_lock_shared({_STORE})"
_LOCK_SPACES = "SELECT FROM spaces WHERE space_id = ANY({}) ORDER BY space_id FOR NO KEY UPDATE"
# A plan that was made for a nearly empty table may read all of it, and PostgreSQL keeps a plan until the table is next
# analysed, which can take minutes. So each connection plans anew whenever this server has written so much.
_BYTES_IN_PLANS_ERA = 2 << 20
_SIZE = """
    SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
"""
_OUTAGES = (psycopg.OperationalError, errors.ReadOnlySqlTransaction, errors.IdleInTransactionSessionTimeout)
# A notification holds less than 8,000 bytes, and an id at most 96.
_IDS_IN_NOTIFICATION = 80
_RECONNECT_SECONDS = 0.5


class _Compiler(PGCompiler_psycopg):
    def render_bind_cast(self, type_: Any, dbapi_type: Any, sqltext: str) -> str:
        """Leave COLLATE off parameters: it is a syntax error in BETWEEN, and the column's collation applies anyway."""
        return super().render_bind_cast(type_, dbapi_type, sqltext).partition(" COLLATE ")[0]


class _Dialect(PGDialect_psycopg):
    statement_compiler = _Compiler


class PostgresEngine(Engine):
    is_local = False
    read_only_fault = errors.ReadOnlySqlTransaction
    search = PostgresIndex()
    beyond_scrubbing = "PostgreSQL keeps old bytes in its log and free space until it reuses them."

    def __init__(self, connector: Connector, key: Key | None) -> None:
        super().__init__(key)
        self.dialect = _Dialect(paramstyle="pyformat")
        give_key(self.dialect, key)
        self._connector = connector
        self._presence = Presence(connector)
        # Each notification begins with its sender's name, so that a server can ignore its own.
        self._name = secrets.token_hex(8)
        self._bytes_written = 0

    def connect(self) -> Connection:
        return ServingConnection(self._connector)

    def as_dbapi(self, connection: Connection) -> psycopg.Connection:
        return connection.driver

    def for_sqlalchemy(self, connect: Callable[[], Any], **options: Any) -> sqlalchemy.Engine:
        engine = sqlalchemy.create_engine(
            "postgresql+psycopg://", creator=connect, poolclass=sqlalchemy.NullPool, use_native_hstore=False, **options
        )
        give_key(engine.dialect, self.key)

        engine.dialect.statement_compiler = _Compiler

        @event.listens_for(engine, "before_cursor_execute")
        def read_decimals(_connection: Any, cursor: psycopg.Cursor, *_: Any) -> None:
            """Our connections read `numeric` as an integer, but a custom table may hold fractions."""
            cursor.adapters.register_loader("numeric", NumericLoader)

        return engine

    def begin_read(self, connection: Connection) -> None:
        self._begin(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def begin_write(self, connection: Connection, space_ids: Iterable[str | None]) -> None:
        wanted = list(space_ids)
        locks = [LOCK_STORE] if None in wanted else [_SHARE_STORE, _LOCK_SPACES.format(connection.literal(wanted))]
        self._begin(connection, _BEGIN_WRITE, *locks)

    def _begin(self, connection: ServingConnection, *statements: str) -> None:
        connection.begin("; ".join(statements), plans_era=self._bytes_written // _BYTES_IN_PLANS_ERA)

    def commit(self, tx: Transaction) -> None:
        payloads = (" ".join([self._name, *ids]) for ids in chunks(list(tx.signals), _IDS_IN_NOTIFICATION))
        notifications = (f"NOTIFY waypost, {tx.connection.literal(payload)}" for payload in payloads)
        # PostgreSQL answers the COMMIT of a failed transaction with ROLLBACK, and no error.
        if tx.connection.run_script("; ".join([*notifications, "COMMIT"])) != b"COMMIT":
            raise errors.InFailedSqlTransaction("A statement failed unnoticed, so nothing was committed")
        self._bytes_written += tx.bytes_written

    def rollback(self, connection: Connection) -> None:
        connection.run_script("ROLLBACK")

    def is_outage(self, fault: Exception) -> bool:
        return isinstance(fault, _OUTAGES) and not isinstance(fault, errors.ProgramLimitExceeded)

    def write_together(self, connection: Connection, writes: list[Repeated]) -> None:
        together.write(connection, writes)

    def read_together(self, connection: Connection, queries: list[Repeated]) -> list[list[list[Any]]]:
        return together.read(connection, queries)

    def changed_rows(self, cursor: Any) -> int:
        return cursor.rowcount

    def size_bytes(self, tx: Transaction) -> int:
        return tx.connection.execute(_SIZE, {}).fetchall()[0][0]

    def starting(self) -> AbstractContextManager[Callable[[], bool]]:
        return self._presence.starting()

    async def relay_signals(self, notifier: Notifier) -> None:
        while True:
            try:
                await self._listen(notifier)
            except psycopg.Error:
                await asyncio.sleep(_RECONNECT_SECONDS)

    async def _listen(self, notifier: Notifier) -> None:
        async with await psycopg.AsyncConnection.connect(autocommit=True, **self._connector.parameters) as connection:
            await self._presence.hold_on(connection)
            await connection.execute("LISTEN waypost")
            # Anything may have changed while nobody listened.
            spaces = await connection.execute("SELECT space_id FROM spaces")
            notifier.signal({space_id async for (space_id,) in spaces})
            notifier.wake_all()
            async for notification in connection.notifies():
                sender, *ids = notification.payload.split(" ")
                if sender != self._name:
                    notifier.signal(set(ids))

    def close(self) -> None:
        self._connector.cut_all()
