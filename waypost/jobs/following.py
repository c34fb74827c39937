"""A task of its own for each row of a table, so that one slow receiver holds up no other."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from waypost.jobs.runner import keep_running
from waypost.store import clock
from waypost.store.notifier import Watch
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store

Row = TypeVar("Row")
# Look again at least this often, since the wall clock may jump, as when a laptop wakes.
_LONGEST_SLEEP_SECONDS = 30


async def follow_each(
    store: Store,
    changed: str,
    rows: Callable[[Transaction], dict[str, Row]],
    follow: Callable[[Store, Row], Awaitable[None]],
) -> None:
    """`changed` is signalled when a row is added. `follow` returns once its row has gone."""
    tasks: dict[str, asyncio.Task[None]] = {}

    with store.notifier.watch([changed]) as watch:

        def forget(key: str, _: object) -> None:
            # Wake the loop: the row may have been added again while its task was ending, and then needs a new task.
            del tasks[key]
            watch.wake()

        try:
            while True:
                for key, row in (await store.read(rows, quick=True)).items():
                    if key not in tasks:
                        tasks[key] = asyncio.create_task(keep_running(follow, store, row))
                        tasks[key].add_done_callback(partial(forget, key))
                await watch.changed(_LONGEST_SLEEP_SECONDS)
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)


async def until_due(store: Store, watch: Watch, next_due_at: Callable[[Transaction], str | None], rest: float) -> bool:
    """Sleep until something is due, and return True; or False once the row is gone.

    It reads at most once in `rest` seconds, however busy the Space is.
    """
    while due_at := await store.read(next_due_at):
        looked_at = time.monotonic()
        remaining = clock.seconds_of(due_at) - time.time()
        if remaining <= 0:
            return True
        await watch.changed(min(remaining + 0.001, _LONGEST_SLEEP_SECONDS))
        await asyncio.sleep(looked_at + rest - time.monotonic())
    return False
