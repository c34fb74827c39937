"""An open store: its database, its files, and the ways to read and write them."""

import asyncio
import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy.exc import DBAPIError

from waypost.contract.errors import Code, WaypostError
from waypost.data_folder import DataFolder
from waypost.settings import Settings, SetupError
from waypost.store import migrations
from waypost.store.blob_store import BlobStore, FileBlobStore
from waypost.store.engine import Engine
from waypost.store.notifier import Notifier
from waypost.store.readers import Readers
from waypost.store.sqlite import SqliteEngine
from waypost.store.transaction import Transaction
from waypost.store.writer import Writer

log = logging.getLogger(__name__)
Result = TypeVar("Result")


def no_room() -> WaypostError:
    return WaypostError(
        Code.STORAGE_UNAVAILABLE,
        "The server's disk is nearly full, so nothing was stored. Try again once its owner has made room.",
    )


class Store:
    """`quick` marks work that touches a bounded number of indexed rows."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = DataFolder(settings.data)
        try:
            settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.engine: Engine = SqliteEngine(self.folder)
            self.blobs: BlobStore = FileBlobStore(self.folder.blobs, self.folder.spool)
            migrations.upgrade(self.engine)
        except OSError as fault:
            raise SetupError(f"Can't write to the data folder {settings.data}: {fault.strerror}.") from None
        except DBAPIError as fault:
            raise SetupError(f"Can't open the database: {fault.orig}.") from None
        self.notifier = Notifier()
        self._writer = Writer(self.engine, settings, self.notifier)
        self._readers = Readers(self.engine, settings)
        self._free_bytes, self._free_checked_at = 0, float("-inf")

    async def read(self, work: Callable[[Transaction], Result], *, quick: bool = False) -> Result:
        try:
            return await self._readers.read(work, quick)
        except Exception as fault:
            self._refuse_if_outage(fault)
            raise

    async def write(
        self, work: Callable[[Transaction], Result], space_id: str | None, *, quick: bool = False
    ) -> Result:
        """Commit `work`, with the Space (or, for None, the whole store) shut to other writers."""
        try:
            return await self._writer.submit(work, space_id, quick)
        except Exception as fault:
            self._refuse_if_outage(fault)
            raise

    async def with_files(self, work: Callable[[BlobStore], Result]) -> Result:
        """Run file I/O, or other slow work that needs no transaction, off the loop."""
        with self.refusing_outages():
            return await asyncio.to_thread(work, self.blobs)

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
            raise WaypostError(
                Code.STORAGE_UNAVAILABLE,
                "The server's storage is full or out of reach. Try again later, with the same request_id.",
            ) from None

    def free_bytes(self) -> int:
        """The room on the data folder's disk, as of a moment ago."""
        if time.monotonic() - self._free_checked_at > 0.1:
            self._free_bytes, self._free_checked_at = shutil.disk_usage(self.folder.path).free, time.monotonic()
        return self._free_bytes

    def has_room(self, more_bytes: int = 0) -> bool:
        return self.free_bytes() - more_bytes >= self.settings.min_free_mb << 20

    async def close(self) -> None:
        """Finish the queued writes, then let go of the database."""
        await self._writer.close()
        self._readers.close()
        self.engine.close()
