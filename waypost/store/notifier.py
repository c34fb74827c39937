"""Wakes whoever waits on what a commit changed, and nobody else. It lives on the event loop."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


class Watch:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._woken: asyncio.Future[None] = self._loop.create_future()

    def wake(self) -> None:
        if not self._woken.done():
            self._woken.set_result(None)

    async def changed(self, seconds: float) -> None:
        """Wait for a signal, or until the time is up. A signal that came since the last wait ends this one at once."""
        timer = self._loop.call_later(seconds, self.wake)
        try:
            await self._woken
        finally:
            timer.cancel()
            self._woken = self._loop.create_future()


class Notifier:
    def __init__(self) -> None:
        self._watches: dict[str, set[Watch]] = {}
        self._subscribers: list[Callable[[set[str]], None]] = []

    @contextmanager
    def watch(self, ids: Iterable[str]) -> Iterator[Watch]:
        """Begin before reading, so that a commit between the read and the wait is not missed."""
        watch, watched = Watch(), set(ids)
        for key in watched:
            self._watches.setdefault(key, set()).add(watch)
        try:
            yield watch
        finally:
            for key in watched:
                self._watches[key].discard(watch)
                if not self._watches[key]:
                    del self._watches[key]

    def subscribe(self, callback: Callable[[set[str]], None]) -> None:
        """Hear of every commit's signals."""
        self._subscribers.append(callback)

    def signal(self, ids: set[str]) -> None:
        for key in ids:
            for watch in self._watches.get(key, ()):
                watch.wake()
        for callback in self._subscribers:
            try:
                callback(ids)
            except Exception:
                log.exception("A subscriber to changes failed")

    def wake_all(self) -> None:
        for watches in self._watches.values():
            for watch in watches:
                watch.wake()
