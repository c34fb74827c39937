"""Sending, reading and listing mail."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from waypost.contract import limits
from waypost.contract.blobs import Attachment, InlineFile
from waypost.contract.errors import invalid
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
    Note,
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
from waypost.contract.light.choices import Box, Kind
from waypost.contract.obligations import (
    Answer,
    BoundResult,
    DeliveryState,
    Expect,
    Obligation,
    Outside,
    SenderHandle,
    Status,
)
from waypost.contract.search import FoundFile, Moment, NoteHit

# A notice's `metadata.notice`. The facts of its sentence stand beside it:
#   overdue: obligation_id, message_id, asker, recipient, recipient_id, expect, state
#   send_limit: actor_id, handle, limit
#   write_limit: actor_id, handle, limit_mb
#   backlog_moved: former, successor, count
#   low_space: free_mb, floor_mb
#   backup_failed: reason
#   original_kept: blob_id, handle
#   task_lapsed, task_stalled, task_released: obligation_id, message_id, holder
#   task_ready: obligation_id, message_id
#   dependency_failed: obligation_id, message_id, needed_message_id, status
#   link_refused: message_id, to, link, code, reason
#   link_ended, link_unshared, link_unshared_there, link_cancelled_there: link, count, messages
NoticeCode = Literal[
    "task_lapsed",
    "task_stalled",
    "task_released",
    "task_ready",
    "dependency_failed",
    "overdue",
    "send_limit",
    "write_limit",
    "backlog_moved",
    "agent_retired",
    "low_space",
    "backup_failed",
    "original_kept",
    "link_refused",
    "link_ended",
    "link_unshared",
    "link_unshared_there",
    "link_cancelled_there",
]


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
    # Required, except in a forward.
    body: Body | None = None
    thread_id: Id | None = None
    in_reply_to: Id | None = None
    source: Source | None = None
    attachment_ids: Annotated[list[Id], at_most_items(limits.MAX_MESSAGE_ATTACHMENTS)] | None = None
    attachments: Annotated[list[InlineFile], at_most_items(limits.MAX_MESSAGE_ATTACHMENTS)] | None = None
    metadata: GivenMetadata | None = None
    expect: Expect | None = None
    due_in_seconds: DueSeconds | None = None
    ack: Literal["read", "processed"] | None = None
    # In a thread: write to all of its members that you may, and bring these in, with no earlier mail.
    reply_all: bool = False
    invite: Annotated[list[Address], at_most_items(limits.MAX_RECIPIENTS)] | None = None
    forward_id: Id | None = None
    # Goes with a choice, whose `body` must be the option alone.
    note: Note | None = None
    # For a task. `any`, the default for a group, makes one task that one recipient claims.
    assign: Literal["any", "each"] | None = None
    after: Annotated[list[Id], at_most_items(limits.MAX_DEPENDENCIES)] | None = None
    needs_acceptance: bool = False
    wait_seconds: Annotated[WaitSeconds, NOT_COMPARED] = 0

    @model_validator(mode="after")
    def _has_something_to_say(self) -> Self:
        if self.body is None and self.forward_id is None:
            raise invalid("`body` is required.").because("field.missing", field="body")
        return self


class NewObligation(Model):
    obligation_id: str
    recipient_id: str
    state: DeliveryState = "DELIVERY_PENDING"
    status: Annotated[Status | None, OMITTED_IF_UNSET] = None
    # When this recipient, or any member of this group, last signed anything as read. Null for never.
    last_read_at: Timestamp | None = None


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
    # The handles of those in the thread whom `reply_all` could not reach.
    not_reached: Annotated[list[str] | None, OMITTED_IF_UNSET] = None
    # With `wait_seconds`, if one came in time.
    answer: Annotated[Answer | None, OMITTED_IF_UNSET] = None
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
    # The recipients as the sender named them, where groups are among them or it is a task for whoever is free.
    addressed_ids: Annotated[list[str] | None, OMITTED_IF_UNSET] = None
    forward_id: Annotated[str | None, OMITTED_IF_UNSET] = None
    # What came with a choice.
    note: Annotated[str | None, OMITTED_IF_UNSET] = None
    outside: Outside = None


class OpenMessage(GetMessage, AgentWrite):
    # Given, it asks for one part of the body, from that character; only the last part signs.
    offset: Count | None = None
    # False for a program that has yet to see whether it can show the message whole.
    sign: bool = True


class TaskInput(Model):
    """The result of a task that this one waited for, or another's result of this task that was sent back."""

    message_id: str
    result_message_id: str
    sender: SenderHandle
    preview: str
    result: BoundResult | None
    sent_back: Annotated[bool | None, OMITTED_IF_UNSET] = None


class OpenedMessage(Message):
    sender: SenderHandle
    attachments: list[Attachment]
    obligation: Obligation | None
    inputs: Annotated[list[TaskInput] | None, OMITTED_IF_UNSET] = None
    # How many more results there are, which the privacy rules keep from you.
    inputs_withheld: Annotated[int | None, OMITTED_IF_UNSET] = None
    next_offset: int | None = None


class ListMail(AgentRequest, Paged):
    box: Box | None = None
    query: Line | None = None
    thread_id: Id | None = None
    sender: Annotated[Address | None, Field(validation_alias="from", serialization_alias="from")] = None
    after_message_id: Id | None = None
    since: Moment = None
    until: Moment = None
    wait_seconds: WaitSeconds = 0


class MailItem(Model):
    message_id: str
    thread_id: str
    sender: SenderHandle
    to: list[str]
    outside: Outside = None
    kind: Kind
    subject: str
    # Its start. In a search, the passage that matched, and the attachment if that is where it stands.
    preview: str
    found_in: Annotated[FoundFile | None, OMITTED_IF_UNSET] = None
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
    claimable_count: int = 0
    # On the first page of a search in all boxes: the first notes that match too. `memory.search` gives them all.
    notes: Annotated[list[NoteHit] | None, OMITTED_IF_UNSET] = None
    has_more_notes: Annotated[bool | None, OMITTED_IF_UNSET] = None
