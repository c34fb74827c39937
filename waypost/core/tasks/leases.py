"""How long a claimed task stays with its holder."""

from typing import Any

from sqlalchemy import bindparam, exists, or_, select

from waypost.contract import limits
from waypost.core.obligations import obligations
from waypost.store import clock
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.identity import Actor
from waypost.store.tables.mail import Obligation
from waypost.store.tables.teamwork import Reservation

QUESTIONS = ("reply", "choice")

_obligation, _message, _task_message = mail.obligations.c, mail.messages.c, mail.messages.alias("task").c
HELD = select(mail.obligations).where(mail.IS_LEASED, _obligation.recipient_id == bindparam("holder_id"))
_HELD_IN_THREAD = HELD.where(
    exists().where(
        _task_message.position == _obligation.position,
        _message.position == bindparam("position"),
        unindexed(_task_message.thread_id) == unindexed(_message.thread_id),
    )
)
_HAS_OPEN_QUESTION = exists().where(
    mail.IS_OPEN,
    _obligation.asker_id == bindparam("holder_id"),
    _obligation.position > bindparam("position"),
    or_(*(unindexed(_obligation.expect) == kind for kind in QUESTIONS)),
    _message.position == _obligation.position,
    _task_message.position == bindparam("position"),
    unindexed(_message.thread_id) == unindexed(_task_message.thread_id),
)
_AWAITS_PERMISSION = exists().where(mail.AWAITS_PERMISSION, _obligation.asker_id == bindparam("holder_id"))
_IS_PAUSED = select(_HAS_OPEN_QUESTION | _AWAITS_PERMISSION)
_LAST_SENT_AT = (
    select(_message.committed_at)
    .where(_message.producer_id == bindparam("holder_id"))
    .order_by(_message.position.desc())
    .limit(1)
)


def is_paused(tx: Transaction, task: Obligation) -> bool:
    """Whether its holder waits on a question that it asked in the task's thread, or for the owner's permission."""
    return bool(tx.scalar(_IS_PAUSED, holder_id=task.recipient_id, position=task.position))


def last_own_call(tx: Transaction, actor_id: str, known: str | None) -> str:
    """The latest of `known` and the Actor's last read and send. A listener's or a bridge's calls are none of these."""
    last_read_at = tx.one(Actor, actor_id=actor_id).last_read_at
    return max(known or "", last_read_at or "", tx.scalar(_LAST_SENT_AT, holder_id=actor_id) or "")


def latest_end(tx: Transaction, task: Obligation) -> str:
    """Neither a pause nor a program's renewals keep a task past this, so that a dead agent can't hold it for ever."""
    return clock.later(last_own_call(tx, task.recipient_id, task.holder_called_at), limits.MAX_LEASE_SECONDS)


def reservation_key(row: Reservation) -> dict[str, str]:
    return {"space_id": row.space_id, "path": row.path, "project": row.project}


def paused_until(tx: Transaction, task: Obligation) -> str:
    """Empty if its lease is running, so that any time is later."""
    return latest_end(tx, task) if is_paused(tx, task) else ""


def renew(tx: Transaction, task: Obligation, *, not_after: str | None = None, **values: Any) -> Obligation:
    """Start the lease anew, and those of the reservations that were taken for the task.

    `values` are other changes to the task, such as its new holder. They are written together with the lease's end.
    """
    renewed = obligations.changed(task, **values)
    at_least = paused_until(tx, renewed)

    def end_of(seconds: int) -> str:
        running = clock.later(tx.now, seconds)
        return max(min(running, not_after or running), at_least)

    for held in tx.find(Reservation, obligation_id=task.obligation_id):
        if held.ends_at > tx.now or held.ends_at == task.timer_at:
            tx.update(Reservation, reservation_key(held), ends_at=end_of(held.lease_seconds))
    if renewed.lease_seconds:
        values["timer_at"] = end_of(renewed.lease_seconds)
    return obligations.change(tx, task, **values) if values else task


def follow_question(tx: Transaction, asker_id: str, position: int) -> None:
    """A question was asked or has ended, which may pause or resume its asker's leases in that thread."""
    for task in tx.rows(_HELD_IN_THREAD, holder_id=asker_id, position=position):
        renew(tx, task)


def renew_all(tx: Transaction, holder_id: str) -> None:
    """A permission request was made or has ended. A prompt holds up all of an agent's work, whatever the thread."""
    for task in tx.rows(HELD, holder_id=holder_id):
        renew(tx, task)
