"""Collections and Spaces that are being removed."""

from typing import Any, ClassVar

from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of


class Removal(SQLModel, table=True):
    """It is carried out in short steps, and after a crash it goes on from what is left. The last deletes this row."""

    __tablename__: ClassVar[Any] = "removals"

    # A Collection's id, or else the same as `space_id`.
    removed_id: str = Field(primary_key=True)
    space_id: str
    space_number: int


removals = table_of(Removal)
