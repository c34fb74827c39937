"""Stored messages: publishing one, and who may read it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import bindparam, exists, select

from waypost.contract import limits, mail
from waypost.contract.errors import not_found
from waypost.contract.light.choices import OUTSIDE_PREFIX
from waypost.contract.operations import agent
from waypost.core.feed import positions
from waypost.core.identity.actors import is_outside
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, message_scan
from waypost.core.obligations import obligations
from waypost.core.runtime.canonical import from_json, to_json
from waypost.core.runtime.rules import reads
from waypost.core.search import indexing
from waypost.store import clock
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob, blobs
from waypost.store.tables.mail import (
    BODY_START_CHARACTERS,
    PREVIEW,
    Message,
    MessageAttachment,
    MessageReader,
    messages,
)

# A list reads a body up to this long for its preview. A longer one may run over into pages of its own.
_SHORT_BODY_CHARACTERS = 2048
# Indexing one field of metadata takes about as long as so much text.
_METADATA_KEY_BYTES = 128

_LONG = ("body_start", "source", "options", "metadata_json", "note", "body")
_HEADS = select(*(column for column in messages.c if column.name not in _LONG))
_HEADS_AT = _HEADS.where(one_of(messages.c.position, "positions"))
_HEAD_AT = _HEADS.where(messages.c.position == bindparam("position"))
_PREVIEWED_HEADS_AT = _HEADS_AT.add_columns(PREVIEW)
_GONE_AMONG = select(blobs.c.blob_id).where(one_of(blobs.c.blob_id, "ids"), unindexed(blobs.c.state) != "sealed")
_HEADS_BY_ID = _HEADS.where(one_of(messages.c.message_id, "ids"))


_INVOLVES = select(
    exists().where(messages.c.position == bindparam("position"), message_scan.involves_party("actor_id"))
)


class Place(NamedTuple):
    """The Space that a message is published in. A Principal serves as one too."""

    space_id: str
    space_number: int


@dataclass(slots=True)
class Draft:
    sender_id: str
    recipient_ids: list[str]
    subject: str
    text: str
    kind: str = "info"
    options: list[str] | None = None
    source: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    attachments: list[Blob] = field(default_factory=list)
    thread_id: str | None = None
    in_reply_to: str | None = None
    expect: str = "nothing"
    due_at: str | None = None
    note: str | None = None
    quoted_id: str | None = None
    addressed_ids: list[str] = field(default_factory=list)
    # Groups and Actors that may read it without being recipients.
    reader_ids: list[str] = field(default_factory=list)
    # Whom the answer is for, if not its sender.
    asker_id: str | None = None
    # Further columns of a task's obligations.
    terms: dict[str, Any] = field(default_factory=dict)


class Published(NamedTuple):
    position: int
    message_id: str
    thread_id: str
    # One for each recipient, in their order.
    obligation_ids: list[str]


def publish(tx: Transaction, place: Place | Principal, draft: Draft, message_id: str | None = None) -> Published:
    """Store a message that has passed every check, with an obligation for each recipient."""
    message_id = message_id or clock.new_id("msg")
    thread_id = draft.thread_id or clock.related_id("thr", message_id)
    position = positions.take(tx, place.space_number)
    tx.insert_later(
        Message,
        position=position,
        message_id=message_id,
        space_id=place.space_id,
        producer_id=draft.sender_id,
        thread_id=thread_id,
        in_reply_to=draft.in_reply_to,
        kind=draft.kind,
        committed_at=tx.now,
        recipient_ids=" ".join(draft.recipient_ids),
        attachment_ids=" ".join([blob.blob_id for blob in draft.attachments]),
        subject=draft.subject,
        source=None if draft.source is None else to_json(draft.source),
        options=None if draft.options is None else to_json(draft.options),
        metadata_json=to_json(draft.metadata) if draft.metadata else None,
        **text_columns(draft.text),
        addressed_ids=" ".join(draft.addressed_ids) or None,
        quoted_id=draft.quoted_id,
        note=draft.note,
    )
    for reader_id in draft.reader_ids:
        tx.insert_later(MessageReader, position=position, reader_id=reader_id)
    for blob_id in {blob.blob_id for blob in draft.attachments}:
        tx.insert_later(MessageAttachment, blob_id=blob_id, position=position)
    obligation_ids = [clock.related_id("obl", message_id, f"_{index}") for index in range(len(draft.recipient_ids))]
    for obligation_id, recipient_id in zip(obligation_ids, draft.recipient_ids, strict=True):
        obligations.create(
            tx,
            obligation_id,
            position,
            recipient_id,
            asker_id=draft.asker_id or draft.sender_id,
            expect=draft.expect,
            due_at=draft.due_at,
            # A group is among the readers, and one that is made for this task has no row yet.
            to_person=recipient_id not in draft.reader_ids and addressing.is_person(tx, place.space_id, recipient_id),
            **draft.terms,
        )
    indexing.note_added(
        tx, place.space_id, len(draft.text) + _METADATA_KEY_BYTES * len(draft.metadata or ()), draft.attachments
    )
    tx.signals.update((place.space_id, draft.sender_id), draft.recipient_ids)
    return Published(position, message_id, thread_id, obligation_ids)


def text_columns(text: str) -> dict[str, Any]:
    return {"body": text, "body_start": text[:BODY_START_CHARACTERS] if len(text) > _SHORT_BODY_CHARACTERS else None}


def draft_of(tx: Transaction, message: Message) -> Draft:
    return Draft(
        sender_id=message.producer_id,
        recipient_ids=message.recipient_ids.split(),
        subject=message.subject,
        text=message.body,
        kind=message.kind,
        options=from_json(message.options),
        source=from_json(message.source),
        metadata=from_json(message.metadata_json),
        attachments=attached(tx, message),
        thread_id=message.thread_id,
        in_reply_to=message.in_reply_to,
        note=message.note,
        quoted_id=message.quoted_id,
        addressed_ids=(message.addressed_ids or "").split(),
        reader_ids=[row.reader_id for row in tx.find(MessageReader, position=message.position)],
    )


def reply_to(original: Message, sender_id: str, recipient_ids: list[str], text: str) -> Draft:
    subject = reply_subject(original.subject)
    return Draft(sender_id, recipient_ids, subject, text, thread_id=original.thread_id, in_reply_to=original.message_id)


def attachment_counts(tx: Transaction, heads: Iterable[Any]) -> dict[int, int]:
    """How many files can be fetched from each message, by its position. Erased ones don't count."""
    listed = {head.position: head.attachment_ids.split() for head in heads}
    blob_ids = list({blob_id for each in listed.values() for blob_id in each})
    gone = set(tx.scalars(_GONE_AMONG, ids=blob_ids) if blob_ids else ())
    return {position: sum(blob_id not in gone for blob_id in each) for position, each in listed.items()}


