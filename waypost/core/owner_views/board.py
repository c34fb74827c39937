"""The owner's board of tasks."""

from typing import Any

from sqlalchemy import bindparam, func, select

from waypost.contract.obligations import Obligation as ObligationView
from waypost.contract.operations import owner
from waypost.contract.owner import teams as wire
from waypost.contract.owner.inspection import NeededTask
from waypost.core.feed import positions
from waypost.core.identity import spaces
from waypost.core.identity.callers import Admin
from waypost.core.mail import messages
from waypost.core.obligations import obligation_views, obligations
from waypost.core.owner_views.listing import named
from waypost.core.runtime.rules import reads
from waypost.core.tasks import dependencies, reservations
from waypost.store import clock
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail

_obligation = mail.obligations.c
_COLUMNS = {
    "blocked": ("stalled", "blocked"),
    "free": ("unclaimed",),
    "in_progress": ("open",),
    "to_accept": ("submitted",),
}
_IN_STATUS = (
    mail.IS_LIVE_TASK,
    _obligation.status == bindparam("status"),
    positions.between_bounds(_obligation.position),
)
_OLDEST = select(mail.obligations).where(*_IN_STATUS).order_by(_obligation.position).limit(bindparam("size"))
_COUNT = select(func.count()).select_from(mail.obligations).where(*_IN_STATUS)
_ENDED = (
    mail.IS_ENDED_TASK,
    positions.between_bounds(_obligation.ended_position),
    unindexed(_obligation.ended_at) >= bindparam("since"),
)
_LATEST_DONE = (
    select(mail.obligations).where(*_ENDED).order_by(_obligation.ended_position.desc()).limit(bindparam("size"))
)
_DONE_COUNT = select(func.count()).select_from(mail.obligations).where(*_ENDED)
_LAST_BEFORE = (
    select(mail.messages.c.position)
    .where(mail.messages.c.space_id == bindparam("space_id"), mail.messages.c.committed_at < bindparam("since"))
    .order_by(mail.messages.c.committed_at.desc())
    .limit(1)
)


@reads(owner.BOARD)
def board(tx: Transaction, _admin: Admin, request: wire.GetBoard) -> wire.Board:
    space = spaces.get(tx, request.space_id)
    bounds, size = positions.bounds(space.number), request.limit + 1

    def column(rows: list[Any], count: int | None) -> wire.Column:
        items = [ObligationView(**fields) for fields in obligation_views.fields_of(tx, rows[: request.limit])]
        return wire.Column(items=items, has_more=len(rows) > request.limit, count=count)

    columns = {
        name: column(
            [row for status in statuses for row in tx.rows(_OLDEST, status=status, size=size, **bounds)],
            sum(tx.scalar(_COUNT, status=status, **bounds) for status in statuses),
        )
        for name, statuses in _COLUMNS.items()
    }
    since = clock.timestamp(request.since.timestamp()) if request.since else ""
    # A task that ended since then did so at or after the last message from before then.
    last_before = tx.scalar(_LAST_BEFORE, space_id=space.space_id, since=since)
    ended = positions.bounds(space.number, after=last_before and last_before - 1) | {"since": since}
    done = column(tx.rows(_LATEST_DONE, **ended, size=size), tx.scalar(_DONE_COUNT, **ended) if since else None)
    blocked = messages.heads_by_id(tx, space.space_id, [task.message_id for task in columns["blocked"].items])
    held = reservations.page(tx, space.space_id, 101)
    answer = wire.Board(
        **columns,  # pyright: ignore[reportArgumentType]
        done=done,
        needed={message_id: needed_tasks(tx, head.position) for message_id, head in blocked.items()},
        reservations=reservations.views(tx, held[:100]),
        reservations_has_more=len(held) > 100,
    )
    return named(tx, answer)


def needed_tasks(tx: Transaction, position: int) -> list[NeededTask]:
    needed = sorted(dependencies.needed_by(tx, position), key=lambda task: task.position)
    heads = messages.heads_at(tx, [task.position for task in needed])
    return [
        NeededTask(
            message_id=heads[task.position].message_id,
            subject=heads[task.position].subject,
            status=obligations.status_of(tx, task),
            result=obligation_views.bound_result(tx, task),
        )
        for task in needed
    ]
