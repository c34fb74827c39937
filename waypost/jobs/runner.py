"""Starts every job, and starts it again after a fault."""

import asyncio
import importlib
import logging
import pkgutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from waypost import jobs
from waypost.contract.errors import WaypostError
from waypost.core.runtime import background
from waypost.store.store import Store

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 2


@asynccontextmanager
async def running(store: Store) -> AsyncIterator[None]:
    modules = [importlib.import_module(f"{jobs.__name__}.{info.name}") for info in pkgutil.iter_modules(jobs.__path__)]
    tasks = [asyncio.create_task(keep_running(module.run, store)) for module in modules if hasattr(module, "run")]
    tasks.append(asyncio.create_task(store.engine.relay_signals(store.notifier)))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await background.stop_all()


async def keep_running(job: Callable[..., Awaitable[None]], *arguments: Any) -> None:
    while True:
        try:
            return await job(*arguments)
        except WaypostError as error:
            log.warning("%s is held up: %s", job.__module__, error.message)
        except Exception:
            log.exception("%s failed", job.__module__)
        await asyncio.sleep(_PAUSE_SECONDS)
