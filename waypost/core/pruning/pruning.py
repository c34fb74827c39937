"""The owner's operations on pruning, and which Spaces are due their daily one."""

from functools import partial

from sqlalchemy import bindparam, select

from waypost.contract.operations import pruning as operations
from waypost.contract.owner import pruning as wire
from waypost.contract.owner.provisioning import InSpace
from waypost.core.identity import spaces
from waypost.core.identity.callers import Admin
from waypost.core.pruning import housekeeping, running
from waypost.core.runtime import audit, background
from waypost.core.runtime.rules import Followup, reads, writes
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import pruning as tables

_row = tables.housekeeping.c
_DUE = select(_row.space_id).where(_row.daily_due_at <= bindparam("now")).order_by(_row.daily_due_at)


async def _carry_out(after: Followup) -> None:
    work = partial(running.carry_out, after.store, after.request.space_id)
    if after.request.wait or after.request.dry_run:
        await work(after.result)
    else:
        background.start(after.result.run_id, partial(work, after.result.model_copy()))


# It keeps no answer for a retry, since repeating a pruning is how one that was cut short is finished.
@writes(operations.PRUNE, recorded=False, afterwards=_carry_out)
def prune(tx: Transaction, admin: Admin, request: wire.Prune) -> wire.Pruned:
    space = spaces.get(tx, request.space_id)
    if not request.dry_run:
        details = request.model_dump(include={"space_id", "older_than_seconds", "files_only"})
        audit.record(tx, admin, operations.PRUNE.name, details)
    return running.begin(
        tx, space.space_id, request.older_than_seconds, files_only=request.files_only, dry_run=request.dry_run
    )


@reads(operations.GET_PRUNING, quick=True)
def get(tx: Transaction, _admin: Admin, request: InSpace) -> wire.Pruning:
    return housekeeping.view(tx, spaces.get(tx, request.space_id).space_id)


@writes(operations.SET_PRUNING)
def set_daily(tx: Transaction, _admin: Admin, request: wire.SetPruning) -> wire.Pruning:
    """The first pruning comes a day later, so that a slip can be taken back."""
    daily = request.daily
    housekeeping.change(
        tx,
        request.space_id,
        daily_older_than_seconds=daily and daily.older_than_seconds,
        daily_files_only=bool(daily and daily.files_only),
        daily_due_at=daily and clock.later(tx.now, wire.DAY_SECONDS),
    )
    return housekeeping.view(tx, request.space_id)


def due_space_ids(tx: Transaction) -> list[str]:
    return tx.scalars(_DUE, now=tx.now)


def begin_daily(tx: Transaction, space_id: str) -> wire.Pruned | None:
    """None if another server has begun it, or the owner has just turned it off."""
    setting = housekeeping.view(tx, space_id)
    if not (setting.daily and setting.next_run_at and setting.next_run_at <= tx.now):
        return None
    housekeeping.change(tx, space_id, daily_due_at=clock.later(tx.now, wire.DAY_SECONDS))
    daily = setting.daily
    return running.begin(tx, space_id, daily.older_than_seconds, files_only=daily.files_only, dry_run=False)
