"""How much each Actor may still write. It is counted in memory, so a write costs no statement more."""

import math
import time
from contextlib import suppress
from functools import partial

from waypost.contract.errors import Code, WaypostError
from waypost.core.identity import write_limit
from waypost.core.identity.callers import Principal
from waypost.store.store import Store

_HOUR = 3600


class WriteBudgets:
    """A budget holds an hour's bytes, and refills evenly. The server's admin has none."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._limit = store.settings.write_limit_mb_per_hour << 20
        # By Actor: when its budget will be full again, and when to see next whether its owner needs telling.
        self._full_at: dict[str, float] = {}
        self._tell_at: dict[str, float] = {}

    def refusal(self, writer: Principal, size: int) -> WaypostError | None:
        """A write larger than the whole budget passes when the budget is full, and is paid off afterwards."""
        if writer.role == "admin" or not self._limit:
            return None
        until_full = self._full_at.get(writer.actor_id, 0) - time.monotonic()
        wait = until_full - _HOUR * max(1 - size / self._limit, 0)
        if wait <= 0:
            return None
        return WaypostError(
            Code.RATE_LIMITED,
            f"This would take you past the limit of {self._limit >> 20:,} MiB written in an hour, so nothing was "
            f"stored. Try again in {math.ceil(wait)} s.",
            retry_after_ms=math.ceil(wait * 1000),
        )

    def spend(self, writer: Principal, size: int) -> None:
        """A negative size gives back what was spent ahead and not used."""
        if self._limit and writer.role != "admin":
            full_at = max(self._full_at.get(writer.actor_id, 0), time.monotonic())
            self._full_at[writer.actor_id] = full_at + _HOUR * size / self._limit

    async def tell_owner(self, writer: Principal) -> None:
        if time.monotonic() >= self._tell_at.get(writer.actor_id, 0):
            # The refusal stands even if the notice can't be stored.
            with suppress(WaypostError):
                await self._store.write(partial(write_limit.tell_owner, writer), writer.space_id)
                self._tell_at[writer.actor_id] = time.monotonic() + _HOUR
