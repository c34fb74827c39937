"""Work that a call starts and does not wait for. It must be safe to cut short, since a stopping server does so."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from waypost.contract.errors import WaypostError

log = logging.getLogger(__name__)

_running: dict[str, asyncio.Task[None]] = {}


def start(name: str, work: Callable[[], Awaitable[object]]) -> None:
    """Unless work of this name is under way."""
    if name not in _running:
        _running[name] = asyncio.create_task(_run(name, work))


async def _run(name: str, work: Callable[[], Awaitable[object]]) -> None:
    try:
        await work()
    except WaypostError as error:
        log.warning("%s was cut short: %s", name, error.message)
    except Exception:
        log.exception("%s failed", name)
    finally:
        del _running[name]


async def stop_all() -> None:
    tasks = list(_running.values())
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
