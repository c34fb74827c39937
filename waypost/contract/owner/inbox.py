"""The caller's own mail as conversations, one for each thread."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract import limits
from waypost.contract.fields import Id, Line, Model, Page, Paged, at_most_items
from waypost.contract.owner.inspection import MessageRow, Named
from waypost.contract.owner.provisioning import InSpace

View = Literal["inbox", "needs_you", "permissions", "new", "unsigned", "sent", "waiting", "archived", "agents"]
ThreadIds = Annotated[list[Id], Field(min_length=1), at_most_items(limits.MAX_PAGE_SIZE)]


class ListConversations(InSpace, Paged):
    """The threads that have a message in the view, by the newest such message.

    Where few threads match among much mail, a page may be short and still have `has_more`.
    """

    view: View = "inbox"
    query: Line | None = None


class Conversation(Model):
    thread_id: str
    subject: str
    message_count: int
    # Its newest message in the view.
    latest: MessageRow
    # The message to start reading at.
    start_id: str
    # These go by `latest` and the thread's last 200 messages.
    producer_ids: list[str]
    is_new: bool
    is_unsigned: bool
    # The first that waits for the caller's answer or acceptance.
    owed: MessageRow | None


class Looked(Named):
    # How far the Space's feed had got. A change that is given this leaves later mail alone.
    through: int


class ConversationPage(Page[Conversation], Looked):
    pass


class GetConversation(InSpace):
    message_id: Id


class Beyond(Model):
    count: int
    nearest_id: str


class ConversationPart(Looked):
    """A message with up to 50 of its thread on either side, oldest first."""

    thread_id: str
    subject: str
    # Which of `inbox`, `archived` and `unsigned` list the thread.
    views: list[View]
    items: list[MessageRow]
    earlier: Beyond | None
    later: Beyond | None


class ChangeMail(InSpace, Paged):
    """The caller's mail in `view`, `thread_ids` or both. One call does a part: repeat it with `next_cursor`."""

    view: View | None = None
    query: Line | None = None
    thread_ids: ThreadIds | None = None
    # From the list that the person saw.
    through: Annotated[int, Field(ge=0, lt=10**12)]


class Archive(ChangeMail):
    # Any id of the caller's making. `inbox.unarchive` undoes all that was archived under it.
    archive_id: Id


class Unarchive(InSpace, Paged):
    """Give one of `archive_id` and `thread_ids`. One call does a part: repeat it with `next_cursor`."""

    archive_id: Id | None = None
    thread_ids: ThreadIds | None = None


class ChangedMail(Model):
    message_count: int
    thread_ids: list[str]
    # Not archived, because something in them waits for the caller.
    kept_thread_ids: list[str] = []
    next_cursor: str | None
    has_more: bool


class MarkSeen(InSpace):
    message_ids: Annotated[list[Id], at_most_items(limits.MAX_PAGE_SIZE)]


class InboxCounts(Model):
    new_count: int
    # Mail to the owner with no `read` receipt, as an agent's `unread_count` counts it.
    unread_count: int
    needs_you_count: int
    waiting_count: int
    # Results of the owner's own tasks that wait to be accepted.
    to_accept_count: int = 0
    overdue_count: int
    # Only for the server's admin: why the last daily backup failed, until one succeeds.
    backup_fault: str | None = None
