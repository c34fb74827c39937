"""An open store: its database, its files, and the ways to read and write them."""

import asyncio
import logging
import shutil
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import partial
from typing import TypeVar

from waypost.contract.errors import Code, WaypostError
from waypost.data_folder import DataFolder
from waypost.settings import Settings, SetupError
from waypost.store import migrations
from waypost.store.blobs import placement
from waypost.store.blobs.contents import Contents
from waypost.store.encryption import keys
from waypost.store.notifier import Notifier
from waypost.store.opening import explaining_database_faults, open_blobs, open_database, require_same_key
from waypost.store.readers import Readers
from waypost.store.search.backlog import Backlog
from waypost.store.sql.batching import Foresight
from waypost.store.sql.transaction import Transaction
from waypost.store.writer import Writer

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_QUICK_SECONDS = 12
_SLOW_SECONDS = 45
_CLOSING_SECONDS = 2
_WRITERS_TURN_SECONDS = 0.1
_LOG_PATIENCE_SECONDS = 2
_TRIES_TO_EMPTY_LOG = 3
# No Space has this id.
_NO_SPACE = ""


def no_room() -> WaypostError:
    return WaypostError(
        Code.STORAGE_UNAVAILABLE,
        "The server's disk is nearly full, so nothing was stored. Try again once its owner has made room.",
    ).because("disk_full")


