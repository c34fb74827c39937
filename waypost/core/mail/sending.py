"""message.send: what a message says, what it asks of its recipients, and what it answers."""

from collections.abc import Iterator
from typing import Any

from waypost.contract import limits, mail
from waypost.contract.errors import invalid, not_found, too_large
from waypost.contract.obligations import Expect, ListObligations
from waypost.contract.operations import agent
from waypost.core.crossing import boundary, departures
from waypost.core.feed import receipts
from waypost.core.files import blobs
from waypost.core.identity import access
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, audience, forwarding, messages, outgoing, send_limit
from waypost.core.mail.audience import Audience
from waypost.core.obligations import choices, closing, obligations, permissions
from waypost.core.runtime.rules import Followup, writes
from waypost.core.tasks import dependencies, leases
from waypost.store import clock
from waypost.store.sql.batching import Look
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.mail import Message, Obligation

_EXPECTED_BY_KIND: dict[str, Expect] = {"question": "reply", "task": "result"}


def _recipient_ids(tx: Transaction, sender: Principal, request: mail.Send) -> list[str]:
    """The recipients as sorted ids, so that a retry is recognised even if it spells or orders them differently."""
    found = {address: addressing.find(tx, sender.space_id, address) for address in request.recipient_ids or []}
    return sorted({actor.actor_id if actor else address for address, actor in found.items()})


def _looks(tx: Transaction, sender: Principal, request: mail.Send) -> Iterator[Look]:
    if request.recipient_ids:
        yield addressing.first_look(tx, sender.space_id, request.recipient_ids[0])
    if tx.settings.send_limit_per_hour:
        yield send_limit.look(tx, sender)


async def _wait_for_the_answer(after: Followup) -> None:
    # The retry of a pruned send has no obligations.
    if after.request.wait_seconds and after.result.obligations:
        waiting = ListObligations(message_id=after.result.message_id, wait_seconds=after.request.wait_seconds, limit=1)
        after.result.answer = (await after.call(after.caller, agent.LIST_OBLIGATIONS, waiting)).answer
        if after.result.answer:
            after.result.honest_note, after.result.brief_note = "Stored, and `answer` says how it ended.", None


@writes(
    agent.SEND,
    compared_ids=_recipient_ids,
    looks=_looks,
    resource="message_id",
    resource_prefix="msg",
    afterwards=_wait_for_the_answer,
)
def send(tx: Transaction, sender: Principal, request: mail.Send) -> mail.Sent:
    original, own = _answered(tx, sender, request)
    owed = own if own and own.status == "open" else None
    expect = _expectation(request)
    to = audience.of_send(tx, sender, request, original, owed, expect)
    draft = _draft(tx, sender, request, original, expect, to)
    is_choice = choices.is_made(request, original, own)
    if request.after:
        boundary.require_no_dependencies(tx, draft.recipient_ids)
    needed = dependencies.checked(tx, sender, request.after, len(draft.recipient_ids)) if request.after else []
    if expect == "result":
        draft.terms = _terms(request, to, needed)
    elif to.is_answered_once:
        draft.terms = {"answered_once": True}
    send_limit.check(tx, sender)

    published = outgoing.publish(tx, sender, to.reached, draft, request.attachments or [])
    audience.record(tx, sender.space_id, to, published.thread_id)
    if needed:
        _add_dependencies(tx, sender, published, needed)
    is_answer = is_choice or (owed and owed.expect == "reply" and request.kind != "question" and not _is_blank(draft))
    if owed and is_answer and owed.asker_id in draft.recipient_ids:
        owed = closing.end(tx, sender.space_id, owed, "closed", closed_by_message_id=published.message_id)
        if owed.permission_input:
            permissions.note_answer(tx, owed, draft, published)
    if original and (request.ack or (own and "receipt.write" in sender.scopes)):
        receipts.sign(tx, sender, receipts.Item.of_message(original), request.ack or "read")
    if expect in leases.QUESTIONS and to.thread_id:
        leases.follow_question(tx, sender.actor_id, published.position)
    departures.mail(tx, published.position, draft.recipient_ids, is_choice=is_choice)
    return _sent(tx, sender, to, draft, published, owed)


