"""Who stands for a linked server's handles here, and which mail has crossed each link."""

from typing import Any, ClassVar

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import WITHOUT_ROWID, table_of


class Outsider(SQLModel, table=True):
    """A handle that a peer shares or once shared. Its Actor here is of the kind `outside`."""

    __tablename__: ClassVar[Any] = "outsiders"
    __table_args__ = (Index("outsiders_by_handle", "link_id", "handle_key", unique=True),)

    actor_id: str = Field(primary_key=True)
    link_id: str
    # As the peer knows it, without the link's name.
    handle: str
    handle_key: str
    # What the peer says that it is: agent, user, client or group.
    kind: str


class CrossedMessage(SQLModel, table=True):
    """Each server keeps its own copy of a message. A peer can speak only of those that have a row here."""

    __tablename__: ClassVar[Any] = "crossed_messages"
    __table_args__ = (
        Index("crossed_messages_by_id", "link_id", "crossing_id", unique=True),
        Index("crossed_messages_by_thread", "thread_id", "link_id", "position"),
        Index("crossed_messages_by_way", "link_id", "came_in", "position"),
        WITHOUT_ROWID,
    )

    position: int = Field(primary_key=True)
    link_id: str = Field(primary_key=True)
    # What both servers call it: its id on the one where it was written.
    crossing_id: str
    thread_id: str
    came_in: bool
    # For one that went out: the shared Actor or group in whose name it did.
    speaker_id: str | None = None


class CrossedAddress(SQLModel, table=True):
    """The shared Actor or group through which one obligation came in, and in whose name it is answered."""

    __tablename__: ClassVar[Any] = "crossed_addresses"
    __table_args__ = (WITHOUT_ROWID,)

    position: int = Field(primary_key=True)
    obligation_id: str = Field(primary_key=True)
    shared_id: str = Field(primary_key=True)


outsiders = table_of(Outsider)
crossed_messages = table_of(CrossedMessage)
crossed_addresses = table_of(CrossedAddress)
