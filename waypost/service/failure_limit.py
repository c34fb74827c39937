"""A limit on wrong guesses at a secret, for each address that they come from."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from waypost.contract.errors import Code, WaypostError

_FAILURES_A_MINUTE = 10


class FailureLimit:
    def __init__(self, failures: str) -> None:
        self._failures = failures
        self._tries: dict[str, list[float]] = {}

    @contextmanager
    def trying(self, address: str) -> Iterator[None]:
        """A try counts as failed until it succeeds, so that many at once can't slip under the limit."""
        now = time.monotonic()
        recent = {each: [at for at in tries if at > now - 60] for each, tries in self._tries.items()}
        self._tries = {each: tries for each, tries in recent.items() if tries}
        tries = self._tries.setdefault(address, [])
        if len(tries) >= _FAILURES_A_MINUTE:
            raise WaypostError(
                Code.RATE_LIMITED,
                f"Too many {self._failures} from this address. Wait a minute, then try again.",
                retry_after_ms=math.ceil((tries[0] + 60 - now) * 1000),
            )
        tries.append(now)
        yield
        self._tries[address] = [at for at in self._tries.get(address, []) if at != now]
