"""Tasks that go to whoever is free: claiming one, keeping its lease, and being woken for one."""

from typing import Annotated

from waypost.contract.fields import (
    NOT_COMPARED,
    OMITTED_IF_UNSET,
    AgentRequest,
    AgentWrite,
    Committed,
    Count,
    Id,
    LeaseSeconds,
    Model,
    Note,
    Timestamp,
    WaitSeconds,
)
from waypost.contract.mail import OpenedMessage


class Claim(AgentWrite):
    # Left out, the oldest task that is ready.
    message_id: Id | None = None
    wait_seconds: Annotated[WaitSeconds, NOT_COMPARED] = 0
    lease_seconds: LeaseSeconds | None = None
    # As for `message.open`: given, it asks for one part of the body, and only the last part signs `read`.
    offset: Annotated[Count | None, NOT_COMPARED] = None
    sign: Annotated[bool, NOT_COMPARED] = True


class Claimed(Model):
    # The record of a claim holds this id and none of the task's text, so a retry opens the task afresh.
    message_id: Annotated[str | None, OMITTED_IF_UNSET] = None
    task: OpenedMessage | None = None


class ReportProgress(AgentWrite):
    obligation_id: Id
    note: Note | None = None
    lease_seconds: LeaseSeconds | None = None
    # Set by a program that renews for the holder. That works only up to a day after the holder's own last call.
    automatic: bool = False


class Progress(Committed):
    obligation_id: str
    # Null for a task that was sent to its recipient directly, which has no lease.
    lease_ends_at: Timestamp | None
    lease_seconds: int | None


class AwaitOffer(AgentRequest):
    wait_seconds: WaitSeconds = 0


class Offer(Model):
    # The free task that this agent is to be woken for. No other member is offered it for a minute.
    message_id: str | None
