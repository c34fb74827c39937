"""message.send: who gets a message, in which thread, and what it asks of them."""

from waypost.contract import limits, mail
from waypost.contract.errors import forbidden, invalid, not_found, too_large
from waypost.contract.obligations import Expect
from waypost.contract.operations import agent
from waypost.core.feed import receipts
from waypost.core.files import blobs
from waypost.core.identity import access
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages, outgoing, send_limit, threads
from waypost.core.mail.addressing import Addressee
from waypost.core.obligations import obligations
from waypost.core.runtime.rules import writes
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.mail import Message, Obligation

_EXPECTED_BY_KIND: dict[str, Expect] = {"question": "reply", "task": "result"}


def _recipient_ids(tx: Transaction, sender: Principal, request: mail.Send) -> list[str]:
    """A retry may spell and order its recipients in another way."""
    found = {address: addressing.find(tx, sender.space_id, address) for address in request.recipient_ids or []}
    return sorted({actor.actor_id if actor else address for address, actor in found.items()})


@writes(agent.SEND, compared_ids=_recipient_ids, resource="message_id", resource_prefix="msg")
def send(tx: Transaction, sender: Principal, request: mail.Send) -> mail.Sent:
    original, owed = _answered(tx, sender, request)
    addresses = request.recipient_ids or _default_recipients(sender, original)
    recipients = addressing.recipients(tx, sender, addresses, owed.asker_id if owed else None)
    draft = messages.Draft(
        sender_id=sender.actor_id,
        recipient_ids=[recipient.actor_id for recipient in recipients],
        subject=_subject(request, original),
        text=request.body.text,
        kind=request.kind,
        options=request.body.options,
        source=request.source.model_dump() if request.source else None,
        metadata=request.metadata,
        attachments=_referenced(tx, sender, request),
        thread_id=_thread(tx, sender, request, original, recipients),
        in_reply_to=request.in_reply_to,
        expect=_expectation(request),
        due_at=clock.later(tx.now, request.due_in_seconds) if request.due_in_seconds else None,
    )
    send_limit.check(tx, sender)

    published = outgoing.publish(tx, sender, recipients, draft, request.attachments or [])
    if owed and owed.expect == "reply" and request.kind != "question" and owed.asker_id in draft.recipient_ids:
        obligations.end(tx, owed, "closed", closed_by_message_id=published.message_id)
    if original and request.ack:
        receipts.sign(tx, sender, receipts.Item.of_message(original), request.ack)
    note, advice = _note_and_advice(sender, recipients, draft.expect, published, owed)
    return mail.Sent(
        resource_id=published.message_id,
        message_id=published.message_id,
        thread_id=published.thread_id,
        committed_at=tx.now,
        honest_note=f"{note} {advice}" if advice else note,
        brief_note=note if advice else None,
        obligations=[
            mail.NewObligation(obligation_id=obligation_id, recipient_id=recipient_id)
            for obligation_id, recipient_id in zip(published.obligation_ids, draft.recipient_ids, strict=True)
        ],
    )


def _answered(tx: Transaction, sender: Principal, request: mail.Send) -> tuple[Message | None, Obligation | None]:
    """The message that this one replies to, and what the sender still owes for it."""
    if request.in_reply_to is None:
        if request.ack:
            raise invalid("`ack` signs the message in `in_reply_to`. Give that too, or leave `ack` out.")
        return None, None
    if request.ack:
        access.require_scope(sender, "receipt.write", "`ack`")
    original = messages.in_space(tx, sender.space_id, request.in_reply_to)
    obligation = obligations.get(tx, original.position, sender.actor_id)
    owed = obligation if obligation and obligation.status == "open" else None
    if not (owed or original.producer_id == sender.actor_id or messages.can_read(tx, sender, original)):
        raise not_found("message")
    return original, owed


def _default_recipients(sender: Principal, original: Message | None) -> list[str]:
    if original is None:
        return [sender.default_recipient_id]
    # A follow-up to one's own message is for those who got it.
    return original.recipient_ids.split() if original.producer_id == sender.actor_id else [original.producer_id]


def _subject(request: mail.Send, original: Message | None) -> str:
    if request.subject is not None:
        return request.subject
    if original is None:
        raise invalid("`subject` is required, except in a reply.")
    return messages.reply_subject(original.subject)


def _thread(
    tx: Transaction, sender: Principal, request: mail.Send, original: Message | None, recipients: list[Addressee]
) -> str | None:
    if original and request.thread_id not in (None, original.thread_id):
        raise invalid("`thread_id` is not the thread of `in_reply_to`. Leave it out.")
    thread_id = original.thread_id if original else request.thread_id
    if thread_id is None:
        return None
    members = threads.member_ids(tx, sender.space_id, thread_id)
    if not members or sender.actor_id not in (*members, sender.owner_id):
        raise not_found("thread")
    for recipient in recipients:
        if recipient.actor_id not in (*members, sender.owner_id):
            raise forbidden(
                f"@{recipient.handle} is not in this thread, and only the owner adds members. "
                "Start a new thread: leave out `thread_id` and `in_reply_to`."
            )
    return thread_id


def _referenced(tx: Transaction, sender: Principal, request: mail.Send) -> list[Blob]:
    blob_ids, inline = request.attachment_ids or [], request.attachments or []
    if inline:
        access.require_scope(sender, "blob.write", "`attachments`")
    if len(blob_ids) + len(inline) > limits.MAX_MESSAGE_ATTACHMENTS:
        raise too_large("`attachments` with `attachment_ids`", limits.MAX_MESSAGE_ATTACHMENTS, "files")
    return [blobs.referable(tx, sender, blob_id) for blob_id in blob_ids]


def _expectation(request: mail.Send) -> Expect:
    if request.expect == "nothing" and request.due_in_seconds:
        raise invalid("`due_in_seconds` needs something to wait for. Set `expect` to read, reply or result.")
    return request.expect or _EXPECTED_BY_KIND.get(request.kind) or ("read" if request.due_in_seconds else "nothing")


def _note_and_advice(
    sender: Principal, recipients: list[Addressee], expect: str, published: messages.Published, owed: Obligation | None
) -> tuple[str, str | None]:
    """What the sender should know, and how to wait for the answer if there is one to wait for."""
    note = "Stored. Nobody has collected or read it yet."
    if cannot_read := [f"@{recipient.handle}" for recipient in recipients if not recipient.can_read]:
        note += f" No token lets {', '.join(cannot_read)} read mail."
    if owed and owed.expect == "result":
        note += f" You still owe the result: only `complete` closes {owed.obligation_id}."
    if expect not in ("reply", "result"):
        return note, None
    if not sender.reads_mail:
        return f"{note} Your token can't read the answer; obligation.list shows whether one came.", None
    return note, (
        "To wait for the answer, call waypost_mail (POST /v0/mail) with "
        f'{{"thread_id": "{published.thread_id}", "after_message_id": "{published.message_id}", '
        f'"wait_seconds": {limits.MAX_WAIT_SECONDS}}}.'
    )
