"""Lists of a Space's records, and one record in detail. No read here signs a receipt or moves a checkpoint."""

from typing import Annotated, Any, Literal

from pydantic import Field

from waypost.contract.blobs import Attachment
from waypost.contract.fields import (
    OMITTED_IF_UNSET,
    GivenMetadata,
    Id,
    Line,
    Metadata,
    Model,
    Page,
    Paged,
    Scope,
    SubmissionState,
    Timestamp,
)
from waypost.contract.identity import Grants, SubmissionStatus
from waypost.contract.mail import Kind, Message, Source
from waypost.contract.obligations import BoundResult, DeliveryState, Expect, Obligation, PermissionInput, Status, Wake
from waypost.contract.owner.oauth import App
from waypost.contract.owner.provisioning import ActorName, Collection, InSpace
from waypost.contract.receipts import FeedItem, Route, Stage
from waypost.contract.search import FoundFile, Moment

InspectKind = Literal[
    "inbox",
    "messages",
    "threads",
    "feed",
    "receipts",
    "obligations",
    "wakes",
    "submissions",
    "collections",
    "blobs",
    "tokens",
    "audit",
]


class Inspect(InSpace, Paged):
    """A list, newest first. A filter that doesn't apply to the kind is refused.

    | kind | filters | `type` | `state` |
    |---|---|---|---|
    | inbox | actor, producer, thread, query, metadata, since, until | message kind | needs_you, new, unread |
    | messages | actor (either side), producer, recipient, thread, query, metadata, since, until | message kind | |
    | threads | actor | | between_agents |
    | feed | actor (either side), producer, thread | item type | |
    | receipts | actor (the signer), thread | | stage |
    | obligations | actor (either side), producer, recipient, thread | expect | status, state, unread, backlog |
    | wakes | actor | | ran, failed, unfinished |
    | submissions | actor, token | operation | submission state, pending, or an error code |
    | collections | actor | | |
    | blobs | actor, query, since, until | attachment | |
    | tokens | actor, token | | active, revoked, expired |
    | audit | actor, token | operation | |
    """

    kind: InspectKind
    actor_id: Id | None = None
    producer_id: Id | None = None
    recipient_id: Id | None = None
    token_id: Id | None = None
    thread_id: Id | None = None
    type: Line | None = None
    state: Line | None = None
    query: Line | None = None
    metadata: GivenMetadata | None = None
    since: Moment = None
    until: Moment = None


class Delivery(Model):
    obligation_id: str
    recipient_id: str
    state: DeliveryState
    status: Status
    expect: Expect
    due_at: Timestamp | None
    permission_input: Annotated[PermissionInput | None, OMITTED_IF_UNSET] = None


class MessageRow(Model):
    record: Literal["message"] = "message"
    message_id: str
    thread_id: str
    producer_id: str
    recipient_ids: list[str]
    # The recipients as the sender named them, where groups are among them or it is a task for whoever is free.
    addressed_ids: list[str] | None = None
    in_reply_to: str | None
    kind: Kind
    subject: str
    # Its start. In a search, the passage that matched, and the attachment if that is where it stands.
    preview: str
    found_in: FoundFile | None = None
    source: Source | None
    metadata: Metadata
    attachment_count: int
    committed_at: Timestamp
    deliveries: list[Delivery]
    # Sent to the caller, and not yet looked at in the dashboard. No agent can see this.
    is_new: bool
    # If this message ended a question or task: how. `submitted` means that the result has yet to be accepted.
    outcome: Status | None = None


class ThreadRow(Model):
    record: Literal["thread"] = "thread"
    thread_id: str
    subject: str
    member_ids: list[str]
    message_count: int
    latest: MessageRow


# The `metadata` of a row's message, if that is a notice. A page words its subject from this.
Notice = Annotated[Metadata | None, OMITTED_IF_UNSET]


class FeedRow(FeedItem):
    record: Literal["feed"] = "feed"
    # Of the message, or of the message that a receipt signs.
    subject: str | None
    notice: Notice = None
    # For a revision that has none to be compared with.
    is_parent_pruned: Annotated[bool | None, OMITTED_IF_UNSET] = None


class ReceiptRow(Model):
    record: Literal["receipt"] = "receipt"
    receipt_id: str
    item_id: str
    message_id: str | None
    subject: str | None
    notice: Notice = None
    actor_id: str
    consumer_id: str
    stage: Stage
    version: int
    path: Route | None
    received_at: Timestamp | None
    read_at: Timestamp | None
    processed_at: Timestamp | None
    audited_at: Timestamp | None
    updated_at: Timestamp


