"""The inbox, tasks, and the lists of records."""

from datetime import datetime

from waypost.client.connection import BaseConnection
from waypost.client.methods import calls
from waypost.contract.fields import Metadata
from waypost.contract.operations import inbox as inbox_operations
from waypost.contract.operations import owner as operations
from waypost.contract.owner import (
    inbox,
    inspection,
    provisioning,
    teams,
)
from waypost.contract.owner.overview import Overview


class MailMethods(BaseConnection):
    @calls(operations.BOARD)
    def board(
        self, *, limit: int | None = None, since: datetime | str | None = None, space_id: str | None = None
    ) -> teams.Board:
        """A Space's tasks by how far they are, and its reservations."""
        ...

    @calls(operations.ADD_THREAD_MEMBER)
    def add_thread_member(
        self,
        actor_id: str,
        thread_id: str,
        *,
        include_history: bool = False,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.ThreadMember:
        """Let an Actor post in a thread."""
        ...

    @calls(operations.MOVE_BACKLOG)
    def move_backlog(
        self, actor_id: str, *, to_actor_id: str, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.MovedBacklog:
        """Hand an Actor's unread and owed mail to a successor."""
        ...

    @calls(operations.INSPECT)
    def inspect(
        self,
        kind: inspection.InspectKind,
        *,
        actor_id: str | None = None,
        producer_id: str | None = None,
        recipient_id: str | None = None,
        token_id: str | None = None,
        thread_id: str | None = None,
        type: str | None = None,
        state: str | None = None,
        query: str | None = None,
        metadata: Metadata | None = None,
        since: str | None = None,
        until: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inspection.Inspection:
        """List records of one kind, newest first."""
        ...

    @calls(operations.OVERVIEW)
    def overview(self, *, utc_offset_minutes: int | None = None, space_id: str | None = None) -> Overview:
        """A Space's figures."""
        ...

    @calls(operations.INBOX_COUNTS)
    def inbox_counts(self, *, space_id: str | None = None) -> inbox.InboxCounts:
        """How much is new, needs the owner, or waits on others."""
        ...

    @calls(inbox_operations.LIST_CONVERSATIONS)
    def list_conversations(
        self,
        view: inbox.View | None = None,
        *,
        query: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inbox.ConversationPage:
        """One view of your mail, with a row for each thread."""
        ...

    @calls(inbox_operations.GET_CONVERSATION)
    def get_conversation(self, message_id: str, *, space_id: str | None = None) -> inbox.ConversationPart:
        """A message among the others of its thread."""
        ...

    @calls(inbox_operations.MARK_READ)
    def mark_read(
        self,
        *,
        through: int,
        view: inbox.View | None = None,
        query: str | None = None,
        thread_ids: list[str] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inbox.ChangedMail:
        """Sign read receipts for a view of your mail, or for some threads."""
        ...

    @calls(inbox_operations.ARCHIVE)
    def archive(
        self,
        archive_id: str,
        *,
        through: int,
        view: inbox.View | None = None,
        query: str | None = None,
        thread_ids: list[str] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inbox.ChangedMail:
        """Take threads out of your inbox, except those that need you; it signs nothing."""
        ...

    @calls(inbox_operations.UNARCHIVE)
    def unarchive(
        self,
        *,
        archive_id: str | None = None,
        thread_ids: list[str] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inbox.ChangedMail:
        """Put archived mail back in your inbox."""
        ...

    @calls(operations.MARK_SEEN)
    def mark_seen(self, message_ids: list[str], *, space_id: str | None = None) -> inbox.InboxCounts:
        """Clear the private `new` mark of the owner's mail; it signs nothing."""
        ...

    @calls(operations.INSPECT_MESSAGE)
    def inspect_message(self, message_id: str, *, space_id: str | None = None) -> inspection.MessageDetail:
        """A message, with attachments, obligations, receipts and wakes."""
        ...

    @calls(operations.INSPECT_SUBMISSION)
    def inspect_submission(self, submission_id: str, *, space_id: str | None = None) -> inspection.SubmissionDetail:
        """A submission, with its result or error."""
        ...
