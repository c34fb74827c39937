"""Ending an obligation, with all that follows from it."""

from typing import Any

from waypost.contract.obligations import Status
from waypost.core.feed import positions
from waypost.core.obligations import obligations
from waypost.core.tasks import dependants, leases
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Obligation
from waypost.store.tables.teamwork import Reservation


def end(tx: Transaction, space_id: str, obligation: Obligation, status: Status, **values: Any) -> Obligation:
    """Also used for the status `submitted`, which ends the recipient's part although the asker has yet to accept."""
    ending: dict[str, Any] = dict.fromkeys(("notice_due_at", "timer_at", "lease_seconds"))
    if obligation.expect == "result":
        # Only the latest round of a task is listed as done.
        is_final = status not in ("submitted", "reopened", "moved")
        last = positions.last(tx, positions.space_number_of(obligation.position))
        ending["ended_position"] = last if is_final else None
    if obligation.permission_input and status == "cancelled":
        # A prompt that no longer stands is no news, so it is archived.
        ending |= {"out_of_unread": True, "unseen_by_owner": False}
        ending |= {"in_inbox": False, "archive_id": obligation.obligation_id}
    ended = obligations.change(tx, obligation, status=status, ended_at=tx.now, **ending, **values)
    if obligation.expect == "result":
        tx.delete(Reservation, obligation_id=obligation.obligation_id)
        dependants.review(tx, space_id, ended)
    elif obligation.permission_input:
        leases.renew_all(tx, obligation.asker_id)
    elif obligation.expect in leases.QUESTIONS:
        leases.follow_question(tx, obligation.asker_id, obligation.position)
    if obligation.answered_once and status == "closed":
        _end_for_the_others(tx, space_id, ended)
    tx.signals.update((space_id, obligation.asker_id))
    return ended


def _end_for_the_others(tx: Transaction, space_id: str, answered: Obligation) -> None:
    first = obligations.by_id(tx, obligations.origin_of(answered))
    for asked in tx.find(Obligation, position=first.position):
        other = obligations.current(tx, asked)
        if other.status == "open":
            end(tx, space_id, other, "answered_by_another", successor_id=answered.obligation_id, unseen_by_owner=False)
