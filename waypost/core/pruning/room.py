"""What takes a Space's room, and whose it is.

It is measured by reading every message and file's row, so that no send has a tally to keep. A small Space is measured
for each call. A large one is answered with its last measure, while a newer one is taken in the background.
"""

from collections import Counter, defaultdict
from functools import partial

from sqlalchemy import bindparam, exists, func, select

from waypost.contract.operations import pruning as operations
from waypost.contract.owner import pruning as wire
from waypost.core.feed import positions
from waypost.core.identity import actors, spaces
from waypost.core.identity.callers import Admin
from waypost.core.pruning import housekeeping, old_files, old_mail
from waypost.core.runtime import background
from waypost.core.runtime.rules import Followup, reads
from waypost.store import clock
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.blobs import blobs
from waypost.store.tables.identity import Space
from waypost.store.tables.mail import messages
from waypost.store.tables.memory import item_versions, revisions

_FRESH_SECONDS = 600
_FILES_AT_ONCE = 2048

_message, _blob = messages.c, blobs.c
_sender_id = unindexed(_message.producer_id)
_MAIL = (
    select(_sender_id.label("sender_id"), func.count(), func.sum(old_mail.SIZE))
    .where(positions.between_bounds(_message.position))
    .group_by("sender_id")
)
_is_in_memory = exists().where(item_versions.c.blob_id == _blob.blob_id) | exists().where(
    revisions.c.manifest_blob_id == _blob.blob_id
)
_sealed = _blob.space_id == bindparam("space_id"), _blob.state == "sealed"
_FILES = (
    select(*_blob["blob_id", "actor_id", "size_bytes", "sha256", "stored_id"], _is_in_memory.label("is_in_memory"))
    .where(*_sealed, _blob.blob_id > bindparam("after"))
    .order_by(_blob.blob_id)
    .limit(_FILES_AT_ONCE)
)
_MANY_FILES = select(_blob.blob_id).where(*_sealed).limit(1).offset(_FILES_AT_ONCE)


class _Measure:
    def __init__(self, tx: Transaction, space: Space) -> None:
        self._space, self._began_at = space, tx.now
        self._by_actor: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._contents: set[str] = set()
        self._shared_bytes = 0
        # Each is None once all of them have been read.
        self._after_position: int | None = positions.start(space.number)
        self._after_blob_id: str | None = ""

    def step(self, tx: Transaction) -> wire.Room | None:
        """Gives the result after the last step."""
        if self._after_position is not None:
            self._count_mail(tx, self._after_position)
        elif self._after_blob_id is not None:
            self._count_files(tx, self._after_blob_id)
        else:
            return self._result(tx)
        return None

    def _count_mail(self, tx: Transaction, after: int) -> None:
        end = old_mail.end_of_window(tx, self._space.number, after)
        for actor_id, count, size in tx.rows(_MAIL, **positions.bounds(self._space.number, after=after, before=end)):
            self._by_actor[actor_id].update(messages=count, mail_bytes=int(size))
        self._after_position = end and end - 1

    def _count_files(self, tx: Transaction, after: str) -> None:
        files = tx.rows(_FILES, space_id=self._space.space_id, after=after)
        for file in files:
            count, size = ("memory_files", "memory_bytes") if file.is_in_memory else ("files", "file_bytes")
            self._by_actor[file.actor_id][count] += 1
            if (content := old_files.content_of(file)) in self._contents:
                self._shared_bytes += file.size_bytes
            else:
                self._contents.add(content)
                self._by_actor[file.actor_id][size] += file.size_bytes
        self._after_blob_id = files[-1].blob_id if len(files) == _FILES_AT_ONCE else None

    def _result(self, tx: Transaction) -> wire.Room:
        names = actors.names(tx, self._by_actor)
        rows = [
            wire.ActorUsage.model_validate({**usage, **dict(names[each])}) for each, usage in self._by_actor.items()
        ]
        rows.sort(key=lambda row: (-row.total_bytes, row.handle))
        facts = {"measured_at": self._began_at, "shared_bytes": self._shared_bytes, "actors": rows}
        return wire.Room.model_validate({**sum(self._by_actor.values(), Counter()), **facts})


async def _measure_in_steps(store: Store, space_id: str) -> wire.Room:
    measure = await store.read(lambda tx: _Measure(tx, spaces.get(tx, space_id)), quick=True)
    while not (room := await store.read(measure.step)):
        pass
    await store.write(
        partial(housekeeping.change, space_id=space_id, room=room.model_dump_json()), space_id, quick=True
    )
    return room


async def _measure_if_due(after: Followup) -> None:
    measure = partial(_measure_in_steps, after.store, after.request.space_id)
    if after.result.is_measuring and after.request.fresh:
        for name, value in await measure():
            setattr(after.result, name, value)
    elif after.result.is_measuring:
        background.start(f"Measuring {after.request.space_id}", measure)


@reads(operations.GET_ROOM, afterwards=_measure_if_due)
def get(tx: Transaction, _admin: Admin, request: wire.GetRoom) -> wire.Room:
    space = spaces.get(tx, request.space_id)
    if old_mail.end_of_window(tx, space.number, None) or tx.scalar(_MANY_FILES, space_id=space.space_id):
        return _last_measure(tx, request)
    measure = _Measure(tx, space)
    while not (room := measure.step(tx)):
        pass
    return room


def _last_measure(tx: Transaction, request: wire.GetRoom) -> wire.Room:
    room = wire.Room.model_validate_json(housekeeping.of(tx, request.space_id).room or "{}")
    pruned = housekeeping.view(tx, request.space_id).last_run
    outdated_at = max(clock.later(tx.now, -_FRESH_SECONDS), (pruned and pruned.finished_at) or "")
    room.is_measuring = request.fresh or (room.measured_at or "") < outdated_at
    # An agent may have been renamed or retired since.
    names = actors.names(tx, (row.actor_id for row in room.actors))
    room.actors = [row.model_copy(update=dict(names[row.actor_id])) for row in room.actors]
    return room
