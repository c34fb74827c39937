"""Which of the feed's items a subscription is given, and each as a CloudEvent."""

from typing import Any

from waypost.contract.owner.provisioning import FeedFilter
from waypost.contract.webhooks import EVENT_TYPES
from waypost.core.feed import feed, positions
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.runtime.canonical import to_json
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.webhooks import Subscription

_ITEM_FIELDS = ("item_id", "space_id", "visible_seq", "resource_id", "resource_version", "producer_id", "thread_id")


def unqueued(tx: Transaction, subscriber: Principal, subscription: Subscription, size: int) -> list[int]:
    narrowing = _intersection(
        FeedFilter(item_types=[item for item, event in EVENT_TYPES.items() if event in subscription.event_types]),
        FeedFilter.model_validate_json(subscription.feed_filter),
        subscriber.feed_filter or FeedFilter(),
    )
    if narrowing is None:
        return []
    bounds = positions.bounds(subscriber.space_number, after=subscription.position)
    return feed.merged(tx, feed.sources_of(tx, subscriber, narrowing), bounds, size, oldest_first=True)


def _intersection(*filters: FeedFilter) -> FeedFilter | None:
    """The filter that passes what all of these pass. None if nothing can, since an empty list would mean "any"."""
    common: dict[str, Any] = {}
    for name in FeedFilter.model_fields:
        if given := [set(values) for each in filters if (values := getattr(each, name))]:
            common[name] = list(set.intersection(*given))
    return FeedFilter(**common) if all(common.values()) else None


def cloud_event(tx: Transaction, position: int) -> bytes:
    """Ids only: whoever wants the content must fetch it with a token."""
    [item] = feed.items_at(tx, [position])
    ids = {name: value for name, value in item["data"].items() if name.endswith("_id")}
    event = {
        "specversion": "1.0",
        "id": item["item_id"],
        "source": spaces.get(tx, item["space_id"]).source_uri,
        "type": EVENT_TYPES[item["item_type"]],
        "subject": item["resource_id"],
        "time": item["committed_at"],
        "datacontenttype": "application/json",
        "data": {name: item[name] for name in _ITEM_FIELDS} | ids,
    }
    return to_json(event).encode()
