"""The backups that Waypost has made, so that an erasure can name those that still hold its content."""

from typing import Any, ClassVar

from sqlalchemy import false
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of


class BackupRecord(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "backups"

    backup_id: str = Field(primary_key=True)
    # Absolute, on the machine named `host`.
    path: str
    host: str
    # It holds the store as it was at some moment between these two.
    started_at: str
    taken_at: str | None = None
    # None, like `taken_at`, while it is being made, if it was killed, and in the backup itself.
    finished_at: str | None = None
    is_daily: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    verified_at: str | None = None


backups = table_of(BackupRecord)
