"""Taking what has been written into the search index, with as little delay to other writes as can be.

On SQLite every write waits while a batch goes into the index, so the event loop has nothing to do. That is the time to
prepare the next batch. While writes keep coming, the last prepared batch is therefore kept until there is another.
"""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from waypost.core.runtime.spare_time import SpareTime
from waypost.core.search import common_words, documents, indexing
from waypost.core.search.indexing import Batch, Prepared
from waypost.store.search.index import SHELVES, Common, Row, Shelf
from waypost.store.sql import walking
from waypost.store.store import Store
from waypost.store.tables.identity import Space

_STEP_DOCUMENTS, _STEP_BYTES = 32, 64 << 10


class Ready(NamedTuple):
    batch: Batch
    prepared: Prepared


async def catch_up(
    store: Store, space_id: str, kept: Mapping[Shelf, Ready] | None = None, *, keeps_last: bool = False
) -> dict[Shelf, Ready]:
    """With `keeps_last`, it returns the batches that it has not written. Give them to the next call as `kept`."""
    space = await store.read(lambda tx: tx.get(Space, space_id=space_id), quick=True)
    if space is None:
        # It has been removed.
        return {}
    left: dict[Shelf, Ready] = {}
    for shelf in SHELVES:
        if not store.engine.is_local:
            # PostgreSQL takes several writers at once, so sends need not wait for the index.
            while not await store.write_aside(partial(indexing.write_next, shelf=shelf, space_number=space.number)):
                pass
        elif last := await _take_in(store, space, shelf, kept.get(shelf) if kept else None, keeps_last):
            left[shelf] = last
    return left


async def _take_in(store: Store, space: Space, shelf: Shelf, ready: Ready | None, keeps_last: bool) -> Ready | None:
    while True:
        listing = partial(indexing.next_batch, shelf=shelf, space_number=space.number, after=ready and ready.batch)
        batch = await store.read(listing, quick=True)
        has_caught_up, ready = await asyncio.gather(_write(store, space, ready), _prepare(store, batch, ready))
        if ready and ready.batch.is_last:
            if keeps_last:
                return ready
            has_caught_up, ready = await _write(store, space, ready), None
        if has_caught_up and not ready:
            return None


async def _write(store: Store, space: Space, ready: Ready | None) -> bool:
    """Returns whether the index has caught up."""
    return ready is None or await store.write(lambda tx: indexing.write(tx, *ready), space.space_id, alone=True)


async def _prepare(store: Store, batch: Batch | None, earlier: Ready | None) -> Ready | None:
    """Outside the writer's turn, and mostly on the event loop, in the moments when no call needs it.

    A thread would fight the loop for the interpreter lock at each row, which costs sends more than the work itself.
    """
    if batch is None:
        return None
    common = await _common_words(store, batch, earlier)
    rows: list[Row] = []
    spare_time = SpareTime()
    for keys in walking.chunks(list(batch.sizes), _STEP_DOCUMENTS):
        await spare_time.wait()
        if sum(map(batch.sizes.__getitem__, keys)) > _STEP_BYTES:
            rows += (await store.read(partial(indexing.prepare, shelf=batch.shelf, keys=keys, common=common))).rows
            continue
        for document in await store.read(partial(documents.made, shelf=batch.shelf, helping=keys), quick=True):
            await spare_time.wait()
            rows.append(store.engine.search.row(document, common))
    return Ready(batch, Prepared(common, rows))


async def _common_words(store: Store, batch: Batch, earlier: Ready | None) -> Common:
    """All the batches of a stretch must have the same, and the earlier one's may not be stored yet."""
    key = min(batch.sizes)
    if earlier and common_words.stretch_of(min(earlier.batch.sizes)) == common_words.stretch_of(key):
        return earlier.prepared.common
    return await store.read(partial(common_words.for_key, shelf=batch.shelf, key=key))