class Store:
    """`quick` marks work that touches a bounded number of indexed rows."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = DataFolder(settings.data)
        try:
            held = keys.load(settings)
            settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            with explaining_database_faults(), ExitStack() as on_failure:
                self.upkeep = open_database(settings, exclusive=True)
                on_failure.callback(self.upkeep.engine.close)
                self.blobs = open_blobs(settings)
                self.blobs.check_access()
                migrations.upgrade(self.upkeep)
                placement.settle(self.upkeep, self.blobs, settings)
                # On PostgreSQL, only now does this server count as running. `waypost encrypt` may have come first.
                require_same_key(self.upkeep, held)
                on_failure.pop_all()
        except OSError as fault:
            raise SetupError(f"Can't write to the data folder {settings.data}: {fault.strerror}.") from None
        self.engine = self.upkeep.engine
        self.notifier = Notifier()
        self.search_backlog = Backlog()
        self._writer = Writer(self.engine, settings, self.notifier, self.search_backlog)
        self._second_writer = Writer(self.engine, settings, self.notifier, self.search_backlog)
        self._readers = Readers(self.engine, settings)
        self.contents = Contents(self.blobs, partial(self._readers.read_blocking, patience_seconds=_SLOW_SECONDS))
        self._one_scrub_at_a_time = asyncio.Lock()
        self._one_long_read_at_a_time = asyncio.Lock()
        self._writes_paused = asyncio.Lock()
        self._log_emptied_at = float("-inf")
        self._free_bytes, self._free_checked_at = 0, float("-inf")

    async def read(self, work: Callable[[Transaction], Result], *, quick: bool = False) -> Result:
        try:
            reading = self._readers.read(work, quick)
            return await (reading if self.engine.is_local else _with_time_limit(reading, quick))
        except Exception as fault:
            self._refuse_if_outage(fault)
            raise

    async def read_at_length(self, work: Callable[[Transaction], Result]) -> Result:
        """For work that may take seconds, and must leave the other reader threads free."""
        async with self._one_long_read_at_a_time:
            return await self.read(work)

    async def write(
        self,
        work: Callable[[Transaction], Result],
        space_id: str | None,
        *,
        quick: bool = False,
        alone: bool = False,
        foresight: Foresight | None = None,
    ) -> Result:
        """Commit `work`, with the Space (or, for None, the whole store) shut to other writers."""
        try:
            if not self.engine.is_local:
                return await _with_time_limit(self._writer.submit(work, space_id, quick, alone, foresight), quick)
            if self._writes_paused.locked():
                await _with_time_limit(self._writes_paused.acquire(), quick)
                self._writes_paused.release()
            return await self._writer.submit(work, space_id, quick, alone, foresight)
        except Exception as fault:
            self._refuse_if_outage(fault)
            raise

    async def write_aside(self, work: Callable[[Transaction], Result]) -> Result:
        """On PostgreSQL, commit `work` while the other writes go on. It shuts no Space, so it takes its own lock."""
        with self.refusing_outages():
            return await _with_time_limit(self._second_writer.submit(work, _NO_SPACE, False, alone=True), quick=False)

    async def scrub(self, tables: list[str]) -> bool:
        """Remove what deleted rows have left behind. False if a long read, such as a backup, still needs some of it."""
        with self.refusing_outages():
            async with self._one_scrub_at_a_time:
                await asyncio.to_thread(self.upkeep.scrub, tables)
        return await self.empty_log()

    async def empty_log(self) -> bool:
        """Writers wait as long as for any checkpoint. False if a long read, such as a backup, holds the log."""
        if not self.engine.is_local:
            return True
        with self.refusing_outages():
            for _ in range(_TRIES_TO_EMPTY_LOG):
                if await self._try_to_empty_log():
                    return True
                await self._readers.let_finish(_LOG_PATIENCE_SECONDS / _TRIES_TO_EMPTY_LOG)
        return False

    async def _try_to_empty_log(self) -> bool:
        async with self._without_writes():
            tried_at = time.monotonic()
            if is_empty := await asyncio.to_thread(self.upkeep.try_to_empty_log):
                self._log_emptied_at = tried_at
        return is_empty

    async def scrub_files(self, blob_ids: list[str]) -> None:
        """The same for a few files' rows. An agent can cause it, so it holds the writer only for a moment at a time."""
        if not self.engine.is_local:
            return
        asked_at = time.monotonic()
        with self.refusing_outages():
            async with self._one_scrub_at_a_time:
                await asyncio.to_thread(self.upkeep.remove_from_copies, blob_ids)
                # Emptying the log once is enough for every caller that asked before it was emptied.
                while self._log_emptied_at < asked_at:
                    await asyncio.sleep(_WRITERS_TURN_SECONDS)
                    if not await self._try_to_empty_log() and time.monotonic() > asked_at + _LOG_PATIENCE_SECONDS:
                        raise OSError("A long read, such as a backup, holds the write-ahead log")

    @asynccontextmanager
    async def _without_writes(self) -> AsyncIterator[None]:
        async with self._writes_paused:
            # Writes commit in order, so after this one the writer is idle.
            await _with_time_limit(self._writer.submit(lambda _: None, None, True), quick=False)
            yield

    async def with_files(self, work: Callable[[Contents], Result]) -> Result:
        """Run file I/O, or other slow work that needs no transaction, off the loop."""
        with self.refusing_outages():
            return await asyncio.to_thread(work, self.contents)

    @contextmanager
    def refusing_outages(self) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            self._refuse_if_outage(fault)
            raise

    def _refuse_if_outage(self, fault: Exception) -> None:
        if isinstance(fault, OSError) or self.engine.is_outage(fault):
            log.warning("Storage is unavailable: %s", fault)
            reason = "The server's storage is full or out of reach."
            if self.engine.is_locked_out(fault):
                reason = "Another program has locked the server's database."
            raise WaypostError(
                Code.STORAGE_UNAVAILABLE, f"{reason} Try again later, with the same request_id."
            ) from None

    def free_bytes(self) -> int:
        """The room on the data folder's disk, as of a moment ago."""
        if time.monotonic() - self._free_checked_at > 0.1:
            self._free_bytes, self._free_checked_at = shutil.disk_usage(self.folder.path).free, time.monotonic()
        return self._free_bytes

    def has_room(self, more_bytes: int = 0) -> bool:
        needed = more_bytes + (self.settings.min_free_mb << 20)
        if self._free_bytes < needed:
            # Never refuse on an old reading: the owner may just have made room.
            self._free_checked_at = float("-inf")
        return self.free_bytes() >= needed

    async def close(self) -> None:
        """Finish the queued writes, then let go of the database."""
        patience = threading.Timer(_CLOSING_SECONDS, self.upkeep.interrupt)
        patience.start()
        try:
            await self._writer.close()
            await self._second_writer.close()
            self._readers.close()
        finally:
            patience.cancel()
            self.upkeep.interrupt()
            self.engine.close()


async def _with_time_limit(outcome: Awaitable[Result], quick: bool) -> Result:
    """Give up on a frozen database. The write may still commit later; a retry with its request_id then finds it."""
    try:
        async with asyncio.timeout(_QUICK_SECONDS if quick else _SLOW_SECONDS):
            return await outcome
    except TimeoutError:
        raise TimeoutError("The database did not answer in time") from None
