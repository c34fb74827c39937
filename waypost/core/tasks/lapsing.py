"""A task going back to its group, because its lease ran out or it was released."""

from typing import Any

from sqlalchemy import bindparam, func, select

from waypost.contract import limits
from waypost.contract.mail import NoticeCode
from waypost.core.crossing import departures
from waypost.core.identity import actors, spaces
from waypost.core.mail import addressing, messages, notices
from waypost.core.obligations import closing, obligations
from waypost.core.tasks import dependencies, leases
from waypost.store import clock
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Obligation
from waypost.store.tables.teamwork import Reservation

_timer_at = mail.obligations.c.timer_at
_NEXT = select(func.min(_timer_at)).where(mail.HAS_TIMER)
_DUE = select(mail.obligations).where(mail.HAS_TIMER, _timer_at <= bindparam("now")).order_by(_timer_at).limit(1)
_ENDING = select(mail.obligations).where(mail.IS_LEASED, unindexed(_timer_at) < bindparam("before"))
_PERMISSION_REQUESTS = select(mail.obligations).where(mail.AWAITS_PERMISSION)
# After a start, this long is left for the holders to reconnect.
_GRACE_SECONDS = 3
_TIMERS_AT_ONCE = 50
_RAN_OUT = "@{holder}'s lease on the task {task} ran out, with no result."
_IS_BACK = "It is back with its group, with its notes."
# Each one's subject and text.
_NOTICES: dict[NoticeCode, tuple[str, str]] = {
    "task_released": ("@{holder} released a task", f"@{{holder}} released the task {{task}}. {_IS_BACK}"),
    "task_lapsed": ("A task lapsed from @{holder}", f"{_RAN_OUT} {_IS_BACK}"),
    "task_stalled": (
        "A task keeps lapsing, and waits for you",
        f"{_RAN_OUT} It has lapsed {limits.MAX_LAPSES} times, so it waits until you reopen, reassign or cancel it.",
    ),
}


def next_due_at(tx: Transaction) -> str | None:
    return tx.scalar(_NEXT)


def give_time_to_renew(tx: Transaction) -> None:
    """Nobody could renew while the server was down, so no task lapses at its start, nor loses its reservations."""
    until = clock.later(tx.now, _GRACE_SECONDS)
    for task in tx.rows(_ENDING, before=until):
        renewed_at = clock.later(task.timer_at or until, -(task.lease_seconds or 0))
        for held in tx.find(Reservation, obligation_id=task.obligation_id):
            if renewed_at < held.ends_at < until:
                tx.update(Reservation, leases.reservation_key(held), ends_at=until)
        obligations.change(tx, task, timer_at=until)
    for request in tx.rows(_PERMISSION_REQUESTS):
        obligations.change(tx, request, timer_at=clock.later(tx.now, limits.PERMISSION_LEASE_SECONDS))


def run_due_timers(tx: Transaction) -> None:
    # One at a time, since withdrawing a permission request renews its asker's leases.
    for _ in range(_TIMERS_AT_ONCE):
        if (task := tx.row(_DUE, now=tx.now)) is None:
            return
        if task.permission_input:
            closing.end(tx, messages.head_at(tx, task.position).space_id, task, "cancelled")
        elif task.lease_seconds is None:
            # The member who was woken for it has not claimed it, so it may be offered to another.
            obligations.change(tx, task, timer_at=None)
        elif leases.paused_until(tx, task) > tx.now:
            leases.renew(tx, task)
        else:
            _lapse(tx, task)


def set_free(tx: Transaction, task: Obligation, **values: Any) -> Obligation:
    """The state starts again, since the receipts behind it were the last holder's."""
    tx.delete(Reservation, obligation_id=task.obligation_id)
    free = {
        "status": "unclaimed" if dependencies.are_done(tx, task.position) else "blocked",
        "recipient_id": task.group_id,
        "out_of_unread": True,
        "unseen_by_owner": False,
        "progress": 0,
        **dict.fromkeys(("path", "last_wake_id", "lease_seconds", "timer_at", "last_holder_id", "offered_ids")),
    }
    if actors.is_outside(task.recipient_id):
        # A linked server's group signs for all its members, so what it has signed stands.
        free |= {"progress": task.progress, "path": task.path}
    return obligations.change(tx, task, **free | values)


def tell_asker(tx: Transaction, task: Obligation, code: NoticeCode) -> None:
    """`task` is as it was while it was held."""
    departures.report(tx, task, status="stalled" if code == "task_stalled" else "unclaimed", cause=code)
    subject, text = _NOTICES[code]
    message = messages.head_at(tx, task.position)
    space = spaces.get(tx, message.space_id)
    holder = actors.handles(tx, [task.recipient_id])[task.recipient_id]
    notices.send(
        tx,
        space,
        notices.reader_for(space, addressing.by_id(tx, space.space_id, task.asker_id)),
        code,
        subject.format(holder=holder),
        text.format(holder=holder, task=message.message_id),
        message.thread_id,
        obligation_id=task.obligation_id,
        message_id=message.message_id,
        holder=holder,
    )


def _lapse(tx: Transaction, task: Obligation) -> None:
    lapsed = {"lapses": task.lapses + 1, "last_holder_id": task.recipient_id}
    if task.lapses + 1 < limits.MAX_LAPSES:
        set_free(tx, task, **lapsed)
        tell_asker(tx, task, "task_lapsed")
    else:
        set_free(tx, task, **lapsed, status="stalled")
        tell_asker(tx, task, "task_stalled")
