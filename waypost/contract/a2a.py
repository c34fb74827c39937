"""A2A's view of the mailbox: published cards, and obligations that expect a result as tasks."""

from typing import Literal, NamedTuple

from waypost.contract.blobs import Attachment
from waypost.contract.errors import WaypostError, not_found
from waypost.contract.fields import AgentRequest, Id, Label, Line, Model, Paged, RequestId, Timestamp, WaitSeconds
from waypost.contract.mail import Message
from waypost.contract.obligations import Obligation

CARD_PATH = "/.well-known/agent-card.json"
KEYS_PATH = "/.well-known/jwks.json"

Phase = Literal["SUBMITTED", "WORKING", "INPUT_REQUIRED", "COMPLETED", "REJECTED", "FAILED", "CANCELED"]


def no_card() -> WaypostError:
    return not_found("Agent Card")


class PublishedCard(NamedTuple):
    space_id: str
    actor_id: str
    handle: str
    display_name: str
    description: str
    endpoint: str


class TaskStatus(NamedTuple):
    """Statuses sort as A2A lists tasks: by their last change."""

    updated_at: Timestamp
    task_id: str
    context_id: str
    phase: Phase
    # The agent's open question, or the message that ended the task.
    message_id: str | None


class TaskMessage(Model):
    message: Message
    files: list[Attachment]


class Task(Model):
    status: TaskStatus
    obligation: Obligation
    # The status's message, and the messages so far. Both hold only what the caller's token may read.
    latest: TaskMessage | None
    history: list[TaskMessage]

    def is_settled(self) -> bool:
        """Whether it has ended or needs its caller."""
        return self.status.phase not in ("SUBMITTED", "WORKING")


class NameTask(AgentRequest):
    agent_id: Id
    task_id: Id


class GetTask(NameTask):
    history_length: int = 0
    # How long to wait for the task to end or to need the caller.
    wait_seconds: WaitSeconds = 0


class FindReplyTarget(NameTask):
    # The `request_id` that the reply will be sent under.
    reply_request_id: RequestId


class ReplyTarget(Model):
    context_id: str
    # None if the task has ended.
    in_reply_to: str | None


class TaskQuery(AgentRequest, Paged):
    agent_id: Id
    context_id: Line | None = None
    phase: Label | None = None
    updated_since: Label | None = None
    history_length: int = 0


class TaskPage(Model):
    tasks: list[Task]
    total: int
    next_cursor: str | None
