"""A limit on wrong guesses at a secret, for each address that they come from or name that they try."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from waypost.contract.errors import Code, WaypostError


class FailureLimit:
    def __init__(self, failures: str, a_minute: int = 10, counted: str = "from this address") -> None:
        self._failures, self._a_minute = f"{failures} {counted}", a_minute
        self._tries: dict[str, list[float]] = {}

    @contextmanager
    def trying(self, address: str) -> Iterator[None]:
        """A try counts as failed until it succeeds, so that many at once can't slip under the limit."""
        now = time.monotonic()
        recent = {each: [at for at in tries if at > now - 60] for each, tries in self._tries.items()}
        self._tries = {each: tries for each, tries in recent.items() if tries}
        tries = self._tries.setdefault(address, [])
        if len(tries) >= self._a_minute:
            raise WaypostError(
                Code.RATE_LIMITED,
                f"Too many {self._failures}. Wait a minute, then try again.",
                retry_after_ms=math.ceil((tries[0] + 60 - now) * 1000),
            )
        tries.append(now)
        yield
        self._tries[address] = [at for at in self._tries.get(address, []) if at != now]
