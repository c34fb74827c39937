"""Messages and their obligations. A send writes to every index here that is not partial, so keep them few."""

from typing import Any, ClassVar

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import WITHOUT_ROWID, partial_index, table_of

IS_UNREAD = text("progress < 3")
IS_OPEN = text("status = 'open'")
IS_NOT_CLOSED = text("status <> 'closed'")
EXPECTS_SOMETHING = text("expect <> 'nothing'")
IS_UNSEEN = text("unseen_by_owner")
HAS_DEADLINE = text("due_at IS NOT NULL")
AWAITS_DEADLINE = text("notice_due_at IS NOT NULL")


class Message(SQLModel, table=True):
    """A message is its own feed item."""

    __tablename__: ClassVar[Any] = "messages"
    __table_args__ = (
        Index("messages_by_sender", "producer_id", "position"),
        Index("messages_by_thread", "thread_id", "position"),
        Index("messages_by_time", "space_id", "committed_at"),
    )

    position: int = Field(primary_key=True)
    message_id: str = Field(unique=True)
    space_id: str
    producer_id: str
    thread_id: str
    in_reply_to: str | None
    kind: str
    committed_at: str
    erased_at: str | None = None
    # Lists of ids have spaces between.
    recipient_ids: str
    attachment_ids: str
    subject: str
    preview: str
    # JSON, but for the body. The long columns come last, so that a list reads none of them.
    source: str | None
    options: str | None
    metadata_json: str | None
    body: str


class Obligation(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "obligations"
    __table_args__ = (
        Index("obligations_by_recipient", "recipient_id", "position"),
        Index("obligations_by_progress", "progress", "position"),
        # What follows `position` lets a count read the index alone.
        partial_index("obligations_unread", "recipient_id", "position", "progress", where=IS_UNREAD),
        partial_index("obligations_owed_by", "recipient_id", "position", "status", "due_at", where=IS_OPEN),
        partial_index("obligations_owed_to", "asker_id", "position", "recipient_id", "status", where=IS_OPEN),
        partial_index("obligations_by_status", "status", "position", "recipient_id", "due_at", where=IS_NOT_CLOSED),
        partial_index("obligations_timed", "status", "position", where=HAS_DEADLINE),
        partial_index("obligations_by_expect", "expect", "position", where=EXPECTS_SOMETHING),
        partial_index("obligations_unseen", "recipient_id", "position", "unseen_by_owner", where=IS_UNSEEN),
        partial_index("obligations_by_deadline", "notice_due_at", where=AWAITS_DEADLINE),
        WITHOUT_ROWID,
    )

    position: int = Field(primary_key=True)
    recipient_id: str = Field(primary_key=True)
    obligation_id: str = Field(unique=True)
    asker_id: str
    expect: str
    # Never `overdue`: that is `open` past `due_at`.
    status: str
    # The index of the delivery state, from DELIVERY_PENDING (0) to AUDITED (5). Only a receipt moves it.
    progress: int = 0
    path: str | None = None
    unseen_by_owner: bool
    due_at: str | None
    # `due_at`, until the deadline's notice is sent or no longer needed.
    notice_due_at: str | None
    last_wake_id: str | None = None
    closed_by_message_id: str | None = None
    result_blob_id: str | None = None


class ThreadMember(SQLModel, table=True):
    """A member that the owner added. The others are the first message's sender and recipients."""

    __tablename__: ClassVar[Any] = "thread_members"
    __table_args__ = (Index("thread_members_by_actor", "actor_id", "history_through"),)

    thread_id: str = Field(primary_key=True)
    actor_id: str = Field(primary_key=True)
    # The member may read the thread's mail up to this position.
    history_through: int


class MessageAttachment(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "message_attachments"
    __table_args__ = (WITHOUT_ROWID,)

    blob_id: str = Field(primary_key=True)
    position: int = Field(primary_key=True)


messages = table_of(Message)
obligations = table_of(Obligation)
thread_members = table_of(ThreadMember)
message_attachments = table_of(MessageAttachment)
