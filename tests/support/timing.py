"""Calls that overlap, and days that pass."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from waypost.contract.errors import WaypostError


def at_once(*calls):
    """Each call's answer or refusal, all begun at the same instant."""
    start = threading.Barrier(len(calls))

    def outcome(call):
        start.wait()
        try:
            return call()
        except WaypostError as refusal:
            return refusal

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(outcome, calls))


@contextmanager
def parked(call, **fields):
    """A wait that has not been answered yet. The function given returns its answer, well before it would time out."""
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(call, wait_seconds=50, **fields)
        assert not wait([waiting], 0.1).done
        yield lambda: waiting.result(40)


def clock_ahead(seconds):
    """Settings for `server.restart`."""
    return {"PYTHONPATH": Path(__file__).with_name("late_clock"), "CLOCK_AHEAD_SECONDS": seconds}
