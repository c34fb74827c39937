"""Where the owner is told of new mail. Each channel keeps its own place, so a failing one makes no other repeat."""

from typing import Any, ClassVar

from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of


class Channel(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "notification_channels"

    channel_id: str = Field(primary_key=True)
    space_id: str
    url: str
    label: str
    batch: str
    include_subject: bool
    language: str
    # The owner's mail up to these has been told of, or passed over.
    urgent_position: int
    batch_position: int
    last_batch_at: str
    # No try starts before this: one is under way, or the last one failed.
    held_until: str
    failures: int = 0
    last_try_at: str | None = None
    created_at: str


channels = table_of(Channel)
