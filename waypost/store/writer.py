"""The one writer. It takes whatever is queued and commits it together, with no timer."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from waypost.contract.errors import Code, WaypostError
from waypost.settings import Settings
from waypost.store.engine import LOCK_PATIENCE_SECONDS, LOCK_RETRY_SECONDS, Connection, Engine
from waypost.store.notifier import Notifier
from waypost.store.search.backlog import Backlog
from waypost.store.sql.batching import Foresight, Held, look_ahead
from waypost.store.sql.transaction import Transaction

MAX_QUEUED = 1024
MAX_BATCH = 128
# A queue this short is committed whole, since halving it would only add a sync.
LARGEST_UNSPLIT_BATCH = 8
_LONGEST_HANDOVER_SECONDS = 0.001

Result = TypeVar("Result")


@dataclass(slots=True)
class Write:
    # It may be run again, so it does nothing but read and write through the transaction.
    work: Callable[[Transaction], Any]
    space_id: str | None
    quick: bool
    # In a transaction of its own, where no other write's fault can make it run again.
    alone: bool
    foresight: Foresight | None
    answer: asyncio.Future[Any]
    queued_at: float
    result: Any = None
    fault: Exception | None = None

    def send_answer(self) -> None:
        if self.answer.cancelled():
            return
        if self.fault:
            self.answer.set_exception(self.fault)
        else:
            self.answer.set_result(self.result)


class Writer:
    def __init__(self, engine: Engine, settings: Settings, notifier: Notifier, backlog: Backlog) -> None:
        self._engine = engine
        self._settings = settings
        self._notifier = notifier
        self._backlog = backlog
        self._queue: deque[Write] = deque()
        self._thread = ThreadPoolExecutor(1, "waypost-writer")
        self._connection: Connection | None = None
        self._draining: asyncio.Task[None] | None = None
        self._closed = False

    def submit(
        self,
        work: Callable[[Transaction], Any],
        space_id: str | None,
        quick: bool,
        alone: bool = False,
        foresight: Foresight | None = None,
    ) -> asyncio.Future[Any]:
        """The answer comes only after the commit. A caller that gives up does not stop the write."""
        if self._closed or len(self._queue) >= MAX_QUEUED:
            reason = "is shutting down" if self._closed else "has too many writes waiting"
            raise WaypostError(Code.STORAGE_UNAVAILABLE, f"The server {reason}. Nothing was stored; try again.")
        loop = asyncio.get_running_loop()
        write = Write(work, space_id, quick, alone, foresight, loop.create_future(), time.monotonic())
        self._queue.append(write)
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return write.answer

    async def close(self) -> None:
        self._closed = True
        if self._draining:
            await self._draining
        self._thread.shutdown()
        self._disconnect()

    async def _drain(self) -> None:
        try:
            size = 0
            while self._queue:
                # Commit only about half of the active callers at a time, so that the loop can parse the other
                # half's requests while this batch waits for the disk. The callers of the last batch count as active.
                half = max((len(self._queue) + size + 1) // 2, LARGEST_UNSPLIT_BATCH)
                batch = self._take(min(half, MAX_BATCH))
                size = len(batch)
                await self._serve(batch)
        finally:
            self._draining = None

    def _take(self, most: int) -> list[Write]:
        batch = [self._queue.popleft()]
        while self._queue and len(batch) < most and not (batch[0].alone or self._queue[0].alone):
            batch.append(self._queue.popleft())
        return batch

    async def _serve(self, batch: list[Write]) -> None:
        try:
            # Quick statements run on the loop: in a thread, each would have to win back the interpreter lock.
            if self._engine.is_local and all(write.quick for write in batch):
                applied = self._apply(batch)
                tx = await self._in_thread(lambda: self._commit(applied))
            else:
                tx = await self._in_thread(lambda: self._commit(self._apply(batch)))
        except Exception as fault:
            if self._engine.is_locked_out(fault):
                return await self._wait_for_lock(batch, fault)
            await self._in_thread(self._disconnect)
            for write in batch:
                write.fault = fault
        else:
            if tx.signals:
                self._notifier.signal(tx.signals)
            if tx.unindexed:
                self._backlog.add(tx.unindexed)
        for write in batch:
            write.send_answer()

    def _in_thread(self, work: Callable[[], Result]) -> asyncio.Future[Result]:
        """The loop stands still until the thread has begun.

        Otherwise the thread would first have to win the interpreter lock from the busy loop, while the disk idles.
        """
        begun = threading.Lock()
        begun.acquire()

        def begin() -> Result:
            begun.release()
            return work()

        outcome = asyncio.get_running_loop().run_in_executor(self._thread, begin)
        begun.acquire(timeout=_LONGEST_HANDOVER_SECONDS)
        return outcome

    def _commit(self, tx: Transaction) -> Transaction:
        self._engine.commit(tx)
        return tx

    async def _wait_for_lock(self, batch: list[Write], fault: Exception) -> None:
        """Put the batch back for another try, and refuse every queued write that has waited long enough."""
        if self._connection:
            self._engine.rollback(self._connection)
        self._queue.extendleft(reversed(batch))
        while self._queue and time.monotonic() - self._queue[0].queued_at > LOCK_PATIENCE_SECONDS:
            write = self._queue.popleft()
            write.fault = fault
            write.send_answer()
        await asyncio.sleep(LOCK_RETRY_SECONDS)

    def _apply(self, batch: list[Write]) -> Transaction:
        self._connection = connection = self._connection or self._engine.connect()
        if len(batch) > 1:
            try:
                return self._apply_on(connection, batch, together=True)
            except Exception as fault:
                if self._engine.is_outage(fault):
                    raise
                # A statement that serves several writes can't say whose the fault is, so each now runs its own.
                self._engine.rollback(connection)
        return self._apply_on(connection, batch, together=False)

    def _apply_on(self, connection: Connection, batch: list[Write], *, together: bool) -> Transaction:
        """Run the batch in one transaction. If a write fails halfway, start over without it.

        Starting over is rare, because nearly every refusal comes before the write has changed anything. So this costs
        less than a savepoint for each write.
        """
        remaining = list(batch)
        while True:
            self._engine.begin_write(connection, {write.space_id for write in remaining})
            tx = Transaction(self._engine, connection, self._settings)
            tx.held = Held(self._engine, connection) if together else None
            found = look_ahead(tx, (write.foresight for write in remaining)) if together else []
            for place, write in enumerate(remaining):
                tx.found_ahead = found[place] if place < len(found) else {}
                if not self._run_one(tx, write):
                    break
            else:
                if tx.held:
                    tx.held.write()
                return tx
            self._engine.rollback(connection)
            del remaining[place]

    def _run_one(self, tx: Transaction, write: Write) -> bool:
        """Run one write. Returns False if it failed in a way that may have left changes, so the batch can't commit."""
        writes_before = tx.writes
        try:
            write.result, write.fault = write.work(tx), None
        except Exception as fault:
            if self._engine.is_outage(fault) or (tx.held and not isinstance(fault, WaypostError)):
                raise
            write.fault = fault
            return isinstance(fault, WaypostError) and tx.writes == writes_before
        return True

    def _disconnect(self) -> None:
        """Closing rolls back what is open; the next batch connects afresh."""
        if self._connection:
            with suppress(Exception):
                self._connection.close()
        self._connection = None
