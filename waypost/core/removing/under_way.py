"""The record of a removal, from which jobs/removing.py carries it out, also after a crash."""

import time
from collections.abc import Callable

from waypost.contract.errors import invalid
from waypost.contract.owner.removing import Removed
from waypost.core.identity import naming
from waypost.core.privacy import scrubbing
from waypost.core.runtime.rules import Followup
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.identity import Removal, Space

BEGUN = "removals"
# After this the call answers, and the server goes on by itself.
_PATIENCE_SECONDS = 20

# Does a little of what is left, and returns whether there was anything to do.
Step = Callable[[Transaction, Removal], bool]


def require_named(typed: str, display_name: str) -> None:
    if naming.name_key(typed) != naming.name_key(display_name):
        refusal = invalid(f"Nothing was removed: `confirm_name` must be its name, which is {display_name!r}.")
        raise refusal.because("name_not_typed", name=display_name)


def begin(tx: Transaction, space: Space, removed_id: str) -> Removal:
    tx.upsert(Removal, {"removed_id": removed_id}, space_id=space.space_id, space_number=space.number)
    tx.signals.add(BEGUN)
    return tx.one(Removal, removed_id=removed_id)


def by_id(tx: Transaction) -> dict[str, Removal]:
    return {each.removed_id: each for each in tx.find(Removal)}


async def repeat(store: Store, removal: Removal, step: Step) -> None:
    """Other writes have their turn between two steps."""
    while await store.write(lambda tx: is_left(tx, removal) and step(tx, removal), removal.space_id, alone=True):
        pass


def is_left(tx: Transaction, removal: Removal) -> bool:
    """Another server may have finished it, and a new Space may then have the same number."""
    return tx.get(Removal, removed_id=removal.removed_id) is not None


def end(tx: Transaction, removal: Removal) -> None:
    tx.delete(Removal, removed_id=removal.removed_id)
    tx.signals.update((removal.removed_id, removal.space_id))


async def has_ended(store: Store, removed_id: str) -> bool:
    """Wait for the removal to end. False if it is still under way after `_PATIENCE_SECONDS`."""
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    with store.notifier.watch([removed_id]) as watch:
        while await store.read(lambda tx: tx.get(Removal, removed_id=removed_id), quick=True):
            if time.monotonic() >= give_up_at:
                return False
            await watch.changed(give_up_at - time.monotonic())
    return True


async def until_gone(after: Followup) -> None:
    removed: Removed = after.result
    removed.is_finished = await has_ended(after.store, removed.removed_id) and await scrubbing.finish_or_leave(
        after.store
    )
