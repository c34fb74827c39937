"""Giving an obligation to another recipient. It gets a copy of the message, so that its feed shows it."""

from typing import Any

from waypost.core.crossing import boundary
from waypost.core.mail import messages, notices, threads
from waypost.core.mail.addressing import Addressee
from waypost.core.obligations import closing, obligations
from waypost.core.tasks import dependencies, notes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.mail import Message, Obligation


def terms_of_successor(tx: Transaction, obligation: Obligation, group_id: str | None, is_free: bool) -> dict[str, Any]:
    """What an obligation that takes this one's place keeps from it."""
    ready = "unclaimed" if is_free else "open"
    return {
        "status": ready if dependencies.are_done(tx, obligation.position) else "blocked",
        "origin_id": obligations.origin_of(obligation),
        "group_id": group_id,
        "needs_acceptance": obligation.needs_acceptance,
        "answered_once": obligation.answered_once,
    }


def carry_over(tx: Transaction, space_id: str, obligation: Obligation, published: messages.Published) -> Obligation:
    """Give the successor the tasks that it must wait for, and their results."""
    successor = obligations.by_id(tx, published.obligation_ids[0])
    if obligation.expect == "result":
        dependencies.add(tx, successor.position, dependencies.needed_by(tx, obligation.position))
        if successor.status == "open":
            dependencies.share_unscreened_results(tx, space_id, successor)
    return successor


def pass_on(tx: Transaction, space: Space, obligation: Obligation, recipient: Addressee) -> messages.Published:
    original = tx.one(Message, position=obligation.position)
    copy = messages.draft_of(tx, original)
    copy.recipient_ids, copy.asker_id = [recipient.actor_id], obligation.asker_id
    is_for_group = recipient.is_group or boundary.is_group(tx, recipient.actor_id)
    copy.reader_ids = copy.addressed_ids = copy.recipient_ids if is_for_group else []
    copy.metadata = (copy.metadata or {}) | {"moved_from": original.message_id}
    if obligation.status in obligations.LIVE:
        copy.expect, copy.due_at = obligation.expect, obligation.due_at
        group_id = recipient.actor_id if is_for_group else None
        copy.terms = terms_of_successor(tx, obligation, group_id, is_free=is_for_group)
    threads.join(tx, original.thread_id, recipient.actor_id)
    published = messages.publish(tx, notices.place_of(space), copy)
    successor = carry_over(tx, space.space_id, obligation, published)
    if obligation.expect != "nothing":
        notes.copy(tx, obligation, successor)
    if copy.due_at and obligation.notice_due_at is None:
        # The notice for this deadline has been sent already, and the copy must not cause a second one.
        obligations.change(tx, successor, notice_due_at=None)
    mark_moved(tx, space, obligation, successor, closed_by_message_id=published.message_id)
    return published


def mark_moved(tx: Transaction, space: Space, obligation: Obligation, successor: Obligation, **evidence: str) -> None:
    moved = {"successor_id": successor.obligation_id, "out_of_unread": True, "unseen_by_owner": False}
    closing.end(tx, space.space_id, obligation, "moved", **moved, **evidence)
