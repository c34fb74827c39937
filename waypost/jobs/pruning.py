"""Prunes each Space whose owner has asked for that daily."""

import asyncio
import logging
from functools import partial

from waypost.core.pruning import pruning, running
from waypost.store.store import Store

log = logging.getLogger(__name__)
_EVERY_SECONDS = 600


async def run(store: Store) -> None:
    while True:
        for space_id in await store.read(pruning.due_space_ids, quick=True):
            if begun := await store.write(partial(pruning.begin_daily, space_id=space_id), space_id, quick=True):
                await running.carry_out(store, space_id, begun)
                figures = begun.messages, begun.files, begun.revisions
                log.info("Pruned %s: %d messages, %d files and %d revisions", space_id, *figures)
        await asyncio.sleep(_EVERY_SECONDS)
