"""Parcels of mail. At the peer, each goes through the handler that its sender called, as the outside Actor."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from waypost.contract import mail
from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.obligations import Complete
from waypost.contract.parsing import parse
from waypost.core.crossing import bodies, crossed, outcomes, outsiders
from waypost.core.identity import actors, groups
from waypost.core.links import parcels
from waypost.core.links.parcels import Arrived, Contents, Kind
from waypost.core.mail import addressing, messages, send_limit, sending, threads
from waypost.core.obligations import completing, finding, obligations
from waypost.core.runtime.canonical import from_json
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.crossing import CrossedAddress, CrossedMessage
from waypost.store.tables.identity import Actor
from waypost.store.tables.links import Link, Parcel
from waypost.store.tables.mail import Message, Obligation

_AWAITS_RECIPIENT = ("open", "unclaimed", "stalled")
_AS_SENT = ("kind", "subject", "source", "metadata", "expect", "needs_acceptance", "note")


def _contents(tx: Transaction, link: Link, parcel: Parcel) -> Contents | None:
    record = crossed.at(tx, link.link_id, parcel.position or 0)
    if record is None:
        return None
    message, asked = tx.one(Message, position=record.position), outcomes.sent_over(tx, link, record.position)
    if parcels.is_repeat(link, parcel) and all(each.ended_at and each.expect != "read" for each in asked):
        # The peer has lost it by a restore, but it had been settled, and must not be done twice.
        return None
    facts, files = parcels.facts_of(parcel), messages.fetchable(tx, message)
    first = crossed.first_in_thread(tx, link.link_id, message.thread_id)
    body = {
        "crossing_id": record.crossing_id,
        "sender": speaker_handle(tx, record),
        "to": [crossed.outsider(tx, each.recipient_id).handle for each in asked],
        "in_reply_to": facts.get("answers"),
        "thread": first and first.crossing_id,
        "kind": message.kind,
        "subject": message.subject,
        "body": {"text": message.body, "options": from_json(message.options)},
        "source": from_json(message.source),
        # What `complete` and `reassign` put there are ids of ours.
        "metadata": None if "outcome" in facts else _own_metadata(message, facts),
        "expect": asked[0].expect,
        "due_at": asked[0].due_at,
        "needs_acceptance": asked[0].needs_acceptance,
        "outcome": facts.get("outcome"),
        "is_aside": facts.get("is_aside"),
        "quotes_file": any(file.blob_id == message.quoted_id for file in files),
        "option": facts.get("option"),
        "note": None if facts.get("option") is None else message.note,
    }
    return Contents(body, files)


def speaker_handle(tx: Transaction, record: CrossedMessage) -> str:
    return actors.handle_as_given(tx.one(Actor, actor_id=record.speaker_id))


def _own_metadata(message: Message, facts: dict[str, Any]) -> dict[str, Any] | None:
    metadata = from_json(message.metadata_json) or {}
    return {key: value for key, value in metadata.items() if not (facts.get("is_copy") and key == "moved_from")} or None


def _arrived(tx: Transaction, link: Link, parcel: Arrived) -> None:
    letter = parse(bodies.Mail, parcel.body)
    if is_known(tx, link, letter.crossing_id):
        return
    sender_id = outsiders.speaking(tx, link, letter.sender)
    answered = crossed.named(tx, link.link_id, letter.in_reply_to)
    owed = obligations.get(tx, answered.position, sender_id) if answered else None
    for file in parcel.files:
        tx.update(Blob, {"blob_id": file.blob_id}, actor_id=sender_id, state="sealed", expires_at=None)
    file_ids = [file.blob_id for file in parcel.files]
    if letter.outcome and answered and owed and owed.status in _AWAITS_RECIPIENT:
        message = _complete(tx, link, letter, owed, file_ids)
        addresses = {owed.asker_id: [answered.speaker_id or ""]}
    elif letter.outcome and owed and owed.expect == "result" and owed.status in ("closed", "submitted"):
        raise finding.closed(owed)
    else:
        # A result that crossed a cancellation is kept too, as a reply that ends nothing.
        message, addresses = deliver(tx, link, letter, sender_id, file_ids)
    record_arrival(tx, link, message, letter.crossing_id, addresses, letter.due_at)


def is_known(tx: Transaction, link: Link, crossing_id: str | None) -> bool:
    earlier = crossed.named(tx, link.link_id, crossing_id)
    if earlier and not earlier.came_in:
        raise invalid("`crossing_id` is that of a message which this server sent.")
    return earlier is not None


def _complete(tx: Transaction, link: Link, letter: bodies.Mail, owed: Obligation, file_ids: list[str]) -> Message:
    if len(file_ids) > 1:
        raise invalid("A result binds one file.")
    if owed.status != "open":
        obligations.change(tx, owed, status="open")
    request = Complete(
        obligation_id=owed.obligation_id,
        outcome=letter.outcome or "done",
        result_ref=next(iter(file_ids), None),
        note=letter.body.text,
    )
    ended = completing.complete(tx, outsiders.principal(tx, link, owed.recipient_id), request)
    if letter.quotes_file and ended.result:
        tx.update(Message, {"message_id": ended.closed_by_message_id}, quoted_id=ended.result.blob_id)
    return tx.one(Message, message_id=ended.closed_by_message_id)


def deliver(
    tx: Transaction, link: Link, letter: bodies.Mail, sender_id: str, file_ids: list[str]
) -> tuple[Message, dict[str, list[str]]]:
    """Returns the message, and for each of its recipients the shared Actors and groups through which it got it."""
    answered = crossed.named(tx, link.link_id, letter.in_reply_to)
    original = tx.one(Message, position=answered.position) if answered else None
    if answered:
        _require_none_retired(tx, answered, letter.to)
    # By shared id: whom it stands for. An answer to what a member wrote in its group's name is for that member.
    targets = {shared_id: shared_id for shared_id in (shared_id_of(tx, link, handle) for handle in letter.to)}
    if answered and original and answered.speaker_id in targets:
        targets[answered.speaker_id] = original.producer_id
    in_thread = answered or crossed.named(tx, link.link_id, letter.thread)
    if in_thread:
        join_thread(tx, link, in_thread.thread_id, [sender_id, *targets.values()])
    is_reply = original and not letter.is_aside and messages.involves(tx, sender_id, original)
    request = mail.Send(
        recipient_ids=list(targets.values()),
        thread_id=in_thread.thread_id if in_thread else None,
        in_reply_to=original.message_id if original and is_reply else None,
        body=letter.body if letter.option is None else _chosen(original, letter.option),
        attachment_ids=file_ids,
        assign="each" if len(targets) > 1 else None,
        **{name: getattr(letter, name) for name in _AS_SENT},
    )
    sender = outsiders.principal(tx, link, sender_id, targets.values())
    send_limit.check_link(tx, link.link_id, sender)
    with naming_nobody():
        sent = sending.send(tx, sender, request)
    addresses = {
        each.recipient_id: [
            shared_id
            for shared_id, target_id in targets.items()
            if each.recipient_id == target_id or groups.has_member(tx, target_id, each.recipient_id)
        ]
        # A successor has taken over from whom it answers.
        or list(targets)[:1]
        for each in sent.obligations
    }
    return tx.one(Message, message_id=sent.message_id), addresses


def _require_none_retired(tx: Transaction, answered: CrossedMessage, handles: list[str]) -> None:
    """The peer knows only handles, so an answer for a retired agent would go to whoever has taken its handle."""
    addressed_ids = [row.shared_id for row in tx.find(CrossedAddress, position=answered.position)]
    for actor_id in filter(None, {answered.speaker_id, *addressed_ids}):
        party = tx.one(Actor, actor_id=actor_id)
        handle = actors.handle_as_given(party)
        if party.retired_at and actors.handle_key(handle) in map(actors.handle_key, handles):
            raise WaypostError(Code.NOT_FOUND, f"The {handle!r} of the message that this answers has been retired.")


def _chosen(question: Message | None, place: int) -> mail.Body:
    options = (from_json(question.options) if question else None) or []
    if place >= len(options):
        raise invalid("It chooses an option that this server did not offer, or no longer has.")
    return mail.Body(text=options[place])


def shared_id_of(tx: Transaction, link: Link, handle: str) -> str:
    """The same refusal for one that is not shared as for one that doesn't exist."""
    found = addressing.find(tx, link.space_id, handle)
    if found is None or not crossed.is_shared(tx, link.link_id, found.actor_id):
        raise WaypostError(Code.NOT_FOUND, f"It shares no {handle!r} with your server.")
    return found.actor_id


