"""Obligations: how far a message got with each recipient, what is still owed, and wakes."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from waypost.contract import limits
from waypost.contract.blobs import InlineFile
from waypost.contract.fields import (
    OMITTED_IF_UNSET,
    Address,
    AgentRequest,
    AgentWrite,
    Committed,
    DueSeconds,
    FileContent,
    Id,
    Label,
    Line,
    Model,
    Page,
    Paged,
    Text,
    Timestamp,
    Url,
    WaitSeconds,
    at_most_items,
    at_most_keys,
)
from waypost.contract.light.choices import Expect
from waypost.contract.receipts import Route, Signature

DeliveryState = Literal[
    "DELIVERY_PENDING", "DELIVERED_CONFIRMED", "DELIVERED_BY_FALLBACK", "READ", "CONSUMED", "AUDITED"
]
Status = Literal[
    "open",
    "overdue",
    "unclaimed",
    "blocked",
    "stalled",
    "submitted",
    "closed",
    "declined",
    "failed",
    "cancelled",
    "reopened",
    "moved",
    # Of a question to a group of people: someone else was first.
    "answered_by_another",
]
WakeOutcome = Literal["ran", "failed"]
PermissionInput = Literal["whole", "redacted", "cut", "redacted_and_cut"]
# The wire name is a Python keyword.
SenderHandle = Annotated[str, Field(validation_alias="from", serialization_alias="from")]
# Set if its sender or one of its recipients is on a linked server. Such a handle has the form `handle@link`.
Outside = Annotated[bool | None, OMITTED_IF_UNSET]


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


class TaskNote(Model):
    sender: SenderHandle
    text: str
    at: Timestamp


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
    path: Route | None
    honest_note: str
    due_at: Timestamp | None
    receipts: list[Signature]
    last_wake: Wake | None
    recipient_last_receipt_at: Timestamp | None
    closed_by_message_id: str | None
    result: BoundResult | None
    # Each of the rest is left out where it doesn't apply.
    outside: Outside = None
    ended_at: Annotated[Timestamp | None, OMITTED_IF_UNSET] = None
    # The obligation that stands in its place, if it was reopened or moved.
    successor_id: Annotated[str | None, OMITTED_IF_UNSET] = None
    # Of a choice: what was chosen, and by whom.
    option: Annotated[str | None, OMITTED_IF_UNSET] = None
    chosen_by: Annotated[str | None, OMITTED_IF_UNSET] = None
    # With the status `answered_by_another`: who was first.
    answered_by: Annotated[str | None, OMITTED_IF_UNSET] = None
    # The choice's note, or the latest note on a task.
    note: Annotated[str | None, OMITTED_IF_UNSET] = None
    # Who wrote that note, if not `to`: an earlier holder, or the asker.
    note_by: Annotated[str | None, OMITTED_IF_UNSET] = None
    # A task's latest notes, oldest first. Only where one message is opened or asked about.
    notes: Annotated[list[TaskNote] | None, OMITTED_IF_UNSET] = None
    # The messages of the tasks that it waits for, or waited for.
    after: Annotated[list[str] | None, OMITTED_IF_UNSET] = None
    needs_acceptance: Annotated[bool | None, OMITTED_IF_UNSET] = None
    # Of a task for whoever is free. `to` is its holder, or its group while nobody holds it.
    group: Annotated[str | None, OMITTED_IF_UNSET] = None
    holder: Annotated[str | None, OMITTED_IF_UNSET] = None
    lease_ends_at: Annotated[Timestamp | None, OMITTED_IF_UNSET] = None
    # The holder waits on a question that it asked in the thread, so the lease doesn't run.
    lease_paused: Annotated[bool | None, OMITTED_IF_UNSET] = None
    lapses: Annotated[int | None, OMITTED_IF_UNSET] = None
    # Of a permission request: whether its text shows all of the tool's input.
    permission_input: Annotated[PermissionInput | None, OMITTED_IF_UNSET] = None


class Answer(Model):
    """How a question or task ended. `status` is `closed` or `submitted` for a real answer."""

    obligation_id: str
    status: Status
    sender: SenderHandle
    # The message that ended it. Its text comes only to a token that may read mail.
    message_id: str | None
    text: str | None
    outside: Outside = None
    option: Annotated[str | None, OMITTED_IF_UNSET] = None
    # Only of a choice. Comparing `option` with what was sent can't tell this, since a privacy rule may have changed it.
    is_first_option: Annotated[bool | None, OMITTED_IF_UNSET] = None
    note: Annotated[str | None, OMITTED_IF_UNSET] = None
    result: Annotated[BoundResult | None, OMITTED_IF_UNSET] = None

    @property
    def is_yes(self) -> bool:
        """Whether it is a choice's first option. An answer in free words is never a yes, since it may say no."""
        return self.status == "closed" and self.is_first_option is True


class ListObligations(AgentRequest, Paged):
    side: Literal["owed_by_me", "owed_to_me", "both", "claimable"] = "both"
    message_id: Id | None = None
    include_closed: bool = False
    # With the `message_id` of your own question or task: wait for its answer.
    wait_seconds: WaitSeconds = 0


class ObligationPage(Page[Obligation]):
    # Only with `wait_seconds`, and once one has come.
    answer: Annotated[Answer | None, OMITTED_IF_UNSET] = None


def _text_as_file(result: Any) -> Any:
    return {"filename": "result.txt", "text": result} if isinstance(result, str) else result


class Complete(AgentWrite):
    # Here and wherever else one is asked for, the message's id serves if that is unambiguous.
    obligation_id: Id
    outcome: Literal["done", "declined", "failed", "released"] = "done"
    result_ref: Line | None = None
    # Plain text is stored as the file result.txt.
    result: (
        Annotated[InlineFile, BeforeValidator(_text_as_file, json_schema_input_type=InlineFile | FileContent)] | None
    ) = None
    note: Text | None = None


class Revise(AgentWrite):
    obligation_id: Id
    action: Literal["cancel", "reopen", "accept", "reassign"]
    # Required to cancel or reopen.
    note: Text | None = None
    # Whom `reassign` gives it to. Left out, a group's task is free again.
    to: Address | None = None
    due_in_seconds: DueSeconds | None = None


class EndedObligation(Obligation, Committed):
    pass


class RevisedObligation(EndedObligation):
    # What reopening or reassigning asks anew.
    new_message_id: str | None = None
    new_obligation_id: str | None = None


class AskPermission(AgentWrite):
    tool: Annotated[Line, Field(min_length=1)]
    folder: Url
    # The tool's input, as text by name.
    input: Annotated[dict[Annotated[Line, Field(pattern=r"^\S")], FileContent], at_most_keys(limits.MAX_INPUT_FIELDS)]
    # Whether the caller had to leave some of the input out.
    is_cut: bool = False


class RenewPermission(AgentRequest):
    obligation_id: Id


class PermissionRequest(Committed):
    message_id: str
    obligation_id: str
    # It is withdrawn unless it is renewed within this time.
    lease_seconds: int = limits.PERMISSION_LEASE_SECONDS


class StartWake(AgentWrite):
    adapter: Label
    message_ids: Annotated[list[Id], Field(min_length=1), at_most_items(limits.MAX_ACK_ITEMS)]


class FinishWake(AgentWrite):
    wake_id: Id
    outcome: WakeOutcome
    detail: Line | None = None


class RecordedWake(Wake, Committed):
    pass
