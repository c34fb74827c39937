"""The durable feed: a Space's messages, receipts and memory revisions, in commit order."""

from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, select

from waypost.contract.operations import agent
from waypost.contract.owner.provisioning import FeedFilter
from waypost.contract.receipts import CHECKPOINT, FeedItem, FeedPage, ReadFeed
from waypost.core.feed import positions
from waypost.core.identity import access
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.mail.message_scan import Selection, scan
from waypost.core.memory import collections
from waypost.core.runtime.canonical import from_json, to_json
from waypost.core.runtime.cursors import Cursors
from waypost.core.runtime.rules import reads
from waypost.store import clock
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message
from waypost.store.tables.receipts import Checkpoint, FeedEvent, feed_events

_EVENTS_AT = select(feed_events).where(one_of(feed_events.c.position, "positions"))
_NO_FILTER = FeedFilter()


class Events(NamedTuple):
    """Receipts or memory revisions that pass every filter given. The first single id that is given picks the index."""

    item_type: str
    audience_id: str | None = None
    thread_id: str | None = None
    producer_id: str | None = None
    producer_ids: list[str] | None = None
    thread_ids: list[str] | None = None


Source = Selection | Events


def append(
    tx: Transaction,
    producer: Principal,
    item_type: str,
    resource_id: str,
    resource_version: int,
    audience_id: str,
    thread_id: str | None,
    data: dict[str, Any],
) -> None:
    tx.insert_later(
        FeedEvent,
        position=positions.take(tx, producer.space_number),
        item_id=clock.new_id("itm"),
        space_id=producer.space_id,
        item_type=item_type,
        resource_id=resource_id,
        resource_version=resource_version,
        producer_id=producer.actor_id,
        audience_id=audience_id,
        thread_id=thread_id,
        committed_at=tx.now,
        data=to_json(data),
    )
    tx.signals.update((producer.space_id, audience_id))


def merged(
    tx: Transaction, sources: list[Source], bounds: dict[str, int], size: int, *, oldest_first: bool
) -> list[int]:
    found: set[int] = set()
    for source in sources:
        if isinstance(source, Selection):
            found.update(scan(tx, source, bounds, size, oldest_first=oldest_first))
        else:
            given = {name: value for name, value in source._asdict().items() if value}
            found.update(tx.scalars(_events(tuple(given), oldest_first), **given, **bounds, size=size))
    return sorted(found, reverse=not oldest_first)[:size]


@cache
def _events(given: tuple[str, ...], oldest_first: bool) -> Select[Any]:
    event = feed_events.c
    leader = next((name for name in given if name.endswith("_id")), "item_type")
    indexed = {leader, "item_type"} if leader == "producer_id" else {leader}
    conditions = [
        one_of(unindexed(event[name.removesuffix("s")]), name)
        if name.endswith("_ids")
        else (event[name] if name in indexed else unindexed(event[name])) == bindparam(name)
        for name in given
    ]
    return (
        select(event.position)
        .where(*conditions, positions.between_bounds(event.position))
        .order_by(event.position if oldest_first else event.position.desc())
        .limit(bindparam("size"))
    )


def items_at(tx: Transaction, wanted: list[int]) -> list[dict[str, Any]]:
    """The fields of the wire's FeedItem, for each position."""
    found = {position: _of_message(head) for position, head in messages.heads_at(tx, wanted).items()}
    found |= {event.position: _of_event(event) for event in tx.rows(_EVENTS_AT, positions=wanted)}
    return [found[position] | {"visible_seq": positions.visible_seq(position)} for position in wanted]


def _of_message(message: Message) -> dict[str, Any]:
    return {
        "item_id": message.message_id,
        "space_id": message.space_id,
        "item_type": "message",
        "resource_id": message.message_id,
        "resource_version": 1,
        "producer_id": message.producer_id,
        "recipient_ids": message.recipient_ids.split(),
        "thread_id": message.thread_id,
        "committed_at": message.committed_at,
        "data": {"message_id": message.message_id, "subject": message.subject, "kind": message.kind},
    }


def _of_event(event: Any) -> dict[str, Any]:
    recipient_ids = [event.audience_id] if event.item_type == "receipt" else []
    return event._asdict() | {"recipient_ids": recipient_ids, "data": from_json(event.data)}


def sources_of(tx: Transaction, principal: Principal, narrowing: FeedFilter | None) -> list[Source]:
    """What the principal's Consumer sees: by its view, its token's rights, and a filter that only narrows."""
    wanted = narrowing or _NO_FILTER
    types = wanted.item_types or ("message", "receipt", "memory_revision")
    sees_all = principal.view == "space_log"
    own_id = None if sees_all else principal.actor_id
    sources: list[Source] = []
    if (principal.observes if sees_all else principal.reads_mail) and not wanted.collection_ids:
        if "message" in types:
            narrowed: Any = {"sender_ids": wanted.producer_ids, "thread_ids": wanted.thread_ids}
            sources.append(Selection(recipient_id=own_id, without_claimed=not sees_all, **narrowed))
        if "receipt" in types:
            sources.append(Events("receipt", own_id, producer_ids=wanted.producer_ids, thread_ids=wanted.thread_ids))
    if "memory_revision" in types and not wanted.thread_ids:
        sources += [
            Events("memory_revision", collection_id, producer_ids=wanted.producer_ids)
            for collection_id in collections.readable_ids(tx, principal)
            if not wanted.collection_ids or collection_id in wanted.collection_ids
        ]
    return sources


def cursors(tx: Transaction, principal: Principal) -> Cursors:
    return Cursors(tx, principal, "feed")


def checkpoint(tx: Transaction, principal: Principal) -> int | None:
    saved = tx.get(Checkpoint, consumer_id=principal.consumer_id, read_rights=principal.read_rights)
    return saved.position if saved else None


def waits_on(principal: Principal) -> list[str]:
    if principal.view == "space_log":
        return [principal.actor_id, principal.space_id]
    return [principal.actor_id, *principal.grants.memory_read_collection_ids]


@reads(agent.READ_FEED, quick=lambda principal, _request: principal.feed_filter is None, waits_on=waits_on)
def read(tx: Transaction, principal: Principal, request: ReadFeed) -> FeedPage:
    needed = "space.observe" if principal.view == "space_log" else "message.read"
    access.require_scope(principal, needed, f"a feed with the view `{principal.view}`")
    feed_cursors = cursors(tx, principal)
    if request.cursor == CHECKPOINT:
        after = checkpoint(tx, principal)
    else:
        after = None if request.cursor is None else feed_cursors.place_of(request.cursor)
    bounds = positions.bounds(principal.space_number, after=after)
    found = merged(tx, sources_of(tx, principal, principal.feed_filter), bounds, request.limit + 1, oldest_first=True)
    page, has_more = found[: request.limit], len(found) > request.limit
    reached = page[-1] if page else bounds["after"]
    if principal.feed_filter and not has_more:
        # Move the cursor past the items that the filter left out, or every later read would examine them again.
        reached = positions.last(tx, principal.space_number)
    items = [FeedItem(**fields) for fields in items_at(tx, page)]
    return FeedPage(items=items, next_cursor=feed_cursors.make(reached), has_more=has_more)
