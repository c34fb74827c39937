"""The lists that `inspect` gives, each with its columns and filters. Several pages show the same list."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, get_args

from waypost.contract.fields import ItemType, SubmissionState
from waypost.contract.limits import file_size
from waypost.contract.mail import Kind
from waypost.contract.obligations import Expect, Status
from waypost.contract.operations import agent
from waypost.contract.owner import inspection
from waypost.contract.receipts import Stage
from waypost.state.display import Action, Badge, Option
from waypost.state.files.preview import Preview
from waypost.state.identity.rights import reach_text, scopes_text, token_name
from waypost.state.identity.tokens import Relabel, Revoke, Tokens
from waypost.state.mail.mail_rows import OPEN, STATES, addressees, listed_subject, preview_of, progress, subject_of
from waypost.state.obligations.wakes import detail_text
from waypost.state.owner_views import audit
from waypost.state.owner_views.submissions import SubmissionDetails
from waypost.state.presenter import Presenter
from waypost.state.table import (
    Cell,
    Row,
    actions_cell,
    ago_cell,
    badge_cell,
    code_cell,
    number_cell,
    person_cell,
    time_cell,
    title_cell,
)

# A prefix of keys in the catalogue, and the names under it.
Terms = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class Listing:
    kind: inspection.InspectKind
    id_field: str
    columns: tuple[str, ...]
    cells: Callable[[Presenter, Any], list[Cell]]
    types: tuple[Terms, ...] = ()
    states: tuple[Terms, ...] = ()
    # The query parameters, beside `actor`, that may filter this list.
    narrowed_by: tuple[str, ...] = ()
    # Whether its records have a sender and a recipient, so that the viewer picks those and not one Actor.
    has_sides: bool = False

    def headings(self, say: Presenter) -> list[str]:
        return [say.t(f"column.{column}") for column in self.columns]

    def row(self, say: Presenter, record: Any) -> Row:
        return Row(getattr(record, self.id_field), self.cells(say, record))


def term_options(say: Presenter, groups: tuple[Terms, ...]) -> list[Option]:
    return [Option(name, say.term(group, name)) for group, names in groups for name in names]


def _message(say: Presenter, row: inspection.MessageRow) -> list[Cell]:
    *late, state = progress(say, row.deliveries) or [Badge()]
    return [
        title_cell(subject_of(say, row, row.subject), say.message_link(row.message_id), preview_of(say, row)),
        person_cell(say.person(row.producer_id)),
        Cell(say.handles(addressees(row), at_most=2)),
        Cell(say.t(f"kind.{row.kind}")),
        badge_cell(state, late[0].label if late else ""),
        time_cell(row.committed_at),
    ]


def _activity(say: Presenter, row: inspection.FeedRow) -> list[Cell]:
    data = row.data
    if row.item_type == "message":
        to = say.t("mail.to", who=say.handles(row.recipient_ids))
        what = title_cell(listed_subject(say, row), say.message_link(row.resource_id), to)
    elif row.item_type == "receipt":
        is_of_mail = row.subject is not None
        href = say.message_link(data["subject_resource_id"]) if is_of_mail else ""
        about = listed_subject(say, row) if is_of_mail else say.t("records.receipts.other_item")
        what = title_cell(say.of_state("stage", data["stage"], data["actor_id"]), href, about)
    else:
        base = None if row.is_parent_pruned else data["parent_revision"]
        href = say.link(f"/resources/{data['collection_id']}", revision=data["revision"], base=base)
        what = title_cell(say.t("activity.published", revision=data["revision"]), href)
    item_type = Cell(say.t(f"item_type.{row.item_type}"))
    return [person_cell(say.person(row.producer_id)), what, item_type, time_cell(row.committed_at)]


def _obligation(say: Presenter, row: inspection.ObligationRow) -> list[Cell]:
    has_status = row.expect != "nothing" or row.status != "closed"
    return [
        title_cell(listed_subject(say, row), say.message_link(row.message_id), say.t(f"expect.{row.expect}")),
        person_cell(say.person(row.asker_id)),
        person_cell(say.person(row.recipient_id)),
        badge_cell(say.delivery_badge(row.state, row.recipient_id)),
        badge_cell(say.badge("status", row.status)) if has_status else Cell(note="—"),
        ago_cell(row.due_at if row.status in OPEN else None, "—"),
        time_cell(row.committed_at),
    ]


def _receipt(say: Presenter, row: inspection.ReceiptRow) -> list[Cell]:
    if row.message_id:
        what = title_cell(listed_subject(say, row), say.message_link(row.message_id))
    else:
        what = title_cell(say.t("records.receipts.other_item"))
    return [
        what,
        person_cell(say.person(row.actor_id)),
        badge_cell(
            replace(say.badge("stage", row.stage), label=say.of_state("stage", row.stage, row.actor_id)),
            say.t("path.fallback") if row.path == "fallback" else "",
        ),
        time_cell(row.updated_at),
    ]


def _wake(say: Presenter, row: inspection.WakeRow) -> list[Cell]:
    mail = say.t("mail.messages", count=len(row.message_ids))
    return [
        person_cell(say.person(row.actor_id)),
        title_cell(
            mail, say.message_link(row.message_ids[0]) if row.message_ids else "", detail_text(say, row.detail or "")
        ),
        code_cell(row.adapter),
        badge_cell(say.badge("wake_outcome", row.outcome or "unfinished")),
        time_cell(row.started_at),
    ]


def _submission(say: Presenter, row: inspection.SubmissionRow) -> list[Cell]:
    is_mail = row.operation == agent.SEND.name and row.submission_state == "committed"
    href = say.message_link(row.resource_id) if is_mail and row.resource_id else ""
    return [
        title_cell(say.term("operation", row.operation), href),
        person_cell(say.person(row.actor_id)),
        badge_cell(
            say.badge("submission_state", row.submission_state),
            say.refused_write(row.error_code) if row.error_code else "",
        ),
        time_cell(row.created_at),
        actions_cell(Action(say.t("common.details"), SubmissionDetails.get_name(), [row.submission_id])),
    ]


def _latest_revision(say: Presenter, row: inspection.CollectionRow) -> Cell:
    path, head = f"/resources/{row.collection_id}", row.current_revision
    if not head:
        return Cell(note="—")
    if 1 < head == row.oldest_revision:
        # The revision before it has been pruned, so there is nothing to compare it with.
        return Cell(say.t("collection.revision", revision=head), href=say.link(path, revision=head))
    return Cell(say.t("collection.changes_in", revision=head), href=say.link(path, revision=head, base=head - 1))


def _collection(say: Presenter, row: inspection.CollectionRow) -> list[Cell]:
    path = f"/resources/{row.collection_id}"
    return [
        title_cell(row.display_name, say.link(path), row.description or say.scope(row.scope)),
        person_cell(say.person(row.source_actor_id)),
        Cell(say.handles([share.actor_id for share in row.shares]), href=say.link(path, tab="sharing"))
        if row.shares
        else Cell(note="—"),
        number_cell(row.active_items),
        _latest_revision(say, row),
        ago_cell(row.updated_at, say.t("collection.unpublished")),
    ]


def _holder(say: Presenter, holders: list[inspection.FileHolder]) -> Cell:
    if not holders:
        return Cell(note=say.t("resources.unused"))
    first, *others = holders
    more = [say.t("resources.elsewhere_too")] if others else []
    if first.message_id:
        return Cell(say.subject(first.name), " · ".join(more), say.message_link(first.message_id))
    where = " · ".join([first.path or say.t("resources.manifest"), *more])
    return Cell(first.name, where, say.link(f"/resources/{first.collection_id}", revision=first.revision))


def _file(say: Presenter, row: inspection.BlobRow) -> list[Cell]:
    name = row.filename or next((holder.path for holder in row.holders if holder.path), None)
    return [
        title_cell(name or say.t("resources.unnamed"), note=row.passage or row.content_type),
        _holder(say, row.holders),
        person_cell(say.person(row.actor_id)),
        Cell(file_size(row.size_bytes)),
        time_cell(row.created_at),
        actions_cell(Action(say.t("common.preview"), Preview.get_name(), [row.blob_id])),
    ]


def _connection(say: Presenter, row: inspection.TokenRow) -> list[Cell]:
    is_suspended = row.status == "active" and say.actors[row.actor_id].disabled
    app = row.app and say.t("token.app", name=row.app.client_name, host=row.app.redirect_host)
    ends_at = row.revoked_at or row.expires_at
    ending = "token.ends" if row.status == "active" else "token.ended"
    return [
        title_cell(token_name(say, row), say.link("/management/submissions", token=row.token_id), app or ""),
        person_cell(say.person(row.actor_id)),
        Cell(scopes_text(say, row.scopes), reach_text(say, row), kind="prose"),
        badge_cell(
            say.badge("token_status", "suspended" if is_suspended else row.status),
            say.t(ending, time=say.moment(ends_at)) if ends_at else "",
        ),
        time_cell(row.created_at),
        ago_cell(row.last_used_at, say.t("agents.no_call")),
        actions_cell(*(_token_actions(say, row) if row.status == "active" else [])),
    ]


def _token_actions(say: Presenter, row: inspection.TokenRow) -> list[Action]:
    # An app gets its token by OAuth alone, so a replacement could not be handed to it.
    replacing = [] if row.app else [("rights.action", "rights"), ("token.rotate", "rotate")]
    return [
        *(Action(say.t(key), Tokens.get_name(), [purpose, row.token_id]) for key, purpose in replacing),
        Action(say.t("token.label"), Relabel.get_name(), [row.token_id]),
        Action(say.t("token.revoke"), Revoke.get_name(), [row.token_id]),
    ]


_WRITES = (agent.SEND, agent.ACK, agent.CLAIM, agent.COMPLETE, agent.REVISE, agent.PUBLISH_MEMORY, agent.PREPARE_UPLOAD)
_CHANGES = (
    *("agent.create", "agent.join", "token.issue", "token.rotate", "token.revoke"),
    *("actor.disable", "privacy.set", "erase"),
)

MESSAGES = Listing(
    "messages",
    "message_id",
    ("subject", "from", "to", "type", "delivery", "time"),
    _message,
    types=(("kind", get_args(Kind)),),
    narrowed_by=("thread", "q"),
    has_sides=True,
)
ACTIVITY = Listing(
    "feed",
    "item_id",
    ("producer", "what", "type", "server_time"),
    _activity,
    types=(("item_type", get_args(ItemType)),),
    narrowed_by=("thread",),
)
OBLIGATIONS = Listing(
    "obligations",
    "obligation_id",
    ("subject", "from", "to", "delivery", "status", "due", "time"),
    _obligation,
    types=(("expect", get_args(Expect)),),
    states=(("selection", ("unread",)), ("status", get_args(Status)), ("state", STATES)),
    narrowed_by=("thread",),
    has_sides=True,
)
RECEIPTS = Listing(
    "receipts",
    "receipt_id",
    ("subject", "signer", "claim", "time"),
    _receipt,
    states=(("stage", get_args(Stage)),),
    narrowed_by=("thread",),
)
WAKES = Listing(
    "wakes",
    "wake_id",
    ("agent", "for_mail", "adapter", "outcome", "time"),
    _wake,
    states=(("wake_outcome", ("ran", "failed", "unfinished")),),
)
SUBMISSIONS = Listing(
    "submissions",
    "submission_id",
    ("operation", "actor", "status", "time", "actions"),
    _submission,
    types=(("operation", tuple(write.name for write in _WRITES)),),
    states=(("selection", ("pending",)), ("submission_state", get_args(SubmissionState))),
    narrowed_by=("token",),
)
COLLECTIONS = Listing(
    "collections", "collection_id", ("name", "source", "shared_with", "items", "latest", "updated"), _collection
)
FILES = Listing(
    "blobs", "blob_id", ("name", "held_in", "uploader", "size", "time", "actions"), _file, narrowed_by=("q",)
)
CONNECTIONS = Listing(
    "tokens",
    "token_id",
    ("token", "actor", "rights", "status", "issued", "last_call", "actions"),
    _connection,
    states=(("token_status", ("active", "revoked", "expired")),),
    narrowed_by=("token",),
)
AUDIT = Listing(
    "audit",
    "audit_id",
    ("change", "what_changed", "concerns", "by", "time"),
    audit.cells,
    types=(("operation", _CHANGES),),
    narrowed_by=("token",),
)
