"""Read transactions: each sees one snapshot, and holds a connection only while it runs."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from waypost.settings import Settings
from waypost.store.engine import LOCK_PATIENCE_SECONDS, LOCK_RETRY_SECONDS, Connection, Engine
from waypost.store.sql.transaction import Transaction

Result = TypeVar("Result")


class _Retries:
    """Which of one read's faults pass by themselves, so that it is worth trying again."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._give_up_at = time.monotonic() + LOCK_PATIENCE_SECONDS
        self._has_met_torn_page = False

    def allow_one_after(self, fault: Exception) -> bool:
        if self._engine.may_be_torn(fault) and not self._has_met_torn_page:
            self._has_met_torn_page = True
            return True
        # A writer never locks readers out, but a program in exclusive mode does, and so does crash recovery.
        return self._engine.is_locked_out(fault) and time.monotonic() <= self._give_up_at


class Readers:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._settings = settings
        self._idle: list[Connection] = []
        self._under_way: set[asyncio.Future[Any]] = set()
        self._threads = ThreadPoolExecutor(4, "waypost-reader")

    async def read(self, work: Callable[[Transaction], Result], quick: bool) -> Result:
        retries = _Retries(self._engine)
        while True:
            try:
                if quick and self._engine.is_local:
                    return self._read(work)
                return await self._in_thread(work)
            except Exception as fault:
                if not retries.allow_one_after(fault):
                    raise
            await asyncio.sleep(LOCK_RETRY_SECONDS)

    def read_blocking(self, work: Callable[[Transaction], Result], patience_seconds: float) -> Result:
        """For a worker thread. It takes its turn in a reader's thread, so that connections stay few."""
        retries = _Retries(self._engine)
        while True:
            try:
                return self._threads.submit(self._read, work).result(patience_seconds)
            except Exception as fault:
                if not retries.allow_one_after(fault):
                    raise
            time.sleep(LOCK_RETRY_SECONDS)

    async def _in_thread(self, work: Callable[[Transaction], Result]) -> Result:
        reading = asyncio.get_running_loop().run_in_executor(self._threads, self._read, work)
        self._under_way.add(reading)
        try:
            return await reading
        finally:
            self._under_way.remove(reading)

    async def let_finish(self, seconds: float) -> None:
        """Wait for the reads that are under way, but for no later one."""
        if self._under_way:
            await asyncio.wait(set(self._under_way), timeout=seconds)

    def _read(self, work: Callable[[Transaction], Result]) -> Result:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._engine.connect_reader()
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
