"""What must outlast pruned rows, and each Space's pruning and room."""

from typing import Any, ClassVar

from sqlmodel import Field, SQLModel

from waypost.store.sqlite.packing import PackedId
from waypost.store.tables.base import WITHOUT_ROWID, packed, table_of


class FeedGaps(SQLModel, table=True):
    """What has been deleted from one Space's feed."""

    __tablename__: ClassVar[Any] = "feed_gaps"

    space_number: int = Field(primary_key=True)
    item_count: int
    # The Space's last position when an item was last deleted, so that no position is given out twice.
    last_position: int


class PrunedKey(SQLModel, table=True):
    """All that is left of a submission. These are kept for ever, so each byte counts."""

    __tablename__: ClassVar[Any] = "pruned_keys"
    __table_args__ = (WITHOUT_ROWID,)

    space_number: int = Field(primary_key=True)
    # The starts of two digests: of the Actor, operation and `request_id`; and of the content.
    key: bytes = Field(primary_key=True)
    content: bytes
    submission_id: str = packed(PackedId)
    # How long after the time in `submission_id` it was committed or refused.
    milliseconds: int
    # For a send into an earlier thread.
    thread_id: str | None
    error_code: str | None


class ThreadStart(SQLModel, table=True):
    """Who was in a thread by its first message, once that has been deleted and later ones remain."""

    __tablename__: ClassVar[Any] = "thread_starts"

    thread_id: str = Field(primary_key=True)
    space_id: str
    member_ids: str


class Housekeeping(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "housekeeping"

    space_id: str = Field(primary_key=True)
    # Set while the Space is pruned daily.
    daily_older_than_seconds: int | None = None
    daily_files_only: bool = False
    daily_due_at: str | None = None
    # JSON of figures and ids: the latest pruning, and the latest measure of what takes the room.
    last_run: str | None = None
    room: str | None = None


feed_gaps = table_of(FeedGaps)
pruned_keys = table_of(PrunedKey)
thread_starts = table_of(ThreadStart)
housekeeping = table_of(Housekeeping)
