"""Messages as the rows of a list."""

from typing import Any

from sqlalchemy import func, select

from waypost.contract.obligations import Status
from waypost.contract.owner import inspection as wire
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.mail.mailbox import obligations_at
from waypost.core.obligations import obligation_views, obligations
from waypost.core.runtime.canonical import from_json
from waypost.core.search import passages
from waypost.store.sql import walking
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail as tables
from waypost.store.tables.mail import Obligation

_message, _obligation = tables.messages.c, tables.obligations.c
_ROWS_AT = select(
    *(column for column in _message if column.name not in ("options", "body_start", "body")), tables.PREVIEW
).where(one_of(_message.position, "positions"))
# Each recipient has a delivery in the row, which is about ten times as long as its id.
_SIZES_AT = select(
    _message.position,
    func.coalesce(func.octet_length(_message.metadata_json), 0) + 10 * func.octet_length(_message.recipient_ids),
).where(one_of(_message.position, "positions"))
_ENDINGS = select(_obligation.closed_by_message_id, _obligation.status).where(
    _obligation.position.in_(select(_message.position).where(one_of(_message.message_id, "answered_ids"))),
    _obligation.closed_by_message_id.is_not(None),
    _obligation.status != "moved",
)


def fitting(tx: Transaction, wanted: list[int]) -> int:
    """How many of these messages one answer carries."""
    sizes = dict(tx.rows(_SIZES_AT, positions=wanted))
    return len(walking.first_helping(wanted, sizes.__getitem__))


def at(tx: Transaction, viewer: Principal, wanted: list[int], query: str | None = None) -> list[wire.MessageRow]:
    """They must be readable by the viewer. With the `query` that found them, each shows the passage that matched."""
    stored = {row.position: row for row in tx.rows(_ROWS_AT, positions=wanted)}
    deliveries = obligations_at(tx, wanted)
    endings = dict(tx.rows(_ENDINGS, answered_ids=[row.in_reply_to for row in stored.values() if row.in_reply_to]))
    files = messages.attachment_counts(tx, stored.values())
    rows = {
        each: _row(tx, viewer, stored[each], deliveries[each], endings.get(stored[each].message_id), files[each])
        for each in wanted
    }
    rows |= {
        each: rows[each].model_copy(update=shown) for each, shown in passages.of_messages(tx, query, wanted).items()
    }
    return [rows[each] for each in wanted]


def is_new(viewer: Principal, deliveries: list[Obligation]) -> bool:
    return any(row.unseen_by_owner and row.recipient_id == viewer.actor_id for row in deliveries)


def _row(
    tx: Transaction,
    viewer: Principal,
    message: Any,
    deliveries: list[Obligation],
    ending: Status | None,
    file_count: int,
) -> wire.MessageRow:
    metadata = from_json(message.metadata_json) or {}
    return wire.MessageRow.model_validate(
        message._asdict()
        | {
            "recipient_ids": message.recipient_ids.split(),
            "addressed_ids": message.addressed_ids.split() if message.addressed_ids else None,
            "source": from_json(message.source),
            "metadata": metadata,
            "attachment_count": file_count,
            "is_new": is_new(viewer, deliveries),
            "outcome": _outcome(ending, metadata),
            "deliveries": [
                row._asdict() | {"state": obligations.STATES[row.progress], "status": obligations.status_of(tx, row)}  # pyright: ignore[reportAttributeAccessIssue]
                for row in obligation_views.shown_among(viewer, message.producer_id, deliveries)
            ],
        }
    )


def _outcome(ending: Status | None, metadata: dict[str, Any]) -> Status | None:
    """Reopening a request replaces its status, but the message that ended it still says how."""
    said = metadata.get("outcome") or ("cancelled" if metadata.get("action") == "cancel" else None)
    return said if ending == "reopened" and said in ("failed", "declined", "cancelled") else ending
