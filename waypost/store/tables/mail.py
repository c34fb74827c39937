"""Messages and their obligations. A send writes to every index here that is not partial, so keep them few."""

from typing import Any, ClassVar

from sqlalchemy import Dialect, Index, Text, TypeDecorator, false, func, text
from sqlmodel import Field, SQLModel

from waypost.store.sqlite.packing import PackedId, PackedText
from waypost.store.tables.base import WITHOUT_ROWID, packed, partial_index, table_of

IS_UNREAD = text("progress < 3 AND NOT out_of_unread")
IS_OPEN = text("status = 'open'")
IS_NOT_CLOSED = text("status <> 'closed'")
EXPECTS_SOMETHING = text("expect <> 'nothing'")
IS_UNSEEN = text("unseen_by_owner")
IN_INBOX = text("in_inbox")
IS_ARCHIVED = text("archive_id IS NOT NULL")
HAS_DEADLINE = text("due_at IS NOT NULL")
# Not ended, and yet owed by nobody at the moment.
IS_PENDING = text("status IN ('unclaimed', 'blocked', 'stalled', 'submitted')")
IS_UNCLAIMED = text("status = 'unclaimed'")
IS_LEASED = text("lease_seconds IS NOT NULL")
HAS_TIMER = text("timer_at IS NOT NULL")
AWAITS_PERMISSION = text("permission_input IS NOT NULL AND timer_at IS NOT NULL")
IS_LIVE_TASK = text("expect = 'result' AND status IN ('open', 'unclaimed', 'blocked', 'stalled', 'submitted')")
IS_ENDED_TASK = text("ended_position IS NOT NULL")
QUOTES_SOMETHING = text("quoted_id IS NOT NULL")
AWAITS_DEADLINE = text("notice_due_at IS NOT NULL")

PREVIEW_CHARACTERS = 160
# So much of a body makes its preview, since runs of white space shrink.
BODY_START_CHARACTERS = 2 * PREVIEW_CHARACTERS


def preview_of(text: str) -> str:
    return " ".join(text[:BODY_START_CHARACTERS].split())[:PREVIEW_CHARACTERS]


class _Preview(TypeDecorator[str]):
    impl = Text
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> str:
        return preview_of(value)


class Message(SQLModel, table=True):
    """A message is its own feed item."""

    __tablename__: ClassVar[Any] = "messages"
    __table_args__ = (
        Index("messages_by_sender", "producer_id", "position"),
        Index("messages_by_thread", "thread_id", "position"),
        Index("messages_by_time", "space_id", "committed_at"),
        partial_index("messages_by_quoted", "quoted_id", where=QUOTES_SOMETHING),
    )

    position: int = Field(primary_key=True)
    message_id: str = Field(unique=True)
    space_id: str = packed(PackedId)
    producer_id: str
    thread_id: str
    in_reply_to: str | None
    kind: str
    committed_at: str
    erased_at: str | None = None
    # Lists of ids have spaces between.
    recipient_ids: str = packed(PackedId)
    attachment_ids: str
    subject: str
    # The recipients as the sender named them, where groups are among them or it is a task for whoever is free.
    addressed_ids: str | None = None
    # The message or file whose content this one repeats, and is therefore erased with.
    quoted_id: str | None = None
    # Kept only where the body is long, so that a list can show a preview without reading it.
    body_start: str | None = None
    # The rest may be long and come last, so that SQLite can read a list without them. The first three hold JSON.
    source: str | None
    options: str | None
    metadata_json: str | None
    # What came with a choice, whose body must be the option alone.
    note: str | None = None
    body: str = packed(PackedText)

    @property
    def preview(self) -> str:
        return preview_of(self.body)


