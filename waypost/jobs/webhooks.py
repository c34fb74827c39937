"""Posts each subscription's events. It follows the feed, so a send does no work for it."""

from functools import partial
from typing import TYPE_CHECKING

from waypost.core.integrations.webhooks import tries
from waypost.core.integrations.webhooks.subscriptions import SUBSCRIPTIONS_CHANGED
from waypost.jobs.following import follow_each, until_due
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.webhooks import Subscription

if TYPE_CHECKING:
    from waypost.outbound.guarded import Answer

_REST_SECONDS = 0.05


async def run(store: Store) -> None:
    await follow_each(store, SUBSCRIPTIONS_CHANGED, tries.active, _follow)


async def _follow(store: Store, subscription: Subscription) -> None:
    next_due_at = partial(tries.next_due_at, subscription_id=subscription.subscription_id)
    with store.notifier.watch(await store.read(partial(tries.signals, subscription=subscription))) as watch:
        while await until_due(store, watch, next_due_at, _REST_SECONDS):
            await _post_what_is_due(store, subscription)


async def _post_what_is_due(store: Store, subscription: Subscription) -> None:
    from waypost.outbound.webhook import Target

    space_id = subscription.space_id
    async with Target(subscription.url, store.settings.webhook_allow_hosts) as target:
        made = await store.write(partial(tries.begin, subscription_id=subscription.subscription_id), space_id)
        while made:
            answer = await target.post(made.secret, made.event.item_id, made.body, "application/cloudevents+json")
            made = await store.write(partial(_end_and_begin, made=made, answer=answer), space_id)


def _end_and_begin(tx: Transaction, made: tries.Try, answer: "Answer") -> tries.Try | None:
    tries.end(tx, made, answer.http_status, answer.fault, answer.retry_after)
    return tries.begin(tx, made.event.subscription_id)
