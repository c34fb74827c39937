"""The tokens that are bound to a machine's key."""

from typing import Any, ClassVar

from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of


class Seat(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "seats"

    token_id: str = Field(primary_key=True)
    # The SHA-256 of the public key, in DER as a SubjectPublicKeyInfo.
    key_digest: str
    joined_at: str
    last_address: str | None = None


seats = table_of(Seat)
