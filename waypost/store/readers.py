"""Read transactions: each sees one snapshot, and holds a connection only while it runs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from waypost.settings import Settings
from waypost.store.engine import Connection, Engine
from waypost.store.sql.transaction import Transaction

Result = TypeVar("Result")


class Readers:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._settings = settings
        self._idle: list[Connection] = []
        self._threads = ThreadPoolExecutor(4, "waypost-reader")

    async def read(self, work: Callable[[Transaction], Result], quick: bool) -> Result:
        if quick and self._engine.is_local:
            return self.read_now(work)
        return await asyncio.get_running_loop().run_in_executor(self._threads, self.read_now, work)

    def read_now(self, work: Callable[[Transaction], Result]) -> Result:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._engine.connect()
        try:
            self._engine.begin_read(connection)
            return work(Transaction(self._engine, connection, self._settings))
        finally:
            self._release(connection)

    def _release(self, connection: Connection) -> None:
        try:
            self._engine.rollback(connection)
        except Exception:
            with suppress(Exception):
                connection.close()
        else:
            self._idle.append(connection)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        while self._idle:
            self._idle.pop().close()