def _is_blank(draft: messages.Draft) -> bool:
    return not (draft.text.strip() or draft.attachments or draft.options or draft.metadata or draft.source)


def _answered(tx: Transaction, sender: Principal, request: mail.Send) -> tuple[Message | None, Obligation | None]:
    """The message that this one replies to, and the sender's obligation for it."""
    if request.in_reply_to is None:
        if request.ack:
            raise invalid("`ack` signs the message in `in_reply_to`. Give that too, or leave `ack` out.")
        return None, None
    if request.ack:
        access.require_scope(sender, "receipt.write", "`ack`")
    original = messages.in_space(tx, sender.space_id, request.in_reply_to)
    own = obligations.get(tx, original.position, sender.actor_id)
    is_owed = own and own.status == "open"
    if not (is_owed or original.producer_id == sender.actor_id or messages.can_read(tx, sender, original)):
        raise not_found("message")
    return original, own


def _expectation(request: mail.Send) -> Expect:
    if request.expect == "nothing" and request.due_in_seconds:
        raise invalid(
            "`due_in_seconds` needs something to wait for. Set `expect` to read, reply, choice or result."
        ).because("deadline_needs_answer")
    expect = request.expect or _EXPECTED_BY_KIND.get(request.kind) or ("read" if request.due_in_seconds else "nothing")
    if expect == "nothing" and request.wait_seconds:
        raise invalid("`wait_seconds` waits for an answer, and this asks for none. Set `kind` to question or task.")
    if expect != "result" and (request.after or request.needs_acceptance):
        raise invalid("`after` and `needs_acceptance` go only with a task. Set `kind` to task.")
    if expect == "choice":
        choices.check_options(request.body.options if request.body else None)
    return expect


def _draft(
    tx: Transaction, sender: Principal, request: mail.Send, original: Message | None, expect: str, to: Audience
) -> messages.Draft:
    forwarded = forwarding.original_of(tx, sender, request.forward_id) if request.forward_id else None
    draft = messages.Draft(
        sender_id=sender.actor_id,
        recipient_ids=[],
        subject=_subject(request, original, forwarded),
        text=request.body.text if request.body else "",
        kind=request.kind,
        options=request.body.options if request.body else None,
        note=request.note,
        source=request.source.model_dump() if request.source else None,
        metadata=request.metadata,
        attachments=_referenced(tx, sender, request),
        thread_id=to.thread_id,
        in_reply_to=request.in_reply_to,
        expect=expect,
        due_at=clock.later(tx.now, request.due_in_seconds) if request.due_in_seconds else None,
    )
    to.address(draft)
    if forwarded:
        forwarding.add_to(tx, draft, forwarded, len(request.attachments or []))
    return draft


def _subject(request: mail.Send, original: Message | None, forwarded: Message | None) -> str:
    if request.subject is not None:
        return request.subject
    if original:
        return messages.reply_subject(original.subject)
    if forwarded:
        return forwarding.subject_for(forwarded.subject)
    raise invalid("`subject` is required, except in a reply or a forward.").because("field.missing", field="subject")


def _referenced(tx: Transaction, sender: Principal, request: mail.Send) -> list[Blob]:
    blob_ids, inline = request.attachment_ids or [], request.attachments or []
    if inline:
        access.require_scope(sender, "blob.write", "`attachments`")
    if len(blob_ids) + len(inline) > limits.MAX_MESSAGE_ATTACHMENTS:
        raise too_large("`attachments` with `attachment_ids`", limits.MAX_MESSAGE_ATTACHMENTS, "files")
    return [blobs.referable(tx, sender, blob_id) for blob_id in blob_ids]


def _terms(request: mail.Send, to: Audience, needed: list[Obligation]) -> dict[str, Any]:
    ready = "unclaimed" if to.group_id else "open"
    return {
        "status": ready if all(each.status == "closed" for each in needed) else "blocked",
        "group_id": to.group_id,
        "needs_acceptance": request.needs_acceptance,
    }