class ObligationRow(Obligation):
    record: Literal["obligation"] = "obligation"
    notice: Notice = None


class WakeRow(Wake):
    record: Literal["wake"] = "wake"
    actor_id: str
    message_ids: list[str]


class SubmissionRow(Model):
    record: Literal["submission"] = "submission"
    submission_id: str
    actor_id: str
    token_id: str | None
    operation: str
    request_id: str | None
    submission_state: SubmissionState
    resource_id: str | None
    error_code: str | None
    created_at: Timestamp
    updated_at: Timestamp


class Share(Model):
    # An Actor's or a group's.
    actor_id: str
    can_write: bool


class CollectionRow(Collection):
    record: Literal["collection"] = "collection"
    # Earlier ones have been pruned.
    oldest_revision: int = 1
    active_items: int
    tombstones: int
    updated_at: Timestamp | None
    shares: list[Share] = []


class FileHolder(Model):
    """A message, by its subject; or a Collection, by its name, with the note's path unless the file is a manifest."""

    name: str
    message_id: str | None = None
    collection_id: str | None = None
    path: str | None = None
    revision: int | None = None


class BlobRow(Attachment):
    record: Literal["blob"] = "blob"
    # In a list: up to two messages and two notes that hold it.
    holders: list[FileHolder] = []
    # In a search: the passage that matched, or else the start of its text.
    passage: str | None = None
    actor_id: str
    created_at: Timestamp


class TokenRow(Model):
    record: Literal["token"] = "token"
    token_id: str
    actor_id: str
    consumer_id: str
    scopes: list[Scope]
    resource_grants: Grants
    default_recipient_id: str
    status: Literal["active", "revoked", "expired"]
    created_at: Timestamp
    expires_at: Timestamp | None
    revoked_at: Timestamp | None
    # The first call is recorded at once, later ones about once a minute.
    last_used_at: Timestamp | None
    # The token that ends, or ended, with this one's first call.
    replaces_id: str | None = None
    label: str | None = None
    # The OAuth client that it was given to.
    app: App | None = None
    # The names of the Collections and files in `resource_grants`, by id.
    granted_names: dict[str, str] = {}


class AuditRow(Model):
    record: Literal["audit"] = "audit"
    audit_id: str
    operation: str
    # "admin secret", the id of the admin's sign-in, or as "@handle" a person, or an agent that joined.
    by: str
    signed_in_at: Timestamp | None = None
    # Of the Collection that `details` names.
    collection_name: str | None = None
    actor_id: str | None
    token_id: str | None
    details: dict[str, Any]
    created_at: Timestamp


Row = Annotated[
    MessageRow
    | ThreadRow
    | FeedRow
    | ReceiptRow
    | ObligationRow
    | WakeRow
    | SubmissionRow
    | CollectionRow
    | BlobRow
    | TokenRow
    | AuditRow,
    Field(discriminator="record"),
]


class Named(Model):
    # Every Actor that the answer mentions, by id.
    actors: dict[str, ActorName] = {}


class Inspection(Page[Row], Named):
    pass


class InspectMessage(InSpace):
    message_id: Id


class NeededTask(Model):
    """A task that another waits for, or waited for, as it stands now."""

    message_id: str
    subject: str
    status: Status
    result: BoundResult | None


class ReaderName(Model):
    """A Consumer has no name of its own."""

    # Its place among its Actor's, oldest first.
    number: int
    # Of the live tokens that use it. Only an owner is told them.
    labels: list[str]


class MessageDetail(Message, Named):
    attachments: list[Attachment]
    obligations: list[Obligation]
    needed: list[NeededTask] = []
    receipts: list[ReceiptRow]
    # The Consumers that signed those, by id.
    readers: dict[str, ReaderName] = {}
    wakes: list[WakeRow]
    member_ids: list[str]
    is_new: bool
    erased_at: Timestamp | None


class InspectSubmission(InSpace):
    submission_id: Id


class SubmissionDetail(SubmissionRow, SubmissionStatus, Named):
    pass


class InspectBlob(InSpace):
    blob_id: Id


MAX_PREVIEW_BYTES = 4 << 20


class PreviewBlob(InspectBlob):
    max_bytes: Annotated[int, Field(ge=0, le=MAX_PREVIEW_BYTES)] = 128 << 10


class BlobPreview(BlobRow, Named):
    # The start of the file, if it is text.
    text: str | None = None
    truncated: bool = False
    # Set only where the bytes really begin as PNG, JPEG, GIF or WebP.
    image_type: str | None = None