def attached(tx: Transaction, message: Message) -> list[Blob]:
    return [tx.one(Blob, blob_id=blob_id) for blob_id in message.attachment_ids.split()]


def fetchable(tx: Transaction, message: Message) -> list[Blob]:
    """Its attachments that have not been erased."""
    return [blob for blob in attached(tx, message) if blob.state == "sealed"]


def reply_subject(subject: str) -> str:
    return subject if subject[:3].lower() == "re:" else clipped_subject(f"Re: {subject}")


def clipped_subject(subject: str) -> str:
    return subject.encode()[: limits.MAX_SUBJECT_BYTES].decode(errors="ignore")


def head_at(tx: Transaction, position: int) -> Message:
    """A message that must exist, without its long columns."""
    [head] = tx.recall(_HEAD_AT, position=position)
    return head


def heads_at(tx: Transaction, wanted: Iterable[int], *, with_previews: bool = False) -> dict[int, Message]:
    """Messages without their long columns."""
    listed = list(wanted)
    heads = tx.rows(_PREVIEWED_HEADS_AT if with_previews else _HEADS_AT, positions=listed) if listed else []
    return {head.position: head for head in heads}


def heads_by_id(tx: Transaction, space_id: str, message_ids: list[str]) -> dict[str, Message]:
    return {head.message_id: head for head in tx.rows(_HEADS_BY_ID, ids=message_ids) if head.space_id == space_id}


def in_space(tx: Transaction, space_id: str, message_id: str) -> Message:
    message = tx.get(Message, message_id=message_id)
    if message is None or message.space_id != space_id:
        raise not_found("message")
    return message


def is_recipient(actor_id: str, message: Message) -> bool:
    return actor_id in message.recipient_ids.split()


def crosses(message: Message) -> bool | None:
    """The `outside` of a result, which is left out for mail that stays at home."""
    return is_outside(message.producer_id) or OUTSIDE_PREFIX in message.recipient_ids or None


def involves(tx: Transaction, actor_id: str, message: Message) -> bool:
    """Whether an Actor may read it with any token that reads mail."""
    is_party = message.producer_id == actor_id or is_recipient(actor_id, message)
    return is_party or bool(tx.scalar(_INVOLVES, position=message.position, actor_id=actor_id))


def can_read(tx: Transaction, principal: Principal, message: Message) -> bool:
    return principal.observes or (principal.reads_mail and involves(tx, principal.actor_id, message))


def readable(tx: Transaction, principal: Principal, message_id: str) -> Message:
    message = in_space(tx, principal.space_id, message_id)
    if not can_read(tx, principal, message):
        raise not_found("message")
    return message


def fields_of(tx: Transaction, message: Message) -> dict[str, Any]:
    """The fields of the wire's Message."""
    source, files = from_json(message.source), attached(tx, message)
    # Not only forwards set `quoted_id`: a result sets it to its file, and a reopened question to the message that it
    # replies to.
    is_forward = (message.quoted_id or "").startswith("msg_") and message.quoted_id != message.in_reply_to
    return {
        "message_id": message.message_id,
        "space_id": message.space_id,
        "producer_id": message.producer_id,
        "thread_id": message.thread_id,
        "committed_at": message.committed_at,
        "recipient_ids": message.recipient_ids.split(),
        "in_reply_to": message.in_reply_to,
        "kind": message.kind,
        "subject": message.subject,
        "body": mail.Body(text=message.body, options=from_json(message.options)),
        "source": None if source is None else mail.Source(**source),
        "attachment_ids": [blob.blob_id for blob in files if blob.state == "sealed"],
        "erased_attachment_ids": [blob.blob_id for blob in files if blob.state != "sealed"],
        "metadata": from_json(message.metadata_json) or {},
        "addressed_ids": message.addressed_ids.split() if message.addressed_ids else None,
        "forward_id": message.quoted_id if is_forward else None,
        "note": message.note,
        "outside": crosses(message),
    }


@reads(agent.GET_MESSAGE, quick=True)
def get(tx: Transaction, principal: Principal, request: mail.GetMessage) -> mail.Message:
    return mail.Message(**fields_of(tx, readable(tx, principal, request.message_id)))
