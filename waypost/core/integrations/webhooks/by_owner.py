"""The owner adds, renews and removes an Actor's webhooks. Each still depends on one of the Actor's tokens."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from waypost.contract import webhooks as wire
from waypost.contract.errors import forbidden, invalid, not_found
from waypost.contract.operations import integrations
from waypost.contract.owner.provisioning import FeedFilter
from waypost.core.identity import access, actors
from waypost.core.identity.callers import Admin, Principal
from waypost.core.integrations.webhooks import subscriptions
from waypost.core.runtime import audit
from waypost.core.runtime.rules import writes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Token
from waypost.store.tables.webhooks import Subscription


@writes(integrations.ADD_SUBSCRIPTION)
def add(tx: Transaction, _admin: Admin, request: wire.AddSubscription) -> wire.Started:
    token = tx.get(Token, token_id=request.token_id, space_id=request.space_id)
    if token is None:
        raise not_found("token")
    actors.get_active(tx, token.space_id, token.actor_id)
    subscriber = access.by_token_id(tx, token.token_id)
    if subscriber is None:
        raise invalid("This token is revoked or has expired. Give a live one.").because("token_ended")
    if not _sees(subscriber, request.event_types):
        raise forbidden("This token may not read what these events are about.").because("webhook_unseen")
    audit.note(tx, host=urlsplit(request.url).netloc)
    delivery = wire.Delivery(url=request.url, secret=request.secret)
    return subscriptions.start(tx, subscriber, request.event_types, request.filter, delivery, request.ttl_seconds)


@writes(integrations.RENEW_SUBSCRIPTION, quick=False)
def renew(tx: Transaction, _admin: Admin, request: wire.RenewSubscription) -> wire.Started:
    old = _named(tx, request.space_id, request.subscription_id)
    actors.get_active(tx, old.space_id, old.actor_id)
    started = subscriptions.start(
        tx,
        _subscriber(tx, old),
        old.event_types.split(),
        FeedFilter.model_validate_json(old.feed_filter),
        wire.Delivery(url=old.url, secret=old.secret),
        request.ttl_seconds,
    )
    # With other rights to read, it is another subscription.
    if started.subscription_id != old.subscription_id:
        subscriptions.forget(tx, old.subscription_id)
    return started


@writes(integrations.REMOVE_SUBSCRIPTION)
def remove(tx: Transaction, _admin: Admin, request: wire.RemoveSubscription) -> wire.Removed:
    subscriptions.forget(tx, _named(tx, request.space_id, request.subscription_id).subscription_id)
    return wire.Removed(subscription_id=request.subscription_id)


def _named(tx: Transaction, space_id: str, subscription_id: str) -> Subscription:
    subscription = tx.get(Subscription, subscription_id=subscription_id, space_id=space_id)
    if subscription is None:
        raise not_found("subscription")
    audit.note(tx, actor_id=subscription.actor_id, host=urlsplit(subscription.url).netloc)
    return subscription


def _sees(subscriber: Principal, event_types: Sequence[str]) -> bool:
    return all(subscriptions.scope_for(subscriber, event_type) in subscriber.scopes for event_type in event_types)


def _subscriber(tx: Transaction, subscription: Subscription) -> Principal:
    """Its own token; once that has ended, the newest token of the same Consumer that may read its events."""
    tokens = tx.find(Token, actor_id=subscription.actor_id, consumer_id=subscription.consumer_id)
    for token_id in (subscription.token_id, *sorted((token.token_id for token in tokens), reverse=True)):
        subscriber = access.by_token_id(tx, token_id)
        if subscriber and _sees(subscriber, subscription.event_types.split()):
            return subscriber
    raise forbidden("No live token of its Consumer may read what these events are about. Issue one first.").because(
        "webhook_without_token"
    )
