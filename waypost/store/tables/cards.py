"""The Agent Cards that the owner has published."""

from typing import Any, ClassVar

from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of


class Card(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "cards"

    actor_id: str = Field(primary_key=True)
    description: str
    published_at: str


cards = table_of(Card)
