"""Finishes an erasure, or the removal of a matched upload, that a crash or an outage left half done."""

import asyncio
import logging

from waypost.contract.errors import WaypostError
from waypost.core.privacy import discarding, erasure
from waypost.store.store import Store

log = logging.getLogger(__name__)
_EVERY_SECONDS = 60


async def run(store: Store) -> None:
    while True:
        try:
            await erasure.finish(store)
            for name in await store.read(discarding.unfinished):
                await discarding.finish(store, name)
        except WaypostError as error:
            # Wait before trying again, because each try blocks all writes.
            log.warning("Erasures are held up for a minute: %s", error.message)
        await asyncio.sleep(_EVERY_SECONDS)
