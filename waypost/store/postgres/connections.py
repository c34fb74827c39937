"""Connections to PostgreSQL that commit durably, give up in time, and outlive a restart of the database."""

import os
import socket
from contextlib import suppress
from typing import Any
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
_DURABLE = "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
# With pages this cheap, the planner picks the index that meets the fewest rows. Otherwise it walks a table in order of
# position, to spare scattered reads, and for a rare recipient or Collection that walk has no end.
_PLANNING = "SET jit = off; SET random_page_cost = 0.01; SET seq_page_cost = 0.01"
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
        connection.execute(f"{_DURABLE}; {_PLANNING}; {_PATIENT if patient else _SERVING}".encode())
        return connection

    def cut_all(self) -> None:
        """Free every thread that waits on the database. What it had not committed is rolled back."""
        self._is_cut = True
        for connection in list(self._open):
            with suppress(psycopg.Error, OSError), socket.socket(fileno=os.dup(connection.fileno())) as channel:
                channel.shutdown(socket.SHUT_RDWR)
