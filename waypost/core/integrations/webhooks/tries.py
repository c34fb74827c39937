"""When each event is tried, and what follows from the answer.

A subscription has one try under way at a time, on whichever server claimed it. An event that fails waits for its
next try while later ones go ahead.
"""

import random
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from waypost.contract.webhooks import DAY_SECONDS, EVENT_TYPES, TRY_SECONDS, Fault
from waypost.core.feed import feed, positions
from waypost.core.identity import access
from waypost.core.identity.callers import Principal
from waypost.core.integrations.webhooks import events
from waypost.core.integrations.webhooks.subscriptions import LAST_TRIES, change, halt, state_of
from waypost.core.memory import collections
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.webhooks import Subscription, WebhookEvent, subscriptions, webhook_events

# The pauses before the second try and each later one.
RETRY_SECONDS = (1, 5, 30, 300)
_JITTER = 0.2
# If no outcome is recorded in this time, the server that was posting is taken to have died, and any may try again.
_CLAIM_SECONDS = TRY_SECONDS + 5
# Past this many, the rest wait in the feed itself, so a dead receiver fills no table.
_MAX_PENDING = 100
# After this many feed items that it has no use for, a subscription saves its place, so as not to examine them again.
_MAX_SIFTED = 1000

_event = webhook_events.c
_ACTIVE = select(subscriptions).where(subscriptions.c.state == "active", subscriptions.c.expires_at > bindparam("now"))
_OWN = select(webhook_events).where(_event.subscription_id == bindparam("subscription_id"))
_PENDING = _OWN.where(_event.state == "pending").order_by(_event.next_try_at, _event.position)
_NEXT_PENDING = _PENDING.limit(1)
_ENDED = _OWN.where(_event.state != "pending").order_by(_event.last_try_at, _event.position)


class Try(NamedTuple):
    event: WebhookEvent
    secret: str
    body: bytes
    claimed_until: str


def active(tx: Transaction) -> dict[str, Subscription]:
    return {row.subscription_id: row for row in tx.rows(_ACTIVE, now=tx.now)}


def signals(tx: Transaction, subscription: Subscription) -> list[str]:
    """The ids to watch for new events. If its token has ended, that is the whole Space, since another may renew it."""
    subscriber = access.by_token_id(tx, subscription.token_id)
    return [subscription.subscription_id, *(feed.waits_on(subscriber) if subscriber else [subscription.space_id])]


def next_due_at(tx: Transaction, subscription_id: str) -> str | None:
    """When `begin` next has something to do; None once the subscription is not active."""
    subscription = _if_active(tx, subscription_id)
    if subscription is None:
        return None
    subscriber = access.by_token_id(tx, subscription.token_id)
    if subscriber is None:
        return tx.now
    if subscription.held_until > tx.now:
        return subscription.held_until
    pending = tx.rows(_PENDING, subscription_id=subscription_id)
    is_behind = positions.last(tx, subscriber.space_number) - subscription.position > _MAX_SIFTED
    if len(pending) < _MAX_PENDING and (is_behind or events.unqueued(tx, subscriber, subscription, 1)):
        return tx.now
    return pending[0].next_try_at if pending else subscription.expires_at


def begin(tx: Transaction, subscription_id: str) -> Try | None:
    """Claim the next try that is due. The subscriber's authority is checked here, so before each one."""
    subscription = _if_active(tx, subscription_id)
    if subscription is None:
        return None
    subscriber = access.by_token_id(tx, subscription.token_id)
    if subscriber is None:
        return halt(tx, subscription, "paused", "token_ended")
    if subscription.held_until > tx.now:
        return None
    _drop_unshared(tx, subscriber, subscription)
    _queue(tx, subscriber, subscription)
    event = tx.row(_NEXT_PENDING, subscription_id=subscription_id)
    if event is None or event.next_try_at > tx.now:
        return None
    claimed_until = clock.later(tx.now, _CLAIM_SECONDS)
    unclaimed = {"subscription_id": subscription_id, "held_until": subscription.held_until}
    if not tx.update(Subscription, unclaimed, held_until=claimed_until):
        return None
    return Try(event, subscription.secret, events.cloud_event(tx, event.position), claimed_until)


def _if_active(tx: Transaction, subscription_id: str) -> Subscription | None:
    subscription = tx.get(Subscription, subscription_id=subscription_id)
    return subscription if subscription and state_of(tx, subscription) == "active" else None


def _drop_unshared(tx: Transaction, subscriber: Principal, subscription: Subscription) -> None:
    """The owner may have taken a Collection back while its events waited for their next try."""
    pending = tx.rows(_PENDING, subscription_id=subscription.subscription_id)
    waiting = [event.position for event in pending if event.event_type == EVENT_TYPES["memory_revision"]]
    if not waiting:
        return
    readable = collections.readable_ids(tx, subscriber)
    for position, item in zip(waiting, feed.items_at(tx, waiting), strict=True):
        if item["resource_id"] not in readable:
            tx.delete(WebhookEvent, subscription_id=subscription.subscription_id, position=position)


def _queue(tx: Transaction, subscriber: Principal, subscription: Subscription) -> None:
    room = _MAX_PENDING - len(tx.rows(_PENDING, subscription_id=subscription.subscription_id))
    if room <= 0:
        return
    found = events.unqueued(tx, subscriber, subscription, room)
    for position, item in zip(found, feed.items_at(tx, found), strict=True):
        tx.insert(
            WebhookEvent,
            subscription_id=subscription.subscription_id,
            position=position,
            item_id=item["item_id"],
            event_type=EVENT_TYPES[item["item_type"]],
            state="pending",
            next_try_at=tx.now,
        )
    change(tx, subscription, position=found[-1] if len(found) == room else positions.last(tx, subscriber.space_number))


def end(tx: Transaction, made: Try, http_status: int | None, fault: Fault | None, retry_after: float) -> None:
    event = made.event
    subscription = tx.get(Subscription, subscription_id=event.subscription_id, held_until=made.claimed_until)
    if subscription is None:
        # The claim ran out, or the subscription began anew: this answer is no longer the one that counts.
        return
    may_retry = http_status is None or http_status in (408, 429) or http_status >= 500
    rest = min(max(retry_after, 0), DAY_SECONDS) if may_retry else 0
    outcome: dict[str, Any] = {"state": "failed", "next_try_at": None}
    if http_status and 200 <= http_status < 300:
        outcome["state"] = "accepted"
    elif may_retry and event.tries < len(RETRY_SECONDS):
        delay = max(RETRY_SECONDS[event.tries] * (1 + random.uniform(0, _JITTER)), rest)
        outcome = {"next_try_at": clock.later(tx.now, delay)}
    elif subscription.state == "active" and http_status in (401, 403):
        outcome = {}
        halt(tx, subscription, "paused", "refused")
    elif http_status == 410:
        halt(tx, subscription, "stopped", "gone")
    key = {"subscription_id": event.subscription_id, "position": event.position}
    tx.update(
        WebhookEvent, key, **outcome, tries=event.tries + 1, last_try_at=tx.now, http_status=http_status, fault=fault
    )
    change(tx, subscription, held_until=clock.later(tx.now, rest))
    for ended in tx.rows(_ENDED, subscription_id=event.subscription_id)[:-LAST_TRIES]:
        tx.delete(WebhookEvent, subscription_id=ended.subscription_id, position=ended.position)
    tx.signals.add(subscription.space_id)
