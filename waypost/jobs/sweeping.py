"""Removes uploads that expired unsealed, and what a crash left in the spool or undeleted. Ends old invitations."""

import asyncio
import time
from functools import partial

from waypost.core.files import removal, uploads
from waypost.core.invitations import invitations
from waypost.store import clock
from waypost.store.store import Store

_EVERY_SECONDS = 600
# An upload is swept this long after it expires, so that a commit that began just in time has finished.
_GRACE_SECONDS = 60


async def run(store: Store) -> None:
    while True:
        await store.with_files(lambda _: store.blobs.clear_spool())
        moment = clock.timestamp(time.time() - _GRACE_SECONDS)
        while expired := await store.read(partial(uploads.expired_before, moment=moment)):
            for blob in expired:
                await store.write(partial(uploads.mark_swept, blob=blob), blob.space_id)
        for space_id in await store.read(invitations.spaces_with_lapsed):
            await store.write(partial(invitations.end_lapsed, space_id=space_id), space_id)
        await removal.finish(store)
        await asyncio.sleep(_EVERY_SECONDS)
