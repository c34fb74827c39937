"""Brings the search index up with what has been written."""

from collections import Counter

from waypost.core.search.catching_up import Ready, catch_up
from waypost.store.search.index import Shelf
from waypost.store.store import Store
from waypost.store.tables.identity import Space


async def run(store: Store) -> None:
    # An earlier run may have left some behind in any Space.
    space_ids, is_busy = [space.space_id for space in await store.read(lambda tx: tx.find(Space))], False
    kept: dict[str, dict[Shelf, Ready]] = {}
    while True:
        for space_id in space_ids:
            if left := await catch_up(store, space_id, kept.pop(space_id, None), keeps_last=is_busy):
                kept[space_id] = left
                # So that its turn comes again even if nothing more is written.
                store.search_backlog.add(Counter([space_id]))
        space_ids, is_busy = await store.search_backlog.take()
