"""What belongs to the whole server: its keys and its sign-ins."""

from typing import Any, ClassVar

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


server_values = table_of(ServerValue)
admin_sessions = table_of(AdminSession)
sign_in_links = table_of(SignInLink)
