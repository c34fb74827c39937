"""Keeps open tabs up to date, within a fixed share of the server's time."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

import reflex as rx
from reflex.config import get_config

from waypost.reflex_internals import Tabs
from waypost.state.frame import Frame
from waypost.state.guard import current_service

# Refreshing tabs may use this share of the time. A little unused time is saved up, so that a quiet server refreshes at
# once.
_SHARE = 0.02
_SAVED_SECONDS_AT_MOST = 0.2
_DEBOUNCE_SECONDS = 0.03
_PAUSE_SECONDS_AT_MOST = 5
# Above this rate nobody could follow the changes, so refreshes wait for a lull, up to _RUSH_SECONDS_AT_MOST.
_RUSH_COMMITS_A_SECOND = 20
_RUSH_SECONDS_AT_MOST = 10
_LULL_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Budget:
    def __init__(self, now: float) -> None:
        self._saved = _SAVED_SECONDS_AT_MOST
        self._updated_at = now

    def spend(self, cost: float, now: float) -> float:
        """Take `cost` seconds of work, and answer how long to pause before the next."""
        earned = (now - self._updated_at) * _SHARE
        self._saved = max(min(self._saved + earned, _SAVED_SECONDS_AT_MOST) - cost, -_PAUSE_SECONDS_AT_MOST * _SHARE)
        self._updated_at = now
        return max(-self._saved / _SHARE, 0)


class Changes:
    """The Spaces that have changed since they were last taken."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._has_any = asyncio.Event()
        self._commit_times: deque[float] = deque(maxlen=int(_RUSH_COMMITS_A_SECOND * _LULL_SECONDS))

    def note(self, ids: Iterable[str]) -> None:
        self._ids.update(ids)
        self._has_any.set()
        self._commit_times.append(time.monotonic())

    def _is_rush(self) -> bool:
        times = self._commit_times
        return len(times) == times.maxlen and time.monotonic() - times[0] < _LULL_SECONDS

    async def take(self, timeout: float) -> set[str]:
        """Wait for a change, and then for those that follow it. After `timeout` there may be none."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_any.wait(), timeout)
        await asyncio.sleep(_DEBOUNCE_SECONDS)
        patience = time.monotonic() + _RUSH_SECONDS_AT_MOST
        while self._is_rush() and time.monotonic() < patience:
            await asyncio.sleep(_LULL_SECONDS)
        taken, self._ids = self._ids, set()
        self._has_any.clear()
        return taken


async def push_updates(app: rx.App) -> None:
    changes, budget = Changes(), Budget(time.monotonic())
    current_service().subscribe(changes.note)
    # Reflex forgets a tab that nothing has touched for this long, and a forgotten tab would get no more mail.
    idle_seconds = get_config().redis_token_expiration
    while True:
        space_ids = await changes.take(idle_seconds / 4)
        # This is the whole process's CPU time. Other work during the refresh is charged too, so a busy server refreshes
        # less.
        started = time.process_time()
        for token in Tabs(app).open_keys():
            await _push(app, token, space_ids)
        await asyncio.sleep(budget.spend(time.process_time() - started, time.monotonic()))


async def _push(app: rx.App, token: str, space_ids: set[str]) -> None:
    try:
        async with app.modify_state(rx.BaseStateToken(ident=token, cls=Frame)) as root:
            frame = await root.get_state(Frame)
            # Every read checks the sign-in again, so a tab whose sign-in has ended gets nothing.
            if frame.space_id in space_ids:
                await frame._refresh_views()
    except Exception:
        logger.exception("A dashboard tab could not be refreshed")
