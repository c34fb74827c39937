"""Looking after a PostgreSQL store."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import psycopg
import sqlalchemy
from psycopg import sql

from waypost.settings import SetupError
from waypost.store.encryption import record
from waypost.store.encryption.keys import Key, Keys
from waypost.store.postgres import rekeying
from waypost.store.postgres.connections import Connector
from waypost.store.postgres.engine import LOCK_STORE, PostgresEngine
from waypost.store.search.index import SHELVES
from waypost.store.sql.transaction import Transaction
from waypost.store.upkeep import Upkeep

log = logging.getLogger(__name__)

_FITNESS = "SELECT current_setting('server_encoding'), current_setting('fsync')"


class PostgresUpkeep(Upkeep):
    def __init__(self, url: str, key: Key | None = None) -> None:
        self._connector = Connector(url)
        self.engine = self._postgres = PostgresEngine(self._connector, key)
        with self._connector.connect() as connection:
            [(encoding, syncs)] = connection.execute(_FITNESS)
        # SQL_ASCII is safe too: it stores bytes unchanged, and no query asks the database to interpret them.
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise SetupError(f"The database's encoding is {encoding}, which can't hold all text: create it as UTF8.")
        if syncs != "on":
            log.warning("PostgreSQL runs with fsync off, so a power loss can take mail that was confirmed.")

    def _connect(self) -> psycopg.Connection:
        connection = self._connector.connect(patient=True)
        connection.autocommit = False
        return connection

    @contextmanager
    def _begun(self, isolation_level: str) -> Iterator[sqlalchemy.Connection]:
        with self._postgres.for_sqlalchemy(self._connect, isolation_level=isolation_level).begin() as connection:
            yield connection

    def snapshot(self) -> AbstractContextManager[sqlalchemy.Connection]:
        return self._begun("REPEATABLE READ")

    def short_write(self) -> AbstractContextManager[sqlalchemy.Connection]:
        return self._begun("READ COMMITTED")

    @contextmanager
    def overhaul(self) -> Iterator[sqlalchemy.Connection]:
        with self.short_write() as connection:
            connection.exec_driver_sql(LOCK_STORE)
            is_new = not record.has_store(connection)
            yield connection
            if is_new:
                record.put(connection, record.KEY_ID, self.engine.key and self.engine.key.id)

    def key_id(self) -> str | None:
        with self.snapshot() as connection:
            return record.get(connection, record.KEY_ID)

    def change_key(self, keys: Keys) -> None:
        with self.overhaul() as connection:
            key_id = record.get(connection, record.KEY_ID)
            if key_id != keys.current.id:
                rekeying.rewrite_secrets(connection, keys.by_id[key_id] if key_id else None, keys.current)

    def copy_before_migration(self, revision: str) -> None:
        """The database is not ours to copy; the migration is one transaction."""

    def scrub(self, tables: list[str]) -> None:
        with self._connector.connect(patient=True) as connection:
            # ANALYZE is needed because the planner's statistics hold sample values, which may be erased text.
            names = sql.SQL(", ").join(map(sql.Identifier, [*(f"search_{shelf}" for shelf in SHELVES), *tables]))
            connection.execute(sql.SQL("VACUUM (ANALYZE, INDEX_CLEANUP ON) {}").format(names))

    def damage(self, tx: Transaction) -> Iterator[str]:
        """PostgreSQL enforces its keys, and reports a damaged page as it is read."""
        yield from ()

    def interrupt(self) -> None:
        self._connector.cut_all()
