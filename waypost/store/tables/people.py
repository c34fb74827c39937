"""People who sign in with a name of their own, and their roles in Spaces."""

from typing import Any, ClassVar

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of


class Person(SQLModel, table=True):
    """She belongs to the server, and not to any Space, so no Space's owner can change this row."""

    __tablename__: ClassVar[Any] = "people"

    person_id: str = Field(primary_key=True)
    name: str
    name_key: str = Field(unique=True)
    # By bcrypt. None from when the admin resets it, or a restore does, until she sets another.
    password_digest: str | None
    language: str | None = None
    created_at: str


class Membership(SQLModel, table=True):
    """A person's place in one Space. It counts only while her Actor there is enabled."""

    __tablename__: ClassVar[Any] = "memberships"
    __table_args__ = (
        Index("memberships_by_person", "person_id", "space_id", unique=True),
        Index("memberships_by_space", "space_id", "actor_id"),
    )

    actor_id: str = Field(primary_key=True, foreign_key="actors.actor_id")
    person_id: str = Field(foreign_key="people.person_id")
    space_id: str
    # The one with which she signs receipts in the dashboard.
    consumer_id: str
    role: str
    created_at: str


people = table_of(Person)
memberships = table_of(Membership)
