"""How much this server has committed that the search index lacks. It lives on the event loop."""

import asyncio
from collections import Counter
from contextlib import suppress

# The index takes a few hundred documents at once far more cheaply than a few. Until then a search reads through them.
BATCH_BYTES = 512 << 10
_LONGEST_WAIT_SECONDS = 1
_WRITERS_PATIENCE_SECONDS = 2


class Backlog:
    def __init__(self) -> None:
        self._bytes: Counter[str] = Counter()
        self._has_some, self._has_a_batch, self._was_taken = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def add(self, bytes_by_space: Counter[str]) -> None:
        self._bytes.update(bytes_by_space)
        self._has_some.set()
        if any(self._bytes[space_id] >= BATCH_BYTES for space_id in bytes_by_space):
            self._has_a_batch.set()

    async def take(self) -> tuple[list[str], bool]:
        """Wait until it is time to index. Returns the Spaces that need it, and whether one has a whole batch."""
        await self._has_some.wait()
        await _wait_at_most(self._has_a_batch, _LONGEST_WAIT_SECONDS)
        taken = list(self._bytes), self._has_a_batch.is_set()
        self._bytes.clear()
        self._has_some.clear()
        self._has_a_batch.clear()
        self._was_taken.set()
        self._was_taken = asyncio.Event()
        return taken

    async def wait_if_long(self, space_id: str) -> None:
        """A writer calls this, so that writes can't outrun the indexing and leave searches ever more to read."""
        if self._bytes[space_id] >= 2 * BATCH_BYTES:
            await _wait_at_most(self._was_taken, _WRITERS_PATIENCE_SECONDS)


async def _wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
