"""Obligations as callers see them: each with the receipts behind its state."""

from collections import defaultdict
from typing import Any

from sqlalchemy import bindparam, select

from waypost.contract import obligations as wire
from waypost.contract.obligations import DeliveryState
from waypost.contract.receipts import Signature
from waypost.core.feed.receipts import STAGES
from waypost.core.identity import actors
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import choices
from waypost.core.obligations.obligations import STATES, by_id, status_of
from waypost.core.tasks import dependencies, leases, notes
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.identity import Actor
from waypost.store.tables.mail import Message, Obligation
from waypost.store.tables.receipts import Receipt, Wake, receipts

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

_RECEIPTS_AT = select(receipts).where(one_of(receipts.c.position, "positions"))
_LAST_RECEIPT = (
    select(receipts.c.updated_at)
    .where(receipts.c.actor_id == bindparam("actor_id"))
    .order_by(receipts.c.change_id.desc())
    .limit(1)
)


def last_receipt_at(tx: Transaction, actor_id: str) -> str | None:
    if actors.is_outside(actor_id):
        # Its server signs for everything that it stores, which says nothing of whether the agent is there.
        return tx.one(Actor, actor_id=actor_id).last_read_at
    return tx.scalar(_LAST_RECEIPT, actor_id=actor_id)


def wake_view(wake: Wake) -> wire.Wake:
    return wire.Wake.model_validate(wake, from_attributes=True)


def fields_of(tx: Transaction, rows: list[Obligation], *, with_results: bool = True) -> list[dict[str, Any]]:
    """The fields of the wire's Obligation, for each row."""
    positions = list({row.position for row in rows})
    heads = messages.heads_at(tx, positions)
    handles = actors.handles(
        tx, [actor_id for row in rows for actor_id in (row.asker_id, row.recipient_id, row.group_id) if actor_id]
    )
    last_receipts = {actor_id: last_receipt_at(tx, actor_id) for actor_id in {row.recipient_id for row in rows}}
    signatures: dict[tuple[int, str], list[Signature]] = defaultdict(list)
    for receipt in tx.rows(_RECEIPTS_AT, positions=positions):
        signatures[receipt.position, receipt.actor_id] += _signatures(receipt)
    return [
        {
            "obligation_id": row.obligation_id,
            "message_id": heads[row.position].message_id,
            "thread_id": heads[row.position].thread_id,
            "subject": heads[row.position].subject,
            "committed_at": heads[row.position].committed_at,
            "sender": handles[row.asker_id],
            "to": handles[row.recipient_id],
            "asker_id": row.asker_id,
            "recipient_id": row.recipient_id,
            "expect": row.expect,
            "status": status_of(tx, row),
            "state": STATES[row.progress],
            "path": row.path,
            "honest_note": _honest_note(row),
            "due_at": row.due_at,
            "receipts": sorted(signatures[row.position, row.recipient_id], key=lambda signature: signature.signed_at),
            "last_wake": wake_view(tx.one(Wake, wake_id=row.last_wake_id)) if row.last_wake_id else None,
            "recipient_last_receipt_at": last_receipts[row.recipient_id],
            "closed_by_message_id": row.closed_by_message_id,
            "result": bound_result(tx, row) if with_results else None,
            "ended_at": row.ended_at,
            "successor_id": row.successor_id,
            "outside": actors.is_outside(row.asker_id) or actors.is_outside(row.recipient_id) or None,
        }
        | _details(tx, row, handles, with_results)
        for row in rows
    ]


def _honest_note(row: Obligation) -> str:
    state = STATES[row.progress]
    if actors.is_outside(row.recipient_id) and state in _NOTES_IF_OUTSIDE:
        if row.status == "failed" and not row.progress:
            return "Their server never confirmed this, and it will not be sent again."
        return _NOTES_IF_OUTSIDE[state]
    return _NOTES_BY_STATUS.get(row.status) or _NOTES[state]


def answer_fields(tx: Transaction, obligation: Obligation, *, with_results: bool = True) -> dict[str, Any]:
    """As it stands after this transaction's changes. The answer is stored for retries, so it repeats no note."""
    [fields] = fields_of(tx, [by_id(tx, obligation.obligation_id)], with_results=with_results)
    return fields | {"note": None, "option": None}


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


def _details(tx: Transaction, row: Obligation, handles: dict[str, str], may_read: bool) -> dict[str, Any]:
    if row.expect == "nothing":
        return {}
    details: dict[str, Any] = {
        "note": next((note.text for note in notes.latest(tx, row, 1)), None) if may_read else None
    }
    if row.expect == "choice" and row.status in ("closed", "reopened") and row.closed_by_message_id:
        reply = tx.one(Message, message_id=row.closed_by_message_id)
        if option := choices.option_in(reply.body, tx.one(Message, position=row.position)):
            details = {"option": option, "note": reply.note, "chosen_by": handles[row.recipient_id]}
    if row.status == "answered_by_another" and row.successor_id:
        first_id = by_id(tx, row.successor_id).recipient_id
        details["answered_by"] = actors.handles(tx, [first_id])[first_id]
    details["permission_input"] = row.permission_input
    if row.expect == "result":
        needed = messages.heads_at(tx, [each.position for each in dependencies.needed_by(tx, row.position)])
        details["after"] = [needed[position].message_id for position in sorted(needed)] or None
        details["needs_acceptance"] = row.needs_acceptance or None
    if row.group_id:
        details |= {"group": handles[row.group_id], "lapses": row.lapses or None}
    if row.lease_seconds:
        details |= {"holder": handles[row.recipient_id], "lease_ends_at": row.timer_at}
        details["lease_paused"] = leases.is_paused(tx, row) or None
    return details


def _signatures(receipt: Receipt) -> list[Signature]:
    path: Any = receipt.path
    return [
        Signature(consumer_id=receipt.consumer_id, stage=stage, path=path, signed_at=signed_at)
        for stage in STAGES
        if (signed_at := getattr(receipt, f"{stage}_at"))
    ]


def bound_result(tx: Transaction, obligation: Obligation) -> wire.BoundResult | None:
    if obligation.result_blob_id is None:
        return None
    return wire.BoundResult.model_validate(tx.one(Blob, blob_id=obligation.result_blob_id), from_attributes=True)
