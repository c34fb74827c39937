"""Starting, renewing, listing and stopping subscriptions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select

from waypost.contract import webhooks as wire
from waypost.contract.errors import Code, WaypostError, forbidden, not_found
from waypost.contract.fields import Scope
from waypost.contract.operations import integrations
from waypost.contract.owner.provisioning import FeedFilter
from waypost.core.feed import positions
from waypost.core.identity import access, actors
from waypost.core.identity.callers import Admin, Principal
from waypost.core.memory import collections
from waypost.core.runtime import canonical, keyset
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads, writes
from waypost.core.runtime.staging import awaited
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.webhooks import Subscription, WebhookEvent, subscriptions, webhook_events

SUBSCRIPTIONS_CHANGED = "subscriptions"
MAX_SUBSCRIPTIONS = 20
LAST_TRIES = 10

_OF_ACTOR = select(subscriptions).where(subscriptions.c.actor_id == bindparam("actor_id"))
_OF_CONSUMER = _OF_ACTOR.where(subscriptions.c.consumer_id == bindparam("consumer_id"))
_LAST_TRIES = (
    select(webhook_events)
    .where(webhook_events.c.subscription_id == bindparam("subscription_id"), webhook_events.c.tries > 0)
    .order_by(webhook_events.c.last_try_at.desc(), webhook_events.c.position.desc())
    .limit(LAST_TRIES)
)


def state_of(tx: Transaction, subscription: Subscription) -> Any:
    return "expired" if subscription.state != "stopped" and subscription.expires_at <= tx.now else subscription.state


def change(tx: Transaction, subscription: Subscription, **values: Any) -> None:
    tx.update(Subscription, {"subscription_id": subscription.subscription_id}, **values)


def halt(tx: Transaction, subscription: Subscription, state: wire.SubscriptionState, reason: wire.Reason) -> None:
    change(tx, subscription, state=state, reason=reason)
    tx.signals.update((subscription.subscription_id, subscription.space_id))


def resume(tx: Transaction, actor_id: str) -> None:
    """Go on with those that paused because the Actor was disabled."""
    for subscription in tx.rows(_OF_ACTOR, actor_id=actor_id):
        if subscription.reason == "token_ended" and access.by_token_id(tx, subscription.token_id):
            change(tx, subscription, state="active", reason=None)
            tx.signals.update((SUBSCRIPTIONS_CHANGED, subscription.subscription_id))


def forget(tx: Transaction, subscription_id: str) -> None:
    tx.delete(WebhookEvent, subscription_id=subscription_id)
    tx.delete(Subscription, subscription_id=subscription_id)
    tx.signals.add(subscription_id)


@writes(integrations.SUBSCRIBE, resource="subscription_id")
def upsert(tx: Transaction, principal: Principal, request: wire.Subscribe) -> wire.Subscribed:
    if principal.token_id is None:
        raise forbidden("A webhook lives and ends with a token, so subscribe with one.")
    started = start(tx, principal, request.event_types, request.filter, request.delivery, request.ttl_seconds)
    return wire.Subscribed(
        subscription_id=started.subscription_id,
        expires_at=started.expires_at,
        refresh_before=clock.later(tx.now, request.ttl_seconds * 0.9),
    )


def start(
    tx: Transaction,
    principal: Principal,
    event_types: Sequence[str],
    feed_filter: FeedFilter | None,
    delivery: wire.Delivery,
    ttl_seconds: int,
) -> wire.Started:
    """Or renew the one that has the same settings."""
    for event_type in event_types:
        access.require_scope(principal, scope_for(principal, event_type), event_type)
    asked = collections.with_ids(feed_filter, partial(collections.find_for, tx, principal))
    narrowing = FeedFilter.model_validate({name: sorted(set(ids)) for name, ids in asked})
    settings = {
        "consumer_id": principal.consumer_id,
        "url": delivery.url,
        "event_types": " ".join(sorted(set(event_types))),
        "feed_filter": narrowing.model_dump_json(),
    }
    # Queued events were chosen with the first token's rights. So only a token with the same read rights may renew it.
    digest = canonical.digest([settings, principal.read_rights])
    earlier = tx.get(Subscription, settings_digest=digest)
    values: dict[str, Any] = {"token_id": principal.token_id, "expires_at": clock.later(tx.now, ttl_seconds)}
    is_fresh = not (earlier and _is_live(tx, earlier))
    if not (earlier and state_of(tx, earlier) == "active" and earlier.secret == delivery.secret):
        if is_fresh:
            _require_room(tx, principal)
        _verify(tx, delivery)
        values |= {"secret": delivery.secret, "state": "active", "reason": None, "held_until": tx.now}
        if is_fresh:
            _forget_ended(tx, principal, earlier)
            values |= {"position": positions.last(tx, principal.space_number), "created_at": tx.now}
    subscription_id = earlier.subscription_id if earlier else clock.new_id("whk")
    owners = {"space_id": principal.space_id, "actor_id": principal.actor_id, "settings_digest": digest}
    tx.upsert(Subscription, {"subscription_id": subscription_id}, **owners, **settings, **values)
    tx.signals.update((SUBSCRIPTIONS_CHANGED, subscription_id, principal.space_id))
    return wire.Started(subscription_id=subscription_id, expires_at=values["expires_at"], is_fresh=is_fresh)


def scope_for(principal: Principal, event_type: str) -> Scope:
    if event_type == wire.EVENT_TYPES["memory_revision"]:
        return "memory.read"
    return "space.observe" if principal.view == "space_log" else "message.read"


def _is_live(tx: Transaction, subscription: Subscription) -> bool:
    return state_of(tx, subscription) in ("active", "paused")


def _require_room(tx: Transaction, principal: Principal) -> None:
    own = tx.rows(_OF_CONSUMER, actor_id=principal.actor_id, consumer_id=principal.consumer_id)
    if sum(_is_live(tx, each) for each in own) >= MAX_SUBSCRIPTIONS:
        message = f"You have {MAX_SUBSCRIPTIONS} subscriptions, which is the limit. Stop one first."
        raise WaypostError(Code.RESOURCE_LIMIT, message, limit=MAX_SUBSCRIPTIONS).because(
            "too_many_webhooks", limit=MAX_SUBSCRIPTIONS
        )


def _verify(tx: Transaction, delivery: wire.Delivery) -> None:
    allowed_hosts = tx.settings.webhook_allow_hosts

    async def challenge(_store: object) -> None:
        from waypost.outbound.webhook import Target

        async with Target(delivery.url, allowed_hosts) as target:
            await target.verify(delivery.secret)

    awaited(tx, "verification", challenge)


def _forget_ended(tx: Transaction, principal: Principal, restarted: Subscription | None) -> None:
    """The latest few that ended stay, so that their last tries can be looked at."""
    own = tx.rows(_OF_CONSUMER, actor_id=principal.actor_id, consumer_id=principal.consumer_id)
    ended = sorted(each.subscription_id for each in own if not _is_live(tx, each))
    for subscription_id in ended[:-MAX_SUBSCRIPTIONS] + ([restarted.subscription_id] if restarted else []):
        forget(tx, subscription_id)


@writes(integrations.UNSUBSCRIBE, resource="subscription_id")
def stop(tx: Transaction, principal: Principal, request: wire.Unsubscribe) -> wire.Unsubscribed:
    subscription = tx.get(Subscription, subscription_id=request.subscription_id, consumer_id=principal.consumer_id)
    if subscription is None:
        raise not_found("subscription")
    if subscription.state != "stopped":
        halt(tx, subscription, "stopped", "unsubscribed")
    return wire.Unsubscribed(subscription_id=subscription.subscription_id)


@reads(integrations.LIST_SUBSCRIPTIONS)
def list_own(tx: Transaction, principal: Principal, request: wire.ListSubscriptions) -> wire.SubscriptionPage:
    pager = Pager(tx, principal, request)
    return _page(tx, pager, _OF_CONSUMER, actor_id=principal.actor_id, consumer_id=principal.consumer_id)


@reads(integrations.INSPECT_SUBSCRIPTIONS)
def inspect(tx: Transaction, admin: Admin, request: wire.InspectSubscriptions) -> wire.SubscriptionPage:
    actor = actors.get(tx, request.space_id, request.actor_id)
    return _page(tx, Pager(tx, admin, request), _OF_ACTOR, actor_id=actor.actor_id)


def _page(tx: Transaction, pager: Pager, query: Any, **values: Any) -> wire.SubscriptionPage:
    rows = keyset.page(tx, pager, query, subscriptions.c.subscription_id, **values)
    return wire.SubscriptionPage(items=[_view(tx, row) for row in rows], **pager.ending)


def _view(tx: Transaction, subscription: Any) -> wire.Subscription:
    state, reason = state_of(tx, subscription), subscription.reason
    if state in ("active", "paused"):
        # The stored state may lag behind the token's.
        if access.by_token_id(tx, subscription.token_id) is None:
            state, reason = "paused", "token_ended"
        elif reason == "token_ended":
            reason = None
    last_tries = [
        wire.Event(**event._asdict(), event_id=event.item_id)
        for event in tx.rows(_LAST_TRIES, subscription_id=subscription.subscription_id)
    ]
    for event in last_tries if state != "active" else []:
        event.next_try_at = None
        # Only a paused one goes on where it was.
        if event.state == "pending" and state != "paused":
            event.state = "failed"
    return wire.Subscription.model_validate(
        subscription._asdict()
        | {
            "event_types": subscription.event_types.split(),
            "filter": FeedFilter.model_validate_json(subscription.feed_filter),
            "state": state,
            "reason": reason,
            "last_tries": last_tries,
        }
    )
