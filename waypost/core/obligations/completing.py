"""Ending an obligation by hand: its recipient completes it, and its asker cancels or reopens it."""

from waypost.contract.errors import Code, WaypostError, forbidden, invalid, not_found
from waypost.contract.obligations import Complete, EndedObligation, Revise, RevisedObligation, Status
from waypost.contract.operations import agent
from waypost.core.feed import receipts
from waypost.core.files import blobs
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages, outgoing, send_limit
from waypost.core.obligations import obligation_views, obligations
from waypost.core.runtime.rules import writes
from waypost.core.runtime.staging import staged
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.mail import Message, Obligation

_STATUSES: dict[str, Status] = {"done": "closed", "declined": "declined", "failed": "failed"}
_SUPERSEDED = {
    "reopened": "A newer one, with a message of its own, stands in its place: find it in your commitments.",
    "moved": "The owner gave it to another agent, and a newer one stands in its place in the asker's commitments.",
}


@writes(agent.COMPLETE, resource="obligation_id")
def complete(tx: Transaction, recipient: Principal, request: Complete) -> EndedObligation:
    obligation, original = _party_to(tx, recipient, request.obligation_id)
    if obligation.recipient_id != recipient.actor_id:
        raise forbidden("Only its recipient completes an obligation. As its asker, you can cancel it.")
    _require_open(obligation)
    is_done = request.outcome == "done"
    if not is_done and not (request.note or "").strip():
        raise invalid(f"`note` is required when `outcome` is {request.outcome}: say why.")
    evidence = _evidence(tx, recipient, request, is_required=is_done and obligation.expect == "result")

    draft = _follow_up(recipient, original, obligation.asker_id, request.note or "Done.")
    draft.kind, draft.attachments = "result", evidence
    draft.metadata = {"obligation_id": obligation.obligation_id, "outcome": request.outcome}
    asker = addressing.by_id(tx, recipient.space_id, obligation.asker_id)
    reply = outgoing.publish(tx, recipient, [asker], draft, [request.result] if request.result else [])
    obligations.end(
        tx,
        obligation,
        _STATUSES[request.outcome],
        closed_by_message_id=reply.message_id,
        result_blob_id=draft.attachments[0].blob_id if draft.attachments else None,
    )
    receipts.sign(tx, recipient, receipts.Item.of_message(original), "processed" if is_done else "read")
    return EndedObligation(**obligation_views.current_fields(tx, obligation))


@writes(agent.REVISE, resource="obligation_id")
def revise(tx: Transaction, asker: Principal, request: Revise) -> RevisedObligation:
    obligation, original = _party_to(tx, asker, request.obligation_id)
    if obligation.asker_id != asker.actor_id:
        raise forbidden("Only its asker cancels or reopens an obligation. As its recipient, you can decline it.")
    if not request.note.strip():
        raise invalid("`note` is empty. Tell the recipient why.")
    draft = _follow_up(asker, original, obligation.recipient_id, request.note)
    draft.metadata = {"obligation_id": obligation.obligation_id, "action": request.action}
    if request.action == "cancel":
        return _cancel(tx, asker, request, obligation, draft)
    draft.kind, draft.expect = original.kind, obligation.expect
    return _reopen(tx, asker, request, obligation, draft)


def _cancel(
    tx: Transaction, asker: Principal, request: Revise, obligation: Obligation, draft: messages.Draft
) -> RevisedObligation:
    _require_open(obligation)
    if request.due_in_seconds:
        raise invalid("`due_in_seconds` goes only with `reopen`. Leave it out.")
    told = outgoing.publish(tx, asker, [addressing.by_id(tx, asker.space_id, obligation.recipient_id)], draft, [])
    obligations.end(tx, obligation, "cancelled", closed_by_message_id=told.message_id)
    return RevisedObligation(**obligation_views.current_fields(tx, obligation))


def _reopen(
    tx: Transaction, asker: Principal, request: Revise, obligation: Obligation, draft: messages.Draft
) -> RevisedObligation:
    if obligation.status == "open":
        raise invalid("This obligation is still open, so there is nothing to reopen.")
    if obligation.expect == "nothing":
        raise invalid("This message asked for nothing, so there is nothing to reopen. Send a task or a question.")
    if obligation.status in _SUPERSEDED:
        raise _closed(obligation)
    recipients = addressing.recipients(tx, asker, [obligation.recipient_id], None)
    send_limit.check(tx, asker)
    draft.due_at = clock.later(tx.now, request.due_in_seconds) if request.due_in_seconds else None
    asked = outgoing.publish(tx, asker, recipients, draft, [])
    obligations.end(tx, obligation, "reopened")
    return RevisedObligation(
        **obligation_views.current_fields(tx, obligation, with_results=asker.reads_mail),
        new_message_id=asked.message_id,
        new_obligation_id=asked.obligation_ids[0],
    )


def _party_to(tx: Transaction, principal: Principal, obligation_id: str) -> tuple[Obligation, Message]:
    obligation = tx.get(Obligation, obligation_id=obligation_id)
    if obligation is None or principal.actor_id not in (obligation.asker_id, obligation.recipient_id):
        raise not_found("obligation", "Give the `obligation_id` that your commitments list, not a message's id.")
    return obligation, messages.heads_at(tx, [obligation.position])[obligation.position]


def _require_open(obligation: Obligation) -> None:
    if obligation.status != "open":
        raise _closed(obligation)


def _closed(obligation: Obligation) -> WaypostError:
    advice = _SUPERSEDED.get(obligation.status, "Send an ordinary reply if there is more to say.")
    message = f"This obligation has already ended as `{obligation.status}`. {advice}"
    return WaypostError(Code.OBLIGATION_CLOSED, message, status=obligation.status)


def _follow_up(sender: Principal, original: Message, recipient_id: str, text: str) -> messages.Draft:
    subject = messages.reply_subject(original.subject)
    return messages.Draft(
        sender.actor_id, [recipient_id], subject, text, thread_id=original.thread_id, in_reply_to=original.message_id
    )


def _evidence(tx: Transaction, recipient: Principal, request: Complete, is_required: bool) -> list[Blob]:
    """The uploaded result, if that is how it came. Either kind must hold something."""
    if request.result and request.result_ref:
        raise invalid("Give one of `result_ref` and `result`, not both.")
    if request.result:
        _require_content(not blobs.is_blank([request.result.content()]))
    if not request.result_ref:
        if is_required and not request.result:
            raise WaypostError(
                Code.RESULT_REF_REQUIRED,
                "This task closes only on a result. Give `result` (a file name and its text), "
                "or `result_ref` (the blob_id of a file that you uploaded).",
            )
        return []
    blob = blobs.find(tx, request.result_ref)
    if blob is None or blob.actor_id != recipient.actor_id or blob.state != "sealed":
        raise WaypostError(
            Code.RESULT_REF_NOT_FOUND,
            "`result_ref` is no sealed file of yours. Upload and commit it, then give its blob_id.",
        )
    _require_content(
        not staged(tx, "blank", lambda store: blobs.is_blank(store.chunks(blob.blob_id, 0, blob.size_bytes)))
    )
    return [blob]


def _require_content(has_content: bool) -> None:
    if not has_content:
        raise WaypostError(Code.RESULT_REF_EMPTY, "The result is empty or blank. Bind a file that holds the work.")
