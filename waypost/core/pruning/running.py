"""One pruning, from its first step to its last. Each step leaves a sound store, so it may be cut short at any."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

from waypost.contract.owner.pruning import Pruned, Stage
from waypost.core.feed import positions
from waypost.core.files import removal
from waypost.core.identity import spaces
from waypost.core.pruning import compacting, housekeeping, old_files, old_mail, old_memory, old_records
from waypost.core.pruning.sweep import PositionSet, Step, Stepped, Sweep
from waypost.store import clock
from waypost.store.search.index import SHELVES
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store

# How long a step may keep other writers waiting. What a row costs varies a hundredfold, so the steps' size adapts.
_STEP_SECONDS = 0.025
_FIRST_SIZE, _LARGEST_SIZE = 4, 256
_PROGRESS_EVERY_SECONDS = 0.5
_LARGEST_TABLES = ["messages", "obligations", "submissions", "receipts", "feed_events", "blobs", "small_files"]


def begin(tx: Transaction, space_id: str, older_than_seconds: int, *, files_only: bool, dry_run: bool) -> Pruned:
    # Times are kept to the millisecond, and what is exactly as old as asked counts.
    before = clock.later(tx.now, 0.001 - older_than_seconds)
    run = Pruned(run_id=clock.new_id("run"), dry_run=dry_run, files_only=files_only, before=before, updated_at=tx.now)
    if not dry_run:
        housekeeping.change(tx, space_id, last_run=run.model_dump_json())
    return run


async def carry_out(store: Store, space_id: str, run: Pruned) -> None:
    """It fills in `run` as it goes."""
    space = await store.read(partial(spaces.get, space_id=space_id), quick=True)
    needed, taken = PositionSet(space.number), PositionSet(space.number)
    sweep = Sweep(space, run.before, run.dry_run, run.files_only, needed, positions.start(space.number), taken)
    stages = _Stages(store, sweep, run, await store.read(compacting.extent))
    await stages.take("looking", old_mail.look, writes=False)
    await stages.take("mail", old_mail.step, writes=sweep.deletes_mail)
    for collection_id in [] if run.files_only else await store.read(partial(old_memory.ids_in, space_id=space_id)):
        await stages.take("memory", partial(old_memory.revisions_step, collection_id))
        if not run.dry_run:
            await stages.take("memory", partial(old_memory.versions_step, collection_id))
    for state in old_files.STATES:
        await stages.take("files", partial(old_files.step, state), after_each=removal.finish)
    run.file_bytes, run.held_by = old_files.freed_bytes(sweep), sweep.held_by
    for step in () if run.files_only else old_records.STEPS:
        await stages.take("records", step)
    if not run.dry_run:
        await _give_room_back(store, stages)
    run.stage, run.percent, run.finished_at = "room", 100, clock.now()
    await stages.report()


async def _give_room_back(store: Store, stages: "_Stages") -> None:
    extent = await store.read(compacting.extent)
    if extent.is_index_due(stages.extent_at_first):
        for shelf in SHELVES:
            await stages.take("room", partial(compacting.index_step, shelf))
        await store.write(partial(compacting.note_rewritten, traces_id=extent.traces_id), None, quick=True)
    await stages.take("room", compacting.file_step)
    # SQLite's file shrinks as its log is emptied. PostgreSQL reuses the room once its tables are vacuumed.
    await (store.empty_log() if store.engine.is_local else store.scrub(_LARGEST_TABLES))


class _Stages:
    def __init__(self, store: Store, sweep: Sweep, run: Pruned, extent: compacting.Extent) -> None:
        self._store, self._sweep, self._run = store, sweep, run
        self.extent_at_first = extent
        self._reported_at = time.monotonic()

    async def take(
        self,
        stage: Stage,
        step: Step,
        *,
        writes: bool = True,
        after_each: Callable[[Store], Awaitable[None]] | None = None,
    ) -> None:
        store, writes = self._store, writes and not self._run.dry_run
        place, size = None, _FIRST_SIZE if writes else _LARGEST_SIZE
        while True:
            work = partial(self._timed, step, place, size, self._is_in_bulk(stage))
            done, seconds = await (store.write(work, self._space_id, alone=True) if writes else store.read(work))
            self._count(stage, done.counts, done.share)
            if seconds is not None:
                size = max(min(int(size * _STEP_SECONDS / seconds), 2 * size, _LARGEST_SIZE), 1)
                if after_each:
                    await after_each(store)
            if time.monotonic() - self._reported_at > _PROGRESS_EVERY_SECONDS:
                await self.report()
            if (place := done.place) is None:
                return

    @property
    def _space_id(self) -> str:
        return self._sweep.space.space_id

    def _is_in_bulk(self, stage: Stage) -> bool:
        removed = self._run.messages + self._run.revisions + self._run.files
        # Only SQLite's index is slow to remove from.
        is_slow = self._store.engine.is_local and stage in ("mail", "memory", "files")
        return is_slow and removed > self.extent_at_first.most_removed_singly

    def _timed(
        self, step: Step, place: Any, size: int, is_in_bulk: bool, tx: Transaction
    ) -> tuple[Stepped, float | None]:
        """A step's result and duration. One that wrote nothing gets None, since it doesn't show what deleting costs."""
        started = time.perf_counter()
        with compacting.leaving_traces(tx) if is_in_bulk else nullcontext():
            done = step(tx, self._sweep, place, size)
        return done, time.perf_counter() - started if tx.writes else None

    def _count(self, stage: Stage, counts: Counter[str], share: float) -> None:
        self._run.stage, self._run.percent = stage, int(100 * share)
        for name, count in counts.items():
            setattr(self._run, name, getattr(self._run, name) + count)

    async def report(self) -> None:
        self._run.updated_at, self._reported_at = clock.now(), time.monotonic()
        if not self._run.dry_run:
            note = partial(housekeeping.note_progress, space_id=self._space_id, run=self._run)
            await self._store.write(note, self._space_id, quick=True)
