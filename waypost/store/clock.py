"""The server's time, and ids that sort by it."""

import random
import threading
import time
from datetime import UTC, datetime

_lock = threading.Lock()
_last_microsecond = 0


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def now() -> str:
    return timestamp(time.time())


def seconds_of(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def later(moment: str, seconds: float) -> str:
    # `timestamp` truncates to milliseconds. Adding half of one keeps a float's rounding error from losing a whole one.
    return timestamp(seconds_of(moment) + seconds + 0.0005)


def new_id(prefix: str) -> str:
    """Unique, and later than any made before, so that an index of ids grows at its end. It is no secret."""
    global _last_microsecond
    with _lock:
        microsecond = _last_microsecond = max(time.time_ns() // 1000, _last_microsecond + 1)
    return f"{prefix}_{microsecond:014x}{random.getrandbits(40):010x}"


def made_at(some_id: str) -> str:
    """When `new_id` made it."""
    return timestamp(int(some_id.partition("_")[2][:14], 16) / 1_000_000)


def earliest_id(prefix: str, moment: str) -> str:
    """It sorts before every id made from that moment on."""
    return f"{prefix}_{int(seconds_of(moment)) * 1_000_000:014x}"


def related_id(prefix: str, origin_id: str, suffix: str = "") -> str:
    """An id that comes out the same each time it is made from `origin_id`."""
    return f"{prefix}_{origin_id.partition('_')[2]}{suffix}"
