"""Whether other servers are running on a database. Each holds a shared advisory lock for as long as it runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

from waypost.store.postgres.connections import Connector

_RUNNING = "hashtext('waypost running'), hashtext(current_schema())"
_STARTING = "hashtext('waypost starting'), hashtext(current_schema())"
_COUNT_AS_RUNNING = f"SELECT pg_advisory_lock_shared({_RUNNING})"
# It waits a moment, since the database may not yet have noticed a server that has just stopped.
_WAIT_TO_BE_ALONE = f"SET LOCAL lock_timeout = '1s'; SELECT pg_advisory_xact_lock({_RUNNING})"


class Presence:
    def __init__(self, connector: Connector) -> None:
        self._connector = connector
        self._first_holder: psycopg.Connection | None = None

    @contextmanager
    def starting(self) -> Iterator[Callable[[], bool]]:
        connection = self._first_holder = self._connector.connect(patient=True)

        def others_are_running() -> bool:
            try:
                with connection.transaction():
                    connection.execute(_WAIT_TO_BE_ALONE)
            except psycopg.errors.LockNotAvailable:
                return True
            return False

        connection.execute(f"SELECT pg_advisory_lock({_STARTING})")
        yield others_are_running
        connection.execute(f"{_COUNT_AS_RUNNING}; SELECT pg_advisory_unlock({_STARTING})")

    async def hold_on(self, connection: psycopg.AsyncConnection) -> None:
        """Move the lock to the connection that listens, which stays open and is made anew after an outage."""
        await connection.execute(_COUNT_AS_RUNNING)
        if self._first_holder:
            self._first_holder.close()
            self._first_holder = None
