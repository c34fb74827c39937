"""Sending, reading and listing mail."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract import limits
from waypost.contract.blobs import Attachment, InlineFile
from waypost.contract.fields import (
    NOT_COMPARED,
    OMITTED_IF_UNSET,
    Address,
    AgentRequest,
    AgentWrite,
    Committed,
    Count,
    DueSeconds,
    GivenMetadata,
    Id,
    Line,
    Metadata,
    Model,
    Page,
    Paged,
    Request,
    Text,
    Timestamp,
    Url,
    WaitSeconds,
    at_most_bytes,
    at_most_items,
)
from waypost.contract.obligations import DeliveryState, Expect, Obligation, SenderHandle, Status

Kind = Literal["info", "question", "result", "todo_suggestion", "memory_notice", "processing_result", "task"]
Box = Literal["unread", "inbox", "sent", "all"]
# A notice's `metadata.notice`. The facts of its sentence stand beside it:
#   overdue: obligation_id, message_id, asker, recipient, recipient_id, expect, state
#   send_limit: actor_id, handle, limit
#   write_limit: actor_id, handle, limit_mb
#   backlog_moved: former, successor, count
#   low_space: free_mb, floor_mb
#   original_kept: blob_id, handle
NoticeCode = Literal["overdue", "send_limit", "write_limit", "backlog_moved", "low_space", "original_kept"]


class Body(Request):
    text: Text
    options: Annotated[Annotated[list[Line], at_most_items(limits.MAX_OPTIONS)] | None, OMITTED_IF_UNSET] = None


class Source(Request):
    native_thread_id: Annotated[Line | None, OMITTED_IF_UNSET] = None
    native_message_id: Annotated[Line | None, OMITTED_IF_UNSET] = None
    url: Annotated[Url | None, OMITTED_IF_UNSET] = None


class Send(AgentWrite):
    # A retry may spell them in another way, so the handler compares the Actors that they name instead.
    recipient_ids: Annotated[Annotated[list[Address], at_most_items(limits.MAX_RECIPIENTS)] | None, NOT_COMPARED] = None
    kind: Kind = "info"
    subject: Annotated[str, at_most_bytes(limits.MAX_SUBJECT_BYTES)] | None = None
    body: Body
    thread_id: Id | None = None
    in_reply_to: Id | None = None
    source: Source | None = None
    attachment_ids: Annotated[list[Id], at_most_items(limits.MAX_MESSAGE_ATTACHMENTS)] | None = None
    attachments: Annotated[list[InlineFile], at_most_items(limits.MAX_MESSAGE_ATTACHMENTS)] | None = None
    metadata: GivenMetadata | None = None
    expect: Expect | None = None
    due_in_seconds: DueSeconds | None = None
    ack: Literal["read", "processed"] | None = None


class NewObligation(Model):
    obligation_id: str
    recipient_id: str
    state: DeliveryState = "DELIVERY_PENDING"


class Sent(Committed):
    resource_id: str
    message_id: str
    thread_id: str
    committed_at: Timestamp
    delivered: bool = False
    honest_note: str
    # Given when `honest_note` ends with how to wait for the answer: the note without that, for clients to word.
    brief_note: Annotated[str | None, OMITTED_IF_UNSET] = None
    obligations: list[NewObligation]
    duplicate: Annotated[bool | None, OMITTED_IF_UNSET] = None


class GetMessage(AgentRequest):
    message_id: Id


class Message(Model):
    message_id: str
    space_id: str
    producer_id: str
    thread_id: str
    committed_at: Timestamp
    envelope_version: int = 1
    recipient_ids: list[str]
    in_reply_to: str | None
    kind: Kind
    subject: str
    body: Body
    source: Source | None
    # Each of these can be fetched. Those that the owner has erased move to `erased_attachment_ids`.
    attachment_ids: list[str]
    erased_attachment_ids: list[str] = []
    metadata: Metadata


class OpenMessage(GetMessage, AgentWrite):
    # Given, it asks for one part of the body, from that character; only the last part signs.
    offset: Count | None = None


class OpenedMessage(Message):
    sender: SenderHandle
    attachments: list[Attachment]
    obligation: Obligation | None
    next_offset: int | None = None


class ListMail(AgentRequest, Paged):
    box: Box | None = None
    query: Line | None = None
    thread_id: Id | None = None
    sender: Annotated[Address | None, Field(validation_alias="from", serialization_alias="from")] = None
    after_message_id: Id | None = None
    wait_seconds: WaitSeconds = 0


class MailItem(Model):
    message_id: str
    thread_id: str
    sender: SenderHandle
    to: list[str]
    kind: Kind
    subject: str
    preview: str
    committed_at: Timestamp
    attachment_count: int
    obligation_id: Annotated[str | None, OMITTED_IF_UNSET] = None
    state: Annotated[DeliveryState | None, OMITTED_IF_UNSET] = None
    status: Annotated[Status | None, OMITTED_IF_UNSET] = None
    expect: Annotated[Expect | None, OMITTED_IF_UNSET] = None
    due_at: Annotated[Timestamp | None, OMITTED_IF_UNSET] = None


class MailPage(Page[MailItem]):
    unread_count: int
    owed_count: int
