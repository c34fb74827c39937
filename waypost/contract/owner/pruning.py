"""Pruning a Space, and what takes its room."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract.fields import Model, Request, Retryable, Timestamp
from waypost.contract.owner.provisioning import ActorName, InSpace

DAY_SECONDS = 24 * 3600
# What lies past a checkpoint is kept until this long after it was saved.
CHECKPOINT_SECONDS = 30 * DAY_SECONDS
_LONGEST_AGE_SECONDS = 100 * 365 * DAY_SECONDS

Age = Annotated[int, Field(ge=0, le=_LONGEST_AGE_SECONDS)]
Stage = Literal["looking", "mail", "memory", "files", "records", "room"]


class Prune(InSpace, Retryable):
    older_than_seconds: Age
    dry_run: bool = False
    # Only unused uploads, and the attachments of finished mail. The messages and all memory stay.
    files_only: bool = False
    # False answers at once, and `pruning.get` then shows how far it is. A dry run always waits.
    wait: bool = True


class Figures(Model):
    messages: int = 0
    # Of their subjects, bodies and metadata.
    message_bytes: int = 0
    revisions: int = 0
    files: int = 0
    # Bytes that a file which stays has too are not counted.
    file_bytes: int = 0
    # Wakes, stored answers to other writes than sends, privacy events and ended reservations.
    records: int = 0
    # Old enough, but unread, owed, referred to, or not yet collected or passed on.
    kept_messages: int = 0


class Hold(Model):
    """What keeps the feed from some place on."""

    reason: Literal["checkpoint", "webhook", "backlog_move"]
    actor_id: str
    handle: str


class Pruned(Figures):
    run_id: str
    dry_run: bool
    files_only: bool
    # What was made before this is old enough.
    before: Timestamp
    # Set if it keeps anything that is old enough.
    held_by: Hold | None = None
    stage: Stage = "looking"
    # Of that stage.
    percent: int = 0
    updated_at: Timestamp
    finished_at: Timestamp | None = None


class Daily(Request):
    older_than_seconds: Annotated[Age, Field(ge=DAY_SECONDS)]
    files_only: bool = False


class SetPruning(InSpace, Retryable):
    # Left out, daily pruning is off.
    daily: Daily | None = None


class Pruning(Model):
    daily: Daily | None
    next_run_at: Timestamp | None
    last_run: Pruned | None
    # Whether that run has neither finished nor been cut short.
    is_running: bool


class GetRoom(InSpace):
    # A large Space is measured in the background, at most every ten minutes. This measures it now, and waits.
    fresh: bool = False


class Usage(Model):
    messages: int = 0
    mail_bytes: int = 0
    # Attachments and uploads.
    files: int = 0
    file_bytes: int = 0
    # The files of notes, in every revision that is kept.
    memory_files: int = 0
    memory_bytes: int = 0

    @property
    def total_bytes(self) -> int:
        return self.mail_bytes + self.file_bytes + self.memory_bytes


class ActorUsage(Usage, ActorName):
    """What it sent or stored. Bytes that several files share count once, for whoever stored them first."""


class Room(Usage):
    # Null until a large Space has been measured for the first time.
    measured_at: Timestamp | None = None
    is_measuring: bool = False
    # What equal files would take besides, if each had its own copy.
    shared_bytes: int = 0
    # Largest first.
    actors: list[ActorUsage] = []
