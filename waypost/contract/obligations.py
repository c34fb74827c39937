"""Obligations: how far a message got with each recipient, what is still owed, and wakes."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract import limits
from waypost.contract.blobs import InlineFile
from waypost.contract.fields import (
    AgentRequest,
    AgentWrite,
    Committed,
    DueSeconds,
    Id,
    Label,
    Line,
    Model,
    Page,
    Paged,
    Text,
    Timestamp,
    at_most_items,
)
from waypost.contract.receipts import Signature

DeliveryState = Literal[
    "DELIVERY_PENDING", "DELIVERED_CONFIRMED", "DELIVERED_BY_FALLBACK", "READ", "CONSUMED", "AUDITED"
]
Expect = Literal["nothing", "read", "reply", "result"]
Status = Literal["open", "overdue", "closed", "declined", "failed", "cancelled", "reopened", "moved"]
WakeOutcome = Literal["ran", "failed"]
# The wire name is a Python keyword.
SenderHandle = Annotated[str, Field(validation_alias="from", serialization_alias="from")]


class BoundResult(Model):
    blob_id: str
    filename: str | None
    size_bytes: int
    sha256: str


class Wake(Model):
    wake_id: str
    consumer_id: str
    adapter: str
    started_at: Timestamp
    finished_at: Timestamp | None
    outcome: WakeOutcome | None
    detail: str | None


class Obligation(Model):
    obligation_id: str
    message_id: str
    thread_id: str
    subject: str
    sender: SenderHandle
    to: str
    asker_id: str
    recipient_id: str
    committed_at: Timestamp
    expect: Expect
    status: Status
    state: DeliveryState
    path: Literal["direct", "fallback"] | None
    honest_note: str
    due_at: Timestamp | None
    receipts: list[Signature]
    last_wake: Wake | None
    recipient_last_receipt_at: Timestamp | None
    closed_by_message_id: str | None
    result: BoundResult | None


class ListObligations(AgentRequest, Paged):
    side: Literal["owed_by_me", "owed_to_me", "both"] = "both"
    message_id: Id | None = None
    include_closed: bool = False


class ObligationPage(Page[Obligation]):
    pass


class Complete(AgentWrite):
    obligation_id: Id
    outcome: Literal["done", "declined", "failed"] = "done"
    result_ref: Line | None = None
    result: InlineFile | None = None
    note: Text | None = None


class Revise(AgentWrite):
    obligation_id: Id
    action: Literal["cancel", "reopen"]
    note: Text
    due_in_seconds: DueSeconds | None = None


class EndedObligation(Obligation, Committed):
    pass


class RevisedObligation(EndedObligation):
    # What a reopening asks anew.
    new_message_id: str | None = None
    new_obligation_id: str | None = None


class StartWake(AgentWrite):
    adapter: Label
    message_ids: Annotated[list[Id], Field(min_length=1), at_most_items(limits.MAX_ACK_ITEMS)]


class FinishWake(AgentWrite):
    wake_id: Id
    outcome: WakeOutcome
    detail: Line | None = None


class RecordedWake(Wake, Committed):
    pass
