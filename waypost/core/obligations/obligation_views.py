"""Obligations as callers see them: each with the receipts behind its state."""

from typing import Any

from sqlalchemy import bindparam, select

from waypost.contract import obligations as wire
from waypost.contract.obligations import DeliveryState
from waypost.contract.receipts import Signature
from waypost.core.feed.receipts import STAGES
from waypost.core.identity import actors
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import choices, surroundings
from waypost.core.obligations.obligations import STATES, by_id, status_of
from waypost.core.tasks import dependencies, leases, notes
from waypost.store.sql.statements import table
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.identity import Actor
from waypost.store.tables.mail import Message, Obligation
from waypost.store.tables.receipts import Wake

_NOTES: dict[DeliveryState, str] = {
    "DELIVERY_PENDING": "Stored, and not yet collected. Neither a failure nor a success.",
    "DELIVERED_CONFIRMED": "Their program says it saved this. The agent may be asleep, and has not signed as read.",
    "DELIVERED_BY_FALLBACK": "Their program says it saved this, by a fallback route. The agent has not signed as read.",
    "READ": "They say they read it. That is not the same as done.",
    "CONSUMED": "They say they acted on it. That is no proof that anything outside succeeded.",
    "AUDITED": "They say they acted on it and checked their own work.",
}
_NOTES_IF_OUTSIDE: dict[DeliveryState, str] = {
    "DELIVERY_PENDING": "Stored here. Their server has not confirmed it yet. Neither a failure nor a success.",
    "DELIVERED_CONFIRMED": "Their server says it stored this. The agent may be asleep, and has not signed as read.",
    "DELIVERED_BY_FALLBACK": "Their server says it stored this, by way of the relay. The agent has not signed as read.",
}
_NOTES_BY_STATUS = {
    "unclaimed": "Stored, and free for a member of its group to claim. Nobody is working on it.",
    "blocked": "Stored, and waiting for other tasks to be done. It must not be started yet.",
    "stalled": "Its leases kept running out, so nobody can claim it until its asker reopens or reassigns it.",
    "submitted": "They say it is done. Its asker has yet to accept the result or reopen it.",
}


_LAST_RECEIPT_AT = select(surroundings.LAST_RECEIPT_AT).where(table(Actor).c.actor_id == bindparam("actor_id"))


def last_receipt_at(tx: Transaction, actor_id: str) -> str | None:
    return tx.scalar(_LAST_RECEIPT_AT, actor_id=actor_id)


def wake_view(wake: Wake) -> wire.Wake:
    return wire.Wake.model_validate(wake, from_attributes=True)


def fields_of(tx: Transaction, rows: list[Obligation], *, with_results: bool = True) -> list[dict[str, Any]]:
    """The fields of the wire's Obligation, for each row. Give it the rows as they stand now."""
    return [
        {
            "obligation_id": row.obligation_id,
            "message_id": facts.message_id,
            "thread_id": facts.thread_id,
            "subject": facts.subject,
            "committed_at": facts.committed_at,
            "sender": facts.asker,
            "to": facts.recipient,
            "asker_id": row.asker_id,
            "recipient_id": row.recipient_id,
            "expect": row.expect,
            "status": status_of(tx, row),
            "state": STATES[row.progress],
            "path": row.path,
            "honest_note": _honest_note(row),
            "due_at": row.due_at,
            "receipts": _signatures(receipts),
            "last_wake": wake_view(tx.one(Wake, wake_id=row.last_wake_id)) if row.last_wake_id else None,
            "recipient_last_receipt_at": facts.last_receipt_at,
            "closed_by_message_id": row.closed_by_message_id,
            "result": _result_view(facts) if with_results and row.result_blob_id else None,
            "ended_at": row.ended_at,
            "successor_id": row.successor_id,
            "outside": actors.is_outside(row.asker_id) or actors.is_outside(row.recipient_id) or None,
        }
        | _details(tx, row, facts, with_results)
        for row, facts, receipts in zip(
            rows, surroundings.facts_of(tx, rows), surroundings.receipts_of(tx, rows), strict=True
        )
    ]


def _honest_note(row: Obligation) -> str:
    state = STATES[row.progress]
    if actors.is_outside(row.recipient_id) and state in _NOTES_IF_OUTSIDE:
        if row.status == "failed" and not row.progress:
            return "Their server never confirmed this, and it will not be sent again."
        return _NOTES_IF_OUTSIDE[state]
    return _NOTES_BY_STATUS.get(row.status) or _NOTES[state]


