"""Getting erased or removed content off the disk, once nobody can read it any more.

The transaction that takes it out of the tables leaves a note. `finish` then deletes the files and what the database
keeps of old rows, and drops the note last, so that a crash in between is finished later.
"""

import asyncio
import logging
from functools import partial

from waypost.contract.errors import WaypostError
from waypost.core.files import removal
from waypost.core.memory import drafts
from waypost.core.privacy import columns
from waypost.core.runtime import server_values
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.blobs import small_files

log = logging.getLogger(__name__)

# Signalled when an answer has left the rest to jobs/erasing.py.
LEFT_OVER = "scrubbing left over"
NOT_YET = (
    "Nobody can read it any more, but it is not yet off the disk: a backup or another long read is under way, or the "
    "storage is slow or out of reach. The server finishes by itself."
)
_UNFINISHED = "erasure"
_PATIENCE_SECONDS = 5


def note(tx: Transaction) -> None:
    server_values.put(tx, clock.new_id(_UNFINISHED), tx.now)


def unfinished(tx: Transaction) -> list[str]:
    """The name of each note."""
    return list(server_values.starting_with(tx, f"{_UNFINISHED}_"))


async def finish(store: Store) -> bool:
    """False if a long read, such as a backup, still needs the old rows."""
    notes = await store.read(unfinished, quick=True)
    if not notes:
        return True
    await drafts.clear_dead(store)
    await removal.finish(store)
    if not await store.scrub([*columns.CONTENT, *columns.QUOTES, small_files.name]):
        return False
    await store.write(partial(_drop_notes, names=notes), None, quick=True)
    return True


async def finish_or_leave(store: Store) -> bool:
    """For a call whose change stands whatever happens here. Returns whether all is off the disk."""
    finishing = asyncio.create_task(_finish_or_signal(store))
    _running.add(finishing)
    finishing.add_done_callback(_running.discard)
    # PostgreSQL's vacuum may take much longer than a caller should wait.
    await asyncio.wait([finishing], timeout=None if store.engine.is_local else _PATIENCE_SECONDS)
    return finishing.done() and finishing.result()


# The event loop keeps only weak references to its tasks.
_running: set[asyncio.Task[bool]] = set()


async def _finish_or_signal(store: Store) -> bool:
    try:
        if await finish(store):
            return True
    except WaypostError as error:
        log.warning("Erased content is not yet off the disk: %s", error.message)
    store.notifier.signal({LEFT_OVER})
    return False


def _drop_notes(tx: Transaction, names: list[str]) -> None:
    for name in names:
        server_values.put(tx, name, None)
