"""Takes out the rows of a large memory publication that a crash or an outage cut short."""

import asyncio

from waypost.core.memory import drafts
from waypost.store.store import Store
from waypost.store.tables.memory import Draft

_EVERY_SECONDS = 60


async def run(store: Store) -> None:
    if store.engine.is_local:
        # There is no other server that could be writing one.
        for draft in await store.read(lambda tx: tx.find(Draft), quick=True):
            await drafts.clear(store, draft)
    while True:
        await drafts.clear_dead(store)
        await asyncio.sleep(_EVERY_SECONDS)
