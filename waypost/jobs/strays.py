"""Removes the bytes that a write stored and, cut short by a crash or an outage, never made into a file."""

import asyncio
from functools import partial

from waypost.core.files import removal, strays
from waypost.store.store import Store

# It lists every file. A crash is followed by a start, which is when it first runs.
_EVERY_SECONDS = 6 * 3600


async def run(store: Store) -> None:
    while True:
        stored_ids = store.blobs.ids()
        while batch := await store.with_files(lambda _, ids=stored_ids: strays.next_batch(ids)):
            if any((await store.read(partial(strays.among, stored_ids=batch))).values()):
                doomed = await store.write(partial(strays.condemn, stored_ids=batch), None)
                await removal.delete_stored(store, doomed)
        await asyncio.sleep(_EVERY_SECONDS)
