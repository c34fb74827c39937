"""Records of writes: agents' submissions, the owner's changes, and what the privacy rules did."""

from typing import Any, ClassVar

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

from waypost.store.sqlite.packing import PackedId, PackedTime
from waypost.store.tables.base import packed, partial_index, table_of

IS_UNCOMMITTED = text("state <> 'committed'")
IS_NOT_A_SEND = text("operation <> 'message.send'")
# The answers to these two hold only ids. Any other may repeat content.
MAY_QUOTE = text("operation NOT IN ('message.send', 'receipt.ack')")


class Submission(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "submissions"
    __table_args__ = (
        Index("submissions_by_key", "actor_id", "operation", "request_id", unique=True),
        Index("submissions_by_actor", "actor_id", "submission_id", "token_id"),
        partial_index("submissions_by_state", "space_id", "state", "submission_id", where=IS_UNCOMMITTED),
        partial_index("submissions_by_operation", "space_id", "operation", "submission_id", where=IS_NOT_A_SEND),
        partial_index("submissions_by_resource", "resource_id", where=MAY_QUOTE),
    )

    space_id: str = packed(PackedId, primary_key=True)
    submission_id: str = packed(PackedId, primary_key=True)
    actor_id: str = packed(PackedId)
    # Null for what the owner did in the dashboard.
    token_id: str | None = packed(PackedId)
    operation: str
    # If the caller gave none, the server makes one up that starts with `~`.
    request_id: str = packed(PackedId)
    # The first 32 hex digits of a SHA-256, or all of them.
    content_digest: str = packed(PackedId)
    state: str
    resource_id: str | None = packed(PackedId)
    error_code: str | None
    created_at: str = packed(PackedTime)
    updated_at: str = packed(PackedTime)
    # The JSON of the result, or of the error. A send's is abbreviated: read it with `submissions.outcome_of`.
    outcome: str | None


class AuditEntry(SQLModel, table=True):
    """One change by the owner. It is also the record by which a retry of that change is recognised."""

    __tablename__: ClassVar[Any] = "audit_log"
    __table_args__ = (Index("audit_log_by_space", "space_id", "audit_id"),)

    audit_id: str = Field(primary_key=True)
    # Empty for a change to the whole server.
    space_id: str
    operation: str
    sign_in_id: str | None
    # The handle of the person who made the change, or her name if it is in no Space. None for the admin.
    made_by: str | None = None
    actor_id: str | None
    token_id: str | None
    details: str
    retry_key: str | None = Field(default=None, unique=True)
    content_digest: str | None = None
    result: str | None = None
    created_at: str


class PrivacyEvent(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "privacy_events"

    space_id: str = Field(primary_key=True)
    event_id: str = Field(primary_key=True)
    actor_id: str
    operation: str
    action: str
    message_id: str | None
    policy_revision: int
    hits: str
    created_at: str


submissions = table_of(Submission)
audit_log = table_of(AuditEntry)
privacy_events = table_of(PrivacyEvent)
