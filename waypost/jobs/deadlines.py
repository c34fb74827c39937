"""Sends each deadline's notice when it falls due, and ends each lease and offer that runs out."""

import time

from waypost.core.obligations import deadlines
from waypost.core.obligations.obligations import DEADLINES_CHANGED
from waypost.core.tasks import lapsing
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store

# Look again at least this often, since the wall clock may jump, as when a laptop wakes.
_LONGEST_SLEEP_SECONDS = 30


async def run(store: Store) -> None:
    with store.notifier.watch([DEADLINES_CHANGED]) as watch:
        while True:
            due_at = await store.read(_next_due_at, quick=True)
            remaining = clock.seconds_of(due_at) - time.time() if due_at else _LONGEST_SLEEP_SECONDS
            if remaining > 0:
                await watch.changed(min(remaining + 0.001, _LONGEST_SLEEP_SECONDS))
            else:
                await store.write(_run_what_is_due, None)


def _next_due_at(tx: Transaction) -> str | None:
    return min(filter(None, (deadlines.next_due_at(tx), lapsing.next_due_at(tx))), default=None)


def _run_what_is_due(tx: Transaction) -> None:
    deadlines.send_due_notices(tx)
    lapsing.run_due_timers(tx)
