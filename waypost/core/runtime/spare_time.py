"""Doing long work on the event loop in the moments when it has nothing else to do, such as during a commit."""

import asyncio
import time

_SLICE_SECONDS = 0.0002
# A turn of the loop that is over this soon has served nobody.
_IDLE_TURN_SECONDS = 0.00005
# A loop that is never idle must not hold the work up for ever.
_MOST_TURNS_YIELDED = 8


class SpareTime:
    def __init__(self) -> None:
        self._slice_ends_at = 0.0

    async def wait(self) -> None:
        """Call it before each short step."""
        if time.perf_counter() < self._slice_ends_at:
            return
        for _ in range(_MOST_TURNS_YIELDED):
            yielded_at = time.perf_counter()
            await asyncio.sleep(0)
            if time.perf_counter() - yielded_at < _IDLE_TURN_SECONDS:
                break
        self._slice_ends_at = time.perf_counter() + _SLICE_SECONDS
