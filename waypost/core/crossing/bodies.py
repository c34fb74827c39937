"""What the parcels say. A peer is a caller like any other, so every field has a limit.

A handle here is bare, as its own server knows it. A message is named by its `crossing_id`.
"""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from waypost.contract import limits
from waypost.contract.fields import GivenMetadata, Id, Line, Note, Request, Text, at_most_bytes, at_most_items
from waypost.contract.mail import Body, Kind, Source
from waypost.contract.obligations import Expect
from waypost.contract.receipts import Stage


def _check_moment(moment: str) -> str:
    datetime.fromisoformat(moment)
    return moment


Handle = Annotated[str, Field(min_length=1, max_length=64)]
Handles = Annotated[list[Handle], Field(min_length=1), at_most_items(limits.MAX_RECIPIENTS)]
Moment = Annotated[str, Field(pattern=r"^2[0-9]{3}-[0-9-]{5}T[0-9:]{8}\.[0-9]{3}Z$"), AfterValidator(_check_moment)]
# `resume` frees a stalled task, and `release` one that is held. `withdraw` cancels only what has not ended.
Action = Literal["cancel", "withdraw", "accept", "reopen", "resume", "release"]


class SharedHandle(Request):
    handle: Handle
    kind: Literal["agent", "user", "client", "group"]
    description: Line = ""


class Directory(Request):
    """All that its server shares now."""

    shared: Annotated[list[SharedHandle], at_most_items(limits.MAX_LIST_ITEMS)]


class Mail(Request):
    crossing_id: Id
    sender: Handle
    to: Handles
    in_reply_to: Id | None = None
    # The first message of its thread that crossed.
    thread: Id | None = None
    kind: Kind
    subject: Annotated[str, at_most_bytes(limits.MAX_SUBJECT_BYTES)]
    body: Body
    source: Source | None = None
    metadata: GivenMetadata | None = None
    expect: Expect
    due_at: Moment | None = None
    needs_acceptance: bool = False
    # For a choice that is made. It goes by its place, since either side's privacy rules may have changed its words.
    option: Annotated[int, Field(ge=0, lt=limits.MAX_OPTIONS)] | None = None
    note: Note | None = None
    # For what `complete` wrote: how it ends `in_reply_to`, and whether its text repeats its file.
    outcome: Literal["done", "declined", "failed"] | None = None
    quotes_file: bool = False
    # One member's refusal, while its group may still answer. It ends nothing.
    is_aside: bool = False


class Revision(Request):
    """What an asker did about a message of its own."""

    about: Id
    to: Handles
    action: Action
    due_at: Moment | None = None
    # The message that says why, if one goes with it.
    crossing_id: Id | None = None
    sender: Handle | None = None
    text: Text | None = None


class Report(Request):
    """What a recipient did about a message, other than by writing one."""

    about: Id
    recipient: Handle
    stage: Stage | None = None
    note: Note | None = None
    status: Literal["open", "unclaimed", "stalled", "cancelled", "failed"] | None = None
    # Why a task is no longer held, where its asker is to be told.
    cause: Literal["task_released", "task_lapsed", "task_stalled"] | None = None