class Obligation(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "obligations"
    __table_args__ = (
        Index("obligations_by_recipient", "recipient_id", "position"),
        Index("obligations_by_progress", "progress", "position"),
        # The columns after `position` let a count be answered from the index, without reading the table.
        partial_index("obligations_unread", "recipient_id", "position", "progress", "out_of_unread", where=IS_UNREAD),
        partial_index("obligations_owed_by", "recipient_id", "position", "status", "due_at", where=IS_OPEN),
        partial_index("obligations_owed_to", "asker_id", "position", "recipient_id", "status", where=IS_OPEN),
        partial_index("obligations_by_status", "status", "position", "recipient_id", "due_at", where=IS_NOT_CLOSED),
        partial_index("obligations_timed", "status", "position", where=HAS_DEADLINE),
        partial_index("obligations_by_expect", "expect", "position", where=EXPECTS_SOMETHING),
        partial_index("obligations_unseen", "recipient_id", "position", "unseen_by_owner", where=IS_UNSEEN),
        partial_index("obligations_in_inbox", "recipient_id", "position", "in_inbox", where=IN_INBOX),
        partial_index("obligations_archived", "recipient_id", "position", where=IS_ARCHIVED),
        partial_index("obligations_by_archive", "archive_id", "position", where=IS_ARCHIVED),
        partial_index("obligations_by_deadline", "notice_due_at", where=AWAITS_DEADLINE),
        partial_index("obligations_by_asker", "asker_id", "position", where=EXPECTS_SOMETHING),
        partial_index("obligations_pending_for", "recipient_id", "status", "position", where=IS_PENDING),
        partial_index("obligations_pending_to", "asker_id", "position", where=IS_PENDING),
        partial_index("obligations_free", "recipient_id", "asker_id", "position", where=IS_UNCLAIMED),
        partial_index("obligations_leased", "recipient_id", "position", where=IS_LEASED),
        partial_index("obligations_by_timer", "timer_at", where=HAS_TIMER),
        partial_index("obligations_prompting", "asker_id", where=AWAITS_PERMISSION),
        partial_index("obligations_on_board", "status", "position", "expect", where=IS_LIVE_TASK),
        partial_index("obligations_done", "ended_position", "ended_at", where=IS_ENDED_TASK),
        WITHOUT_ROWID,
    )

    position: int = Field(primary_key=True)
    # For a group's task: its holder, or the group itself while nobody holds it.
    recipient_id: str = Field(primary_key=True)
    # It is made from its message's id, so it needs no index of its own: look it up with `obligations.by_id`.
    obligation_id: str
    asker_id: str
    expect: str
    # `overdue` is never stored: an obligation is shown so when it is `open` and `due_at` has passed.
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
    # Set while it is blocked or with its group, and once a successor has taken it over.
    out_of_unread: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    ended_at: str | None = None
    # For a task: the Space's last position when it ended, which orders the tasks that are done.
    ended_position: int | None = None
    needs_acceptance: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    # Reopening or moving makes a new obligation. These name the first of that line, and the next.
    origin_id: str | None = None
    successor_id: str | None = None

    # Mail to a person is in her inbox until she archives it. An agent's mail is neither.
    in_inbox: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    # Shared by all that she archived in one step, so that the step can be undone.
    archive_id: str | None = None
    # Archiving clears `unseen_by_owner`, and undoing it brings the mark back.
    archived_unseen: bool = Field(default=False, sa_column_kwargs={"server_default": false()})

    # The rest is for a task that any member of a group may claim.
    group_id: str | None = None
    claimed_at: str | None = None
    # Set only while it is held.
    lease_seconds: int | None = None
    # When its lease ends; or, while it is free, when it may be offered to another member.
    timer_at: str | None = None
    holder_called_at: str | None = None
    lapses: int = Field(default=0, sa_column_kwargs={"server_default": text("0")})
    # Whose lease lapsed, until someone claims it.
    last_holder_id: str | None = None
    offered_ids: str | None = None

    # Set only on a permission request, whose `timer_at` says when it is withdrawn: whether its input is shown whole.
    permission_input: str | None = None
    # Set on each obligation of a question to a group of people: the first answer ends them all.
    answered_once: bool = Field(default=False, sa_column_kwargs={"server_default": false()})


class ThreadMember(SQLModel, table=True):
    """A member that was added or invited. The others are the first message's sender and recipients."""

    __tablename__: ClassVar[Any] = "thread_members"
    __table_args__ = (Index("thread_members_by_actor", "actor_id", "history_through"),)

    thread_id: str = Field(primary_key=True)
    actor_id: str = Field(primary_key=True)
    # The member may read the thread's mail up to this position.
    history_through: int


class MessageReader(SQLModel, table=True):
    """A group or an Actor that may read a message without having an obligation for it."""

    __tablename__: ClassVar[Any] = "message_readers"
    __table_args__ = (Index("message_readers_by_reader", "reader_id", "position"), WITHOUT_ROWID)

    position: int = Field(primary_key=True)
    reader_id: str = Field(primary_key=True)


class WithheldMessage(SQLModel, table=True):
    """A group's earlier message that the privacy rules keep from an Actor who joined later."""

    __tablename__: ClassVar[Any] = "withheld_messages"
    __table_args__ = (WITHOUT_ROWID,)

    actor_id: str = Field(primary_key=True)
    position: int = Field(primary_key=True)


class MessageAttachment(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "message_attachments"
    __table_args__ = (WITHOUT_ROWID,)

    blob_id: str = Field(primary_key=True)
    position: int = Field(primary_key=True)


messages = table_of(Message)
obligations = table_of(Obligation)
thread_members = table_of(ThreadMember)
message_readers = table_of(MessageReader)
withheld_messages = table_of(WithheldMessage)
message_attachments = table_of(MessageAttachment)

PREVIEW = func.coalesce(messages.c.body_start, messages.c.body, type_=_Preview()).label("preview")
