"""The owner's view of what was signed and what is owed: the feed, receipts, obligations and wakes."""

from typing import Any, get_args

from sqlalchemy import bindparam, func, select

from waypost.contract.fields import ItemType
from waypost.contract.obligations import Expect, Status
from waypost.contract.owner import inspection as wire
from waypost.core.feed import feed, positions
from waypost.core.feed.feed import Events, Source
from waypost.core.feed.receipts import STAGES
from waypost.core.mail import messages, notices
from waypost.core.mail.message_scan import Selection
from waypost.core.memory.items import is_pruned
from waypost.core.obligations import obligation_lists, obligation_views
from waypost.core.obligations.obligation_lists import Filter
from waypost.core.obligations.obligations import STATES
from waypost.core.owner_views.listing import Listing
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.identity import Space
from waypost.store.tables.memory import Collection
from waypost.store.tables.receipts import Receipt, Wake, receipts, wakes

_obligation = mail.obligations.c
OVERDUE_COUNT = func.count().filter(_obligation.due_at <= bindparam("now"))
_OPEN_AND_OVERDUE = select(func.count(), OVERDUE_COUNT).where(
    mail.IS_OPEN, mail.IS_NOT_CLOSED, positions.between_bounds(_obligation.position)
)

_STATE_FILTERS: dict[str, list[Filter]] = {
    **{status: [Filter(status=status)] for status in get_args(Status)},
    **{state: [Filter(progress=progress)] for progress, state in enumerate(STATES)},
    "overdue": [Filter(status="open", overdue=True)],
    "unread": [Filter(unread=True)],
    "backlog": [Filter(unread=True), Filter(status="open"), Filter(pending=True, status="blocked")],
}


def open_and_overdue(tx: Transaction, space: Space) -> tuple[int, int]:
    return tx.row(_OPEN_AND_OVERDUE, now=tx.now, **positions.bounds(space.number))


def activity(listing: Listing) -> list[wire.FeedRow]:
    request = listing.request
    only = listing.choice("type", get_args(ItemType))
    sources = feed_sources(request.actor_id, request.producer_id, request.thread_id)
    chosen = [source for source in sources if only in (None, getattr(source, "item_type", "message"))]
    found = feed.merged(listing.tx, chosen, listing.bounds, listing.pager.size, oldest_first=False)
    return feed_rows(listing.tx, listing.space, listing.pager.take(found, int))


def feed_rows(tx: Transaction, space: Space, wanted: list[int]) -> list[wire.FeedRow]:
    items = feed.items_at(tx, wanted)
    about = [item["data"].get("subject_item_id", item["item_id"]) for item in items]
    subjects = {key: head.subject for key, head in messages.heads_by_id(tx, space.space_id, about).items()}
    facts = notices.among(tx, subjects)
    return [
        wire.FeedRow(**item, subject=subjects.get(key), notice=facts.get(key), is_parent_pruned=_lacks_parent(tx, item))
        for item, key in zip(items, about, strict=True)
    ]


def _lacks_parent(tx: Transaction, item: dict[str, Any]) -> bool | None:
    if item["item_type"] != "memory_revision":
        return None
    collection = tx.get(Collection, collection_id=item["data"]["collection_id"])
    return bool(collection and is_pruned(collection, item["data"]["parent_revision"])) or None


def feed_sources(
    actor_id: str | None = None, producer_id: str | None = None, thread_id: str | None = None
) -> list[Source]:
    sources: list[Source] = [Selection(sender_id=producer_id, party_id=actor_id, thread_id=thread_id)]
    if actor_id:
        sources.append(Events("receipt", actor_id, thread_id, producer_id))
    if not (actor_id and producer_id) or actor_id == producer_id:
        sources += [Events(kind, None, thread_id, actor_id or producer_id) for kind in ("receipt", "memory_revision")]
    return sources


def list_receipts(listing: Listing) -> list[wire.ReceiptRow]:
    request, receipt = listing.request, receipts.c
    query = select(receipts)
    if request.thread_id:
        message = mail.messages.c
        in_thread = select(message.position).where(message.thread_id == request.thread_id)
        scope = listing.scope(unindexed(receipt.actor_id), unindexed(receipt.space_id))
        query = query.where(receipt.position.in_(in_thread), scope)
    else:
        query = query.where(listing.scope(receipt.actor_id, receipt.space_id))
    if stage := listing.choice("state", STAGES):
        query = query.where(receipt.stage == stage)
    return receipt_rows(listing.tx, listing.newest(query, receipt.change_id))


def receipt_rows(tx: Transaction, rows: list[Any]) -> list[wire.ReceiptRow]:
    heads = messages.heads_at(tx, {row.position for row in rows})
    facts = notices.among(tx, [head.message_id for head in heads.values()])

    def about(receipt: Receipt) -> dict[str, Any]:
        if head := heads.get(receipt.position):
            return {"message_id": head.message_id, "subject": head.subject, "notice": facts.get(head.message_id)}
        return {"message_id": None, "subject": None}

    return [wire.ReceiptRow(**row._asdict() | about(row)) for row in rows]


def list_obligations(listing: Listing) -> list[wire.ObligationRow]:
    request, expect = listing.request, listing.choice("type", get_args(Expect))
    filters = [
        by_state._replace(asker_id=asker_id, recipient_id=recipient_id, thread_id=request.thread_id, expect=expect)
        for by_state in _STATE_FILTERS.get(listing.choice("state", _STATE_FILTERS), [Filter()])
        for asker_id, recipient_id in _sides(request)
    ]
    rows = obligation_lists.page(listing.tx, listing.space.number, listing.pager, filters)
    found = obligation_views.fields_of(listing.tx, rows)
    facts = notices.among(listing.tx, {fields["message_id"] for fields in found})
    return [wire.ObligationRow(**fields, notice=facts.get(fields["message_id"])) for fields in found]


def _sides(request: wire.Inspect) -> set[tuple[str | None, str | None]]:
    """The (asker, recipient) pairs to list. `actor_id` may stand on either side."""
    actor_id, asker_id, recipient_id = request.actor_id, request.producer_id, request.recipient_id
    if actor_id in (None, asker_id, recipient_id):
        return {(asker_id, recipient_id)}
    as_asker = set() if asker_id else {(actor_id, recipient_id)}
    return as_asker if recipient_id else as_asker | {(asker_id, actor_id)}


def list_wakes(listing: Listing) -> list[wire.WakeRow]:
    query = select(wakes).where(listing.scope(wakes.c.actor_id, wakes.c.space_id))
    if state := listing.choice("state", ["ran", "failed", "unfinished"]):
        query = query.where(wakes.c.outcome == (None if state == "unfinished" else state))
    return [wake_row(row) for row in listing.newest(query, wakes.c.wake_id)]


def wake_row(wake: Wake) -> wire.WakeRow:
    view = obligation_views.wake_view(wake)
    return wire.WakeRow(**view.model_dump(), actor_id=wake.actor_id, message_ids=wake.message_ids.split())
