"""Finishes an erasure, or the removal of a matched upload, that a crash, an outage or a backup left half done."""

import asyncio
import logging

from waypost.contract.errors import WaypostError
from waypost.core.privacy import discarding, erasing, scrubbing
from waypost.store.store import Store

log = logging.getLogger(__name__)
_EVERY_SECONDS = 60
# A try that meets a backup holds no writer up, so it can come often.
_WHILE_HELD_SECONDS = 0.25


async def run(store: Store) -> None:
    with store.notifier.watch([scrubbing.LEFT_OVER]) as watch:
        while True:
            try:
                await _finish_all(store)
            except WaypostError as error:
                log.warning("Erasures are held up for a minute: %s", error.message)
            await watch.changed(_EVERY_SECONDS)


async def _finish_all(store: Store) -> None:
    for rest in await store.read(erasing.waiting, quick=True):
        await erasing.carry_out(store, rest)
    while not await scrubbing.finish(store):
        await asyncio.sleep(_WHILE_HELD_SECONDS)
    for name in await store.read(discarding.unfinished):
        await discarding.finish(store, name)
