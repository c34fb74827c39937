"""Connections to PostgreSQL that commit durably, give up in time, and outlive a restart of the database."""

import os
import socket
from contextlib import suppress
from typing import Any, cast
from weakref import WeakSet

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import IntLoader

from waypost.settings import SetupError

# With these, a host that has vanished is noticed within about 15 seconds. The URL may override them.
_DEFAULTS = {
    "fallback_application_name": "waypost",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
_DURABLE = """
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET jit = off;
"""
# The idle timeout frees the locks of a server that froze, or was cut off, in the middle of a write.
_SERVING = "SET lock_timeout = '10s'; SET statement_timeout = '30s'; SET idle_in_transaction_session_timeout = '30s'"
_PATIENT = "SET lock_timeout = 0; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0"


class Connector:
    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url.replace("postgresql+psycopg:", "postgresql:", 1))
        except psycopg.ProgrammingError:
            # The driver's message may quote the password.
            raise SetupError(
                "WAYPOST_DATABASE_URL is not usable: write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with special characters percent-encoded."
            ) from None
        self.parameters: dict[str, Any] = _DEFAULTS | given | {"client_encoding": "utf8"}
        self._open: WeakSet[psycopg.Connection] = WeakSet()
        self._is_cut = False

    def connect(self, *, patient: bool = False) -> psycopg.Connection:
        if self._is_cut:
            raise psycopg.OperationalError("the server is stopping")
        connection = psycopg.connect(autocommit=True, **self.parameters)
        self._open.add(connection)
        # PostgreSQL gives a sum of integers as `numeric`, which psycopg would make a Decimal.
        connection.adapters.register_loader("numeric", IntLoader)
        connection.execute(_DURABLE + (_PATIENT if patient else _SERVING))
        return connection

    def cut_all(self) -> None:
        """Free every thread that waits on the database. What it had not committed is rolled back."""
        self._is_cut = True
        for connection in list(self._open):
            with suppress(psycopg.Error, OSError), socket.socket(fileno=os.dup(connection.fileno())) as channel:
                channel.shutdown(socket.SHUT_RDWR)


class ServingConnection:
    """A connection of the writer or a reader. It reconnects if it died while idle."""

    def __init__(self, connector: Connector) -> None:
        self._connector = connector
        self.driver = connector.connect()
        self.is_reading = False

    def begin(self, statements: Any) -> None:
        """A connection may have died while it was idle. Nothing has been done yet, so a new one will do."""
        try:
            self.driver.execute(statements, prepare=False)
        except psycopg.Error:
            if not self.driver.closed:
                raise
            self.driver = self._connector.connect()
            self.driver.execute(statements, prepare=False)

    def execute(self, statement: str, parameters: Any = None) -> psycopg.Cursor:
        # A search is never prepared, because the best plan depends on whether its words are rare or common.
        is_search = parameters is not None and "all_words" in parameters
        return self.driver.execute(cast(Any, statement), parameters, prepare=False if is_search else None)

    def cursor(self) -> psycopg.Cursor:
        return self.driver.cursor()

    def close(self) -> None:
        self.driver.close()
