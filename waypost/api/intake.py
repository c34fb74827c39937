"""Large requests take turns, so that many clients can't exhaust the memory. One that waits is not yet read."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from waypost.api.envelope import SMALL_BYTES, Headers, content_length
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError

_TURNS = 16
_PATIENCE_SECONDS = 10
_AT_ONCE = nullcontext()


class Intake:
    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_TURNS)

    def turn(self, headers: Headers) -> AbstractAsyncContextManager[None]:
        """One over the limit needs none: it is refused unread."""
        is_large = SMALL_BYTES < (content_length(headers) or 0) <= limits.MAX_JSON_BYTES
        return self._wait_for_turn() if is_large else _AT_ONCE

    @asynccontextmanager
    async def _wait_for_turn(self) -> AsyncIterator[None]:
        try:
            await asyncio.wait_for(self._turns.acquire(), _PATIENCE_SECONDS)
        except TimeoutError:
            raise WaypostError(Code.STORAGE_UNAVAILABLE, "The server is busy with large requests. Try again.") from None
        try:
            yield
        finally:
            self._turns.release()
