"""Waiting for a draft, giving one up, and taking its rows out again. `drafting.py` writes them.

A Collection has at most one draft, and takes no other publication while it has. Anybody may abandon a draft at any
time: its writer notices at its next step, and starts over.
"""

import asyncio
import logging
from functools import partial

from sqlalchemy import bindparam, delete, exists, func, select, update

from waypost.contract.errors import WaypostError
from waypost.core.files import removal
from waypost.core.privacy import columns
from waypost.core.runtime import server_values
from waypost.core.runtime.staging import awaited
from waypost.core.search import file_entries
from waypost.store import clock
from waypost.store.sql import walking
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.memory import Draft, drafts, item_versions

log = logging.getLogger(__name__)

# The most items that one transaction writes, or takes out.
STEP_ITEMS = 500
# A draft that has taken no step for so long has lost its server.
_SILENT_SECONDS = 10
_POLL_SECONDS = 0.05
_LAST_ERASURE = "last_erased_in_"

_version, _replaced = item_versions.c, item_versions.alias("replaced").c
_in_collection = _version.collection_id == bindparam("in_collection_id")
_replaced_bytes = select(func.octet_length(_replaced.metadata_json)).where(
    _replaced.collection_id == _version.collection_id,
    _replaced.item_id == _version.item_id,
    _replaced.until_revision == _version.from_revision,
)
_DRAFTED = (
    select(
        _version.item_id,
        _version.blob_id,
        (func.octet_length(_version.metadata_json) + func.coalesce(_replaced_bytes.scalar_subquery(), 0)).label("size"),
    )
    .where(_in_collection, _version.from_revision == bindparam("revision"))
    .order_by(_version.item_id)
    .limit(STEP_ITEMS)
)
_of_item = _in_collection, _version.item_id == bindparam("of_item_id")
_REMOVE = delete(item_versions).where(*_of_item, _version.from_revision == bindparam("revision"))
_REINSTATE = (
    update(item_versions).where(*_of_item, _version.until_revision == bindparam("revision")).values(until_revision=None)
)
_ABANDON_REFERRING = (
    update(drafts)
    .where(
        exists().where(
            _version.blob_id == bindparam("blob_id"),
            _version.collection_id == drafts.c.collection_id,
            _version.from_revision == drafts.c.revision,
        )
    )
    .values(abandoned=True)
)


def of(tx: Transaction, collection_id: str) -> Draft | None:
    return tx.get(Draft, collection_id=collection_id)


def require_none(tx: Transaction, collection_id: str) -> None:
    """It may stage a wait, so call it before writing anything."""
    if draft := of(tx, collection_id):
        awaited(tx, ("draft", draft.draft_id), partial(until_none, collection_id=collection_id))


async def until_none(store: Store, collection_id: str) -> None:
    while draft := await store.read(partial(of, collection_id=collection_id), quick=True):
        if is_dead(draft):
            await clear(store, draft)
        else:
            await asyncio.sleep(_POLL_SECONDS)


def is_dead(draft: Draft) -> bool:
    return draft.abandoned or clock.later(draft.touched_at, _SILENT_SECONDS) < clock.now()


def last_erasure(tx: Transaction, space_id: str) -> str | None:
    return server_values.get(tx, _LAST_ERASURE + space_id)


def forget_erasures(tx: Transaction, space_id: str) -> None:
    server_values.put(tx, _LAST_ERASURE + space_id, None)


def note_erasure(tx: Transaction, space_id: str) -> None:
    """What was planned or drafted before an erasure may repeat what it erased."""
    server_values.put(tx, _LAST_ERASURE + space_id, clock.new_id("ers"))
    tx.update(Draft, {"space_id": space_id}, abandoned=True)


def abandon_referring_to(tx: Transaction, blob_id: str) -> None:
    tx.run(_ABANDON_REFERRING, blob_id=blob_id)


async def clear_dead(store: Store) -> None:
    for draft in filter(is_dead, await store.read(lambda tx: tx.find(Draft), quick=True)):
        await clear(store, draft)


async def clear(store: Store, draft: Draft) -> None:
    """Undo it, unless it has been published."""
    while await store.write(partial(_undo_step, draft=draft), draft.space_id):
        await removal.finish(store)


async def clear_or_leave(store: Store, draft: Draft) -> None:
    """The write has its outcome whatever happens here, and jobs/drafts.py tries again."""
    try:
        await clear(store, draft)
    except WaypostError as error:
        log.warning("The rows of an unpublished memory revision are not yet removed: %s", error.code)


def _undo_step(tx: Transaction, draft: Draft) -> bool:
    """Returns False once the draft is gone."""
    key = {"collection_id": draft.collection_id, "draft_id": draft.draft_id}
    if not tx.update(Draft, key, abandoned=True):
        return False
    place = {"in_collection_id": draft.collection_id, "revision": draft.revision}
    rows = walking.first_helping(tx.rows(_DRAFTED, **place), lambda row: row.size)
    if not rows:
        tx.delete(Draft, **key)
        return False
    file_entries.remove_drafted(tx, draft.collection_id, draft.revision, rows)
    for statement in (_REMOVE, _REINSTATE):
        tx.run_many(statement, [place | {"of_item_id": row.item_id} for row in rows])
    blob_ids = [row.blob_id for row in rows if row.blob_id.startswith(draft.file_prefix)]
    # The rows stay, so that a retry stores its bytes under other ids; see files/strays.py.
    removal.remove(tx, blob_ids, state="expired", sha256="", **columns.blanks("blobs"))
    return True
