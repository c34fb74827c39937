"""Calls that overlap, and days that pass."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.forking import LATE_CLOCK
from tests.support.process import wait_until
from tests.support.wire import bearer, http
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


def parked_waits(server, space_id):
    """How many of a Space's calls have found nothing and gone to sleep, by the server's own count."""
    headers = bearer(server.secret) | {"connection": "close"}
    metrics = http.get(f"{server.url}/metrics", headers=headers).raise_for_status().text
    return float(re.search(rf'^waypost_waits_parked{{space_id="{space_id}"}} (.+)$', metrics, re.MULTILINE)[1])


@contextmanager
def parked(call, *, owner=None, **fields):
    """A wait that is asleep in the server. The function given returns its answer, well before it would time out.

    `call` is a method of one of the cast, such as `bob.mail`. With any other function, give its Space's `owner`.
    """
    owner = owner or call.__self__.owner
    before = parked_waits(owner.server, owner.space_id)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(call, wait_seconds=50, **fields)
        wait_until(lambda: waiting.done() or parked_waits(owner.server, owner.space_id) > before)
        assert not waiting.done(), f"the call did not wait: {waiting.result()}"
        yield lambda: waiting.result(40)


def clock_ahead(seconds):
    """Settings for `server.restart`."""
    return {"PYTHONPATH": LATE_CLOCK, "CLOCK_AHEAD_SECONDS": seconds}
