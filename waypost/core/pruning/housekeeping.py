"""A Space's row of `housekeeping`: its daily setting, its latest pruning, and the latest measure of its room."""

from typing import Any

from waypost.contract.owner import pruning as wire
from waypost.core.identity import spaces
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.pruning import Housekeeping

# A pruning that has not said for so long how far it is has lost its server.
_SILENT_SECONDS = 30


def of(tx: Transaction, space_id: str) -> Housekeeping:
    return tx.get(Housekeeping, space_id=space_id) or Housekeeping(space_id=space_id)


def change(tx: Transaction, space_id: str, **values: Any) -> None:
    # The Space may have been removed while long work went on.
    spaces.get(tx, space_id)
    tx.upsert(Housekeeping, {"space_id": space_id}, **values)
    tx.signals.add(space_id)


def note_progress(tx: Transaction, space_id: str, run: wire.Pruned) -> None:
    """Unless a later pruning has begun meanwhile."""
    latest = view(tx, space_id).last_run
    if latest and latest.run_id == run.run_id:
        change(tx, space_id, last_run=run.model_dump_json())


def view(tx: Transaction, space_id: str) -> wire.Pruning:
    row = of(tx, space_id)
    run = wire.Pruned.model_validate_json(row.last_run) if row.last_run else None
    age = row.daily_older_than_seconds
    return wire.Pruning(
        daily=wire.Daily(older_than_seconds=age, files_only=row.daily_files_only) if age else None,
        next_run_at=row.daily_due_at,
        last_run=run,
        is_running=bool(run and _is_running(tx, run)),
    )


def _is_running(tx: Transaction, run: wire.Pruned) -> bool:
    # SQLite has one server at a time, so what an earlier one began has ended.
    is_orphaned = tx.engine.is_local and run.updated_at < tx.engine.opened_at
    return not (run.finished_at or is_orphaned) and tx.now < clock.later(run.updated_at, _SILENT_SECONDS)
