"""Where a person is told of new mail. Each channel tracks its own progress, so one's retry repeats no other."""

from typing import Any, ClassVar

from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of
from waypost.store.tables.secrets import SecretText


class Channel(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "notification_channels"

    channel_id: str = Field(primary_key=True)
    space_id: str
    # The Actor whose mail it tells of.
    actor_id: str = Field(sa_column_kwargs={"server_default": ""})
    url: str = Field(sa_type=SecretText)
    label: str
    batch: str
    include_subject: bool
    language: str
    # Mail up to these positions has been notified or skipped.
    urgent_position: int
    batch_position: int
    last_batch_at: str
    # No try starts before this: one is under way, or the last one failed.
    held_until: str
    failures: int = 0
    fault: str | None = None
    last_try_at: str | None = None
    created_at: str


channels = table_of(Channel)