def join_thread(tx: Transaction, link: Link, thread_id: str, actor_ids: list[str]) -> None:
    """Who may post is for each server to decide about its own Actors. Membership shows no earlier mail."""
    for actor_id in set(actor_ids) - set(threads.member_ids(tx, link.space_id, thread_id)):
        threads.join(tx, thread_id, actor_id)


@contextmanager
def naming_nobody() -> Iterator[None]:
    """An agent is offered the nearest handles for one that it can't reach. A peer must not learn those."""
    try:
        yield
    except WaypostError as refusal:
        if "suggestions" in refusal.details:
            raise WaypostError(Code.NOT_FOUND, "A recipient is disabled there.") from None
        raise


def record_arrival(
    tx: Transaction, link: Link, message: Message, crossing_id: str, addresses: dict[str, list[str]], due_at: str | None
) -> None:
    """The deadline is the asker's own moment, however long the parcel took, and its own server tells it of a miss."""
    crossed.record(tx, link.link_id, message, crossing_id, None)
    for obligation in tx.find(Obligation, position=message.position):
        for shared_id in addresses[obligation.recipient_id]:
            crossed.record_address(tx, obligation, shared_id)
        if due_at and obligation.expect != "nothing":
            obligations.change(tx, obligation, due_at=due_at)


MAIL = Kind("mail", _contents, _arrived, outcomes.stored, outcomes.failed)
