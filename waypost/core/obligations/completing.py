"""obligation.complete: its recipient ends an obligation, or gives a claimed task back."""

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, invalid, too_large
from waypost.contract.obligations import Complete, EndedObligation, Status
from waypost.contract.operations import agent
from waypost.contract.text import is_blank
from waypost.core.crossing import departures
from waypost.core.feed import receipts
from waypost.core.files import blobs
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages, outgoing
from waypost.core.obligations import closing, finding, obligation_views
from waypost.core.runtime.rules import writes
from waypost.core.runtime.staging import staged
from waypost.core.tasks import claiming, lapsing, notes
from waypost.store.blobs.contents import locate
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.mail import Obligation


@writes(agent.COMPLETE, resource="obligation_id")
def complete(tx: Transaction, worker: Principal, request: Complete) -> EndedObligation:
    obligation = finding.for_worker(tx, worker, request.obligation_id)
    claiming.require_workable(tx, worker, obligation)
    is_held = obligation.recipient_id == worker.actor_id
    if not is_held and obligation.last_holder_id != worker.actor_id:
        raise invalid("You don't hold this task. Claim it first, so that nobody else works on it too.").because(
            "claim_first"
        )
    if request.outcome == "released":
        return _release(tx, worker, request, obligation)
    is_done = request.outcome == "done"
    if is_done and obligation.expect == "choice":
        raise invalid(
            "A choice is closed by a reply whose text is one of its options. Send that, or decline it."
        ).because("pick_an_option")
    if not is_done and not (request.note or "").strip():
        raise invalid(f"`note` is required when `outcome` is {request.outcome}: say why.").because("say_why")
    evidence = _evidence(tx, worker, request, is_required=is_done and obligation.expect == "result")

    original = messages.head_at(tx, obligation.position)
    draft = messages.reply_to(original, worker.actor_id, [obligation.asker_id], request.note or "Done.")
    draft.kind, draft.attachments = "result", evidence
    draft.metadata = {"obligation_id": obligation.obligation_id, "outcome": request.outcome}
    asker = addressing.by_id(tx, worker.space_id, obligation.asker_id)
    inline = [request.result] if request.result else []
    reply = outgoing.publish(tx, worker, [asker], draft, inline, quote_file=bool(inline) and not request.note)
    if not is_held:
        # Its lease lapsed, and nobody has claimed it since, so the late result counts.
        obligation = claiming.take(tx, worker, obligation, None)
    done: Status = "submitted" if obligation.needs_acceptance else "closed"
    ended = closing.end(
        tx,
        worker.space_id,
        obligation,
        done if request.outcome == "done" else request.outcome,
        closed_by_message_id=reply.message_id,
        result_blob_id=draft.attachments[0].blob_id if draft.attachments else None,
    )
    departures.result(tx, obligation, reply.position, request.outcome)
    ended = receipts.sign_own(tx, worker, original, ended, "processed" if is_done else "read")
    return EndedObligation(**obligation_views.answer_fields(tx, ended))


def _release(tx: Transaction, holder: Principal, request: Complete, task: Obligation) -> EndedObligation:
    if task.group_id is None:
        raise invalid("This was sent to you alone, so there is no group to release it to. Decline it instead.")
    if request.result or request.result_ref:
        raise invalid("A released task takes no result. Say in `note` how far you got.")
    if len((request.note or "").encode()) > limits.MAX_NOTE_BYTES:
        raise too_large("The `note` of a released task", limits.MAX_NOTE_BYTES, "bytes of UTF-8")
    notes.add(tx, holder, task, request.note)
    # If its lease has lapsed, it is back with the group already, and the asker has been told.
    if task.recipient_id == holder.actor_id:
        held, task = task, lapsing.set_free(tx, task)
        lapsing.tell_asker(tx, held, "task_released")
    return EndedObligation(**obligation_views.answer_fields(tx, task))


def _evidence(tx: Transaction, recipient: Principal, request: Complete, is_required: bool) -> list[Blob]:
    """The uploaded result, if that is how it came. Either kind must hold something."""
    if request.result and request.result_ref:
        raise invalid("Give one of `result_ref` and `result`, not both.")
    if request.result:
        _require_content(not is_blank([request.result.content()]))
    if not request.result_ref:
        if is_required and not request.result:
            raise WaypostError(
                Code.RESULT_REF_REQUIRED,
                "This task closes only on a result. Give `result` (the work as plain text), "
                "or `result_ref` (the blob_id of a file that you uploaded).",
            )
        return []
    blob = blobs.find(tx, request.result_ref)
    if blob is None or blob.state != "sealed" or not blobs.may_pass_on(tx, recipient, blob):
        raise WaypostError(
            Code.RESULT_REF_NOT_FOUND,
            "`result_ref` is no sealed file of yours. Upload and commit it, then give its blob_id.",
        )
    [location] = locate(tx, [blob.blob_id])
    if location.content is not None:
        _require_content(not is_blank([location.content]))
    else:
        _require_content(
            not staged(tx, "blank", lambda store: is_blank(store.chunks(blob.blob_id, 0, blob.size_bytes)))
        )
    return [blob]


def _require_content(has_content: bool) -> None:
    if not has_content:
        raise WaypostError(Code.RESULT_REF_EMPTY, "The result is empty or blank. Bind a file that holds the work.")