def answer_fields(tx: Transaction, obligation: Obligation, *, with_results: bool = True) -> dict[str, Any]:
    """For the answer to a write. That is stored for retries, so it repeats no note."""
    [fields] = fields_of(tx, [obligation], with_results=with_results)
    return fields | {"note": None, "note_by": None, "option": None}


def is_as_asker(principal: Principal, producer_id: str, row: Obligation) -> bool:
    return principal.actor_id in (row.asker_id, producer_id)


def is_as_recipient(principal: Principal, row: Obligation) -> bool:
    """Of a group's task, everyone who may read it sees how far it is."""
    return principal.reads_mail and (row.recipient_id == principal.actor_id or row.group_id is not None)


def shown_among(principal: Principal, producer_id: str, rows: list[Obligation]) -> list[Obligation]:
    """Those of a readable message's obligations that someone who is signed in may see."""
    return [
        row
        for row in rows
        if principal.observes or is_as_asker(principal, producer_id, row) or is_as_recipient(principal, row)
    ]


def fields_for(tx: Transaction, principal: Principal, rows: list[Obligation]) -> list[dict[str, Any]]:
    views = fields_of(tx, rows, with_results=principal.reads_mail)
    for row, fields in zip(rows, views, strict=True):
        if not (principal.observes or principal.actor_id in (row.asker_id, row.recipient_id)):
            # A task's result is for its asker, not for its whole group.
            fields["result"] = None
    return views


def with_notes(tx: Transaction, principal: Principal, rows: list[Obligation]) -> list[wire.Obligation]:
    """The obligations of one message that is opened or asked about, as this caller may see them."""
    views = fields_for(tx, principal, rows)
    for row, fields in zip(rows, views, strict=True):
        if fields.get("note") and not fields.get("option"):
            fields["notes"] = notes.views(tx, notes.latest(tx, row))
    return [wire.Obligation(**fields) for fields in views]


def _details(tx: Transaction, row: Obligation, facts: Any, may_read: bool) -> dict[str, Any]:
    if row.expect == "nothing":
        return {}
    details: dict[str, Any] = {"note": facts.note if may_read else None}
    if may_read and facts.note_by != facts.recipient:
        details["note_by"] = facts.note_by
    if row.expect == "choice" and row.status in ("closed", "reopened") and row.closed_by_message_id:
        reply = tx.one(Message, message_id=row.closed_by_message_id)
        if option := choices.option_in(reply.body, tx.one(Message, position=row.position)):
            details = {"option": option, "note": reply.note, "chosen_by": facts.recipient}
    if row.status == "answered_by_another" and row.successor_id:
        first_id = by_id(tx, row.successor_id).recipient_id
        details["answered_by"] = actors.handles(tx, [first_id])[first_id]
    details["permission_input"] = row.permission_input
    if row.expect == "result":
        details["needs_acceptance"] = row.needs_acceptance or None
    if facts.has_dependencies:
        needed = sorted({each.position for each in dependencies.needed_by(tx, row.position)})
        details["after"] = [messages.head_at(tx, position).message_id for position in needed]
    if row.group_id:
        details |= {"group": facts.group, "lapses": row.lapses or None}
    if row.lease_seconds:
        details |= {"holder": facts.recipient, "lease_ends_at": row.timer_at}
        details["lease_paused"] = leases.is_paused(tx, row) or None
    return details


def _signatures(receipts: list[Any]) -> list[Signature]:
    signatures = [
        Signature(consumer_id=receipt.consumer_id, stage=stage, path=receipt.path, signed_at=signed_at)
        for receipt in receipts
        for stage in STAGES
        if (signed_at := getattr(receipt, f"{stage}_at"))
    ]
    return sorted(signatures, key=lambda signature: signature.signed_at)


def bound_result(tx: Transaction, obligation: Obligation) -> wire.BoundResult | None:
    return _result_view(tx.one(Blob, blob_id=obligation.result_blob_id)) if obligation.result_blob_id else None


def _result_view(file: Any) -> wire.BoundResult:
    return wire.BoundResult.model_validate(file, from_attributes=True)
