"""Brings the search index up with what has been written."""

from waypost.core.search import indexing
from waypost.store.store import Store
from waypost.store.tables.identity import Space


async def run(store: Store) -> None:
    # An earlier run may have left some behind in any Space.
    space_ids = [space.space_id for space in await store.read(lambda tx: tx.find(Space))]
    while True:
        for space_id in space_ids:
            await indexing.catch_up(store, space_id)
        space_ids = await store.search_backlog.take()
