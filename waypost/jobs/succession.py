"""Finishes a backlog move that a crash or an outage left half done."""

import asyncio

from waypost.core.obligations import succession
from waypost.store.store import Store

_EVERY_SECONDS = 60


async def run(store: Store) -> None:
    while True:
        for move_id in await store.read(succession.unfinished_ids):
            await succession.carry_out(store, move_id)
        await asyncio.sleep(_EVERY_SECONDS)
