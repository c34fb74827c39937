"""What belongs to the whole server: its keys, its sign-ins and its backups."""

from typing import Any, ClassVar

from sqlalchemy import false
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of
from waypost.store.tables.secrets import SecretText


class ServerValue(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "facts"

    name: str = Field(primary_key=True)
    # Some are keys.
    value: str = Field(sa_type=SecretText)


class AdminSession(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "admin_sessions"

    session_id: str = Field(primary_key=True)
    session_digest: str = Field(unique=True)
    admin_secret_fingerprint: str
    created_at: str
    expires_at: str
    revoked_at: str | None = None
    # None for the admin's.
    person_id: str | None = None


class SignInLink(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "sign_in_links"

    code_digest: str = Field(primary_key=True)
    admin_secret_fingerprint: str
    expires_at: str
    # Whom it signs in. None for the admin.
    person_id: str | None = None


class BackupRecord(SQLModel, table=True):
    """A backup that Waypost has made, so that an erasure can name those that still hold its content."""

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


server_values = table_of(ServerValue)
admin_sessions = table_of(AdminSession)
sign_in_links = table_of(SignInLink)
backups = table_of(BackupRecord)
