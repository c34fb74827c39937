"""From the id that a caller gave to the obligation that it means. A message's id serves where that is unambiguous."""

from typing import Any

from sqlalchemy import Select, bindparam, or_

from waypost.contract.errors import Code, WaypostError, forbidden, not_found
from waypost.core.feed import positions
from waypost.core.identity import groups
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import obligations
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Obligation

SUPERSEDED = {
    "reopened": "It was asked again, in a message of its own.",
    "moved": "It was given to another.",
    "answered_by_another": "Another of those who were asked answered it first.",
}
_ALREADY_CLOSED = {
    "choice": "An option was chosen already, and that choice stands.",
    "reply": "This question was answered already.",
    "result": "This task is done already.",
}

_obligation = mail.obligations.c
_OF_MESSAGE = obligations.OF_MESSAGE.order_by(_obligation.recipient_id)
# A message may have a thousand recipients, and a worker has no use for the others' rows.
_CONCERNING_WORKER = _OF_MESSAGE.where(
    or_(
        unindexed(_obligation.recipient_id) == bindparam("actor_id"),
        unindexed(_obligation.asker_id) == bindparam("actor_id"),
        _obligation.group_id.is_not(None),
    )
)


def for_worker(tx: Transaction, worker: Principal, given_id: str) -> Obligation:
    """One that the caller owes, or a task of one of its groups, whoever holds it."""
    rows = _named(tx, worker, given_id, _CONCERNING_WORKER)
    for row in rows:
        if row.recipient_id == worker.actor_id or (row.asker_id != worker.actor_id and is_open_to(tx, worker, row)):
            return row
    if any(row.asker_id == worker.actor_id for row in rows):
        raise forbidden("Only its recipient claims or completes an obligation. As its asker, you can cancel it.")
    raise _not_found()


def for_asker(tx: Transaction, asker: Principal, given_id: str) -> list[Obligation]:
    """Those that the caller asked for: one, or a message's several. An owner, signed in, may stand in for any asker."""
    rows = _named(tx, asker, given_id, _OF_MESSAGE)
    asked = [row for row in rows if asker.runs_space or row.asker_id == asker.actor_id]
    if asked:
        return asked
    if answered := _answered_by(tx, asker, rows):
        return answered
    if any(row.recipient_id == asker.actor_id or is_open_to(tx, asker, row) for row in rows):
        raise forbidden("Only its asker revises an obligation. Write to the asker, or decline it if you owe it.")
    raise _not_found()


def _answered_by(tx: Transaction, asker: Principal, of_answer: list[Obligation]) -> list[Obligation]:
    """Whoever has just read a result has its id at hand, and means the task that it ended."""
    if not of_answer:
        return []
    answer = messages.head_at(tx, of_answer[0].position)
    asked = _named(tx, asker, answer.in_reply_to, _OF_MESSAGE) if answer.in_reply_to else []
    return [row for row in asked if row.asker_id == asker.actor_id and row.closed_by_message_id == answer.message_id]


def is_open_to(tx: Transaction, member: Principal, task: Obligation) -> bool:
    """Whether it is a task of one of the caller's groups, or the caller was the last to hold it."""
    return task.last_holder_id == member.actor_id or (
        groups.has_member(tx, task.group_id, member.actor_id)
        and messages.can_read(tx, member, messages.head_at(tx, task.position))
    )


def closed(obligation: Obligation, advice: str = "Send an ordinary reply if there is more to say.") -> WaypostError:
    """`advice` is for one that has ended with nothing in its place."""
    details = {"status": obligation.status}
    if obligation.status == "submitted":
        message = "This task has its result, and waits for its asker to accept or reopen it."
    elif obligation.status == "closed" and obligation.expect in _ALREADY_CLOSED:
        message = f"{_ALREADY_CLOSED[obligation.expect]} {advice}"
    else:
        message = f"This obligation has already ended as `{obligation.status}`. "
        message += SUPERSEDED.get(obligation.status, advice)
    if obligation.successor_id:
        message += f" {obligation.successor_id} stands in its place."
        details["successor_id"] = obligation.successor_id
    return WaypostError(Code.OBLIGATION_CLOSED, message, **details)


def _named(tx: Transaction, caller: Principal, given_id: str, of_message: Select[Any]) -> list[Obligation]:
    if given_id.startswith("msg_"):
        found = tx.rows(of_message, message_id=given_id, actor_id=caller.actor_id)
    else:
        found = [obligation] if (obligation := obligations.find(tx, given_id)) else []
    return [each for each in found if positions.space_number_of(each.position) == caller.space_number]


def _not_found() -> WaypostError:
    return not_found("obligation", "Give an `obligation_id` or a `message_id` from your commitments.")
