"""Carries out each retirement, and each removal of a Collection or a Space."""

from functools import partial

from waypost.core.privacy import scrubbing
from waypost.core.removing import collections, retiring, spaces, under_way
from waypost.jobs.following import follow_each
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.identity import Removal

# By how the id of what is removed begins.
_WAYS = {"act": retiring.carry_out, "col": collections.carry_out, "spc": spaces.carry_out}


async def run(store: Store) -> None:
    await follow_each(store, under_way.BEGUN, under_way.by_id, _carry_out)


async def _carry_out(store: Store, removal: Removal) -> None:
    way = _WAYS[removal.removed_id.partition("_")[0]]
    await way(store, removal)
    await store.write(partial(_end, removal=removal, has_deleted=way is not retiring.carry_out), removal.space_id)


def _end(tx: Transaction, removal: Removal, has_deleted: bool) -> None:
    if has_deleted:
        scrubbing.note(tx)
        tx.signals.add(scrubbing.LEFT_OVER)
    under_way.end(tx, removal)