def _add_dependencies(
    tx: Transaction, sender: Principal, published: messages.Published, needed: list[Obligation]
) -> None:
    dependencies.add(tx, published.position, needed)
    for task in tx.find(Obligation, position=published.position, status="open"):
        dependencies.share_unscreened_results(tx, sender.space_id, task)


def _sent(
    tx: Transaction,
    sender: Principal,
    to: Audience,
    draft: messages.Draft,
    published: messages.Published,
    owed: Obligation | None,
) -> mail.Sent:
    last_read = {each.actor_id: each.last_read_at for each in to.reached}
    if to.group_id:
        last_read = {to.group_id: max(filter(None, last_read.values()), default=None)}
    note, advice = _note(sender, to, draft, owed), None
    if draft.expect in (*leases.QUESTIONS, "result"):
        advice = (
            "To wait for the answer, call waypost_commitments (POST /v0/obligations/list) with "
            f'{{"message_id": "{published.message_id}", "wait_seconds": {limits.MAX_WAIT_SECONDS}}}.'
        )
    return mail.Sent(
        resource_id=published.message_id,
        message_id=published.message_id,
        thread_id=published.thread_id,
        committed_at=tx.now,
        honest_note=f"{note} {advice}" if advice else note,
        brief_note=note if advice else None,
        not_reached=to.not_reached or None,
        obligations=[
            mail.NewObligation(
                obligation_id=obligation_id,
                recipient_id=recipient_id,
                status=draft.terms.get("status") or ("closed" if draft.expect == "nothing" else "open"),
                last_read_at=last_read[recipient_id],
            )
            for obligation_id, recipient_id in zip(published.obligation_ids, draft.recipient_ids, strict=True)
        ],
    )


def _note(sender: Principal, to: Audience, draft: messages.Draft, owed: Obligation | None) -> str:
    note = "Stored. Nobody has claimed it yet." if to.group_id else "Stored. Nobody has collected or read it yet."
    if outside := [each.handle for each in to.reached if each.kind == "outside"]:
        note += f" It waits to cross to another server, for {', '.join(outside)}."
    if to.is_answered_once and len(to.reached) > 1:
        note += " The first of these people to answer ends it for them all."
    if draft.terms.get("status") == "blocked":
        note += " It is blocked until the tasks in `after` are done."
    if not to.group_id:
        note += _obstacles(to, owed)
    elif not any(each.can_read for each in to.reached):
        note += " Its group has no member now who could."
    if to.not_reached:
        note += f" It did not go to {', '.join(f'@{handle}' for handle in to.not_reached)}, whom you can't write to."
    if owed and owed.expect == "result":
        note += f" You still owe the result: only `complete` closes {owed.obligation_id}."
    if owed and owed.expect == "choice" and owed.status == "open":
        note += " You still owe the choice: only a reply to its asker whose text is one of its options closes it."
    if owed and owed.expect == "reply" and owed.status == "open" and _is_blank(draft):
        note += " You still owe the answer: a reply with no text and no file closes nothing."
    if draft.expect in ("reply", "result") and not sender.reads_mail:
        note += " Your token can't read the answer; obligation.list shows whether one came."
    return note


def _obstacles(to: Audience, owed: Obligation | None) -> str:
    """What keeps recipients from reading it. A choice shows on its obligation, which needs no right to read mail."""
    chosen_for = owed.asker_id if owed and owed.expect == "choice" and owed.status == "closed" else None
    note, cannot_read = "", []
    for each in to.reached:
        if each.disabled:
            note += f" @{each.handle} is disabled, so this waits until it is enabled or has a successor."
        elif not each.can_read and each.actor_id == chosen_for:
            note += f" @{each.handle} can't read mail, but can see your choice and its note."
        elif not each.can_read and each.kind == "user":
            note += f" @{each.handle} can't read mail yet, so this waits until they join by invitation or get a token."
        elif not each.can_read:
            cannot_read.append(f"@{each.handle}")
    return f"{note} No token lets {', '.join(cannot_read)} read mail." if cannot_read else note
