"""The board of tasks: a Space's for an owner, and for a member her own and her groups'."""

from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, exists, func, or_, select

from waypost.contract.obligations import Obligation as ObligationView
from waypost.contract.operations import owner
from waypost.contract.owner import teams as wire
from waypost.contract.owner.inspection import NeededTask
from waypost.core.feed import positions
from waypost.core.identity import access
from waypost.core.identity.callers import Admin, Principal
from waypost.core.mail import message_scan, messages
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
# A member's `done` column is looked for among this many of the Space's tasks, the last to end.
_ENDED_SCAN = 5000
_START_OF_SCAN = _LATEST_DONE.with_only_columns(_obligation.ended_position).offset(_ENDED_SCAN)
_LAST_BEFORE = (
    select(mail.messages.c.position)
    .where(mail.messages.c.space_id == bindparam("space_id"), mail.messages.c.committed_at < bindparam("since"))
    .order_by(mail.messages.c.committed_at.desc())
    .limit(1)
)


@cache
def _of_party(statement: Select[Any]) -> Select[Any]:
    """Narrowed to the tasks of `party_id` and of its groups, as far as it may read them."""
    party_id = bindparam("party_id")
    sides = (unindexed(side) == party_id for side in _obligation["asker_id", "recipient_id"])
    is_readable = exists().where(mail.messages.c.position == _obligation.position, message_scan.involves_party())
    return statement.where(or_(*sides, _obligation.group_id.is_not(None)), is_readable.correlate(mail.obligations))


@reads(owner.BOARD)
def board(tx: Transaction, admin: Admin, request: wire.GetBoard) -> wire.Board:
    viewer = access.viewer(tx, admin, request.space_id)
    bounds, size = positions.bounds(viewer.space_number), request.limit + 1

    def seen(statement: Select[Any], **values: Any) -> list[Any]:
        return tx.rows(_of_party(statement) if viewer.party_id else statement, party_id=viewer.party_id, **values)

    def column(rows: list[Any], count: int | None) -> wire.Column:
        items = [ObligationView(**fields) for fields in obligation_views.fields_for(tx, viewer, rows[: request.limit])]
        return wire.Column(items=items, has_more=len(rows) > request.limit, count=count)

    columns = {
        name: column(
            [row for status in statuses for row in seen(_OLDEST, status=status, size=size, **bounds)],
            sum(seen(_COUNT, status=status, **bounds)[0][0] for status in statuses),
        )
        for name, statuses in _COLUMNS.items()
    }
    since = clock.timestamp(request.since.timestamp()) if request.since else ""
    # A task that ended since then did so at or after the last message from before then.
    last_before = tx.scalar(_LAST_BEFORE, space_id=viewer.space_id, since=since)
    ended = positions.bounds(viewer.space_number, after=last_before and last_before - 1) | {"since": since}
    if viewer.party_id:
        ended["after"] = tx.scalar(_START_OF_SCAN, **ended, size=1) or ended["after"]
    done = column(seen(_LATEST_DONE, **ended, size=size), seen(_DONE_COUNT, **ended)[0][0] if since else None)
    blocked = messages.heads_by_id(tx, viewer.space_id, [task.message_id for task in columns["blocked"].items])
    held = reservations.page(tx, viewer.space_id, 101) if viewer.observes else []
    answer = wire.Board(
        **columns,  # pyright: ignore[reportArgumentType]
        done=done,
        needed={message_id: needed_tasks(tx, viewer, head.position) for message_id, head in blocked.items()},
        reservations=reservations.views(tx, held[:100]),
        reservations_has_more=len(held) > 100,
    )
    return named(tx, answer)


def needed_tasks(tx: Transaction, viewer: Principal, position: int) -> list[NeededTask]:
    """One that the viewer may not read is left out."""
    needed = sorted(dependencies.needed_by(tx, position), key=lambda task: task.position)
    heads = messages.heads_at(tx, [task.position for task in needed])
    return [
        NeededTask(
            message_id=heads[task.position].message_id,
            subject=heads[task.position].subject,
            status=obligations.status_of(tx, task),
            result=obligation_views.bound_result(tx, task) if _may_read_result(tx, viewer, task) else None,
        )
        for task in needed
        if messages.can_read(tx, viewer, heads[task.position])
    ]


def _may_read_result(tx: Transaction, viewer: Principal, task: mail.Obligation) -> bool:
    results = messages.heads_by_id(tx, viewer.space_id, [task.closed_by_message_id or ""]).values()
    return any(messages.can_read(tx, viewer, result) for result in results)
