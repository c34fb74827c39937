"""A semaphore whose holders may weigh more than one, served in the order that they came."""

import asyncio
from collections import deque


class Lane:
    def __init__(self, size: int) -> None:
        self._free = size
        self._queue: deque[tuple[int, asyncio.Future[None]]] = deque()

    def enter_now(self, weight: int) -> bool:
        if self._queue or weight > self._free:
            return False
        self._free -= weight
        return True

    async def enter_later(self, weight: int) -> None:
        """For one whom `enter_now` has just turned away."""
        turn = asyncio.get_running_loop().create_future()
        self._queue.append((weight, turn))
        try:
            await turn
        except asyncio.CancelledError:
            # Its turn may have come in the same instant. If not, those behind it may fit now.
            self.leave(0 if turn.cancelled() else weight)
            raise

    def leave(self, weight: int) -> None:
        self._free += weight
        while self._queue:
            wanted, turn = self._queue[0]
            if not turn.cancelled():
                if wanted > self._free:
                    return
                self._free -= wanted
                turn.set_result(None)
            self._queue.popleft()
