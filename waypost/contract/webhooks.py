"""Subscriptions: the feed, pushed to an address as signed events."""

import base64
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, HttpUrl

from waypost.contract import limits
from waypost.contract.errors import invalid
from waypost.contract.fields import (
    AgentRequest,
    AgentWrite,
    Committed,
    Id,
    ItemType,
    Line,
    Model,
    Page,
    Paged,
    Request,
    Timestamp,
    Url,
    at_most_items,
)
from waypost.contract.owner.provisioning import ChangeSpace, FeedFilter, InSpace

EventType = Literal[
    "waypost.message.committed.v1", "waypost.receipt.updated.v1", "waypost.memory.revision.published.v1"
]
EVENT_TYPES: dict[ItemType, EventType] = {
    "message": "waypost.message.committed.v1",
    "receipt": "waypost.receipt.updated.v1",
    "memory_revision": "waypost.memory.revision.published.v1",
}
SubscriptionState = Literal["active", "paused", "stopped", "expired"]
# Why it is paused (the receiver answered 401 or 403; its token ended) or stopped (410; on request).
Reason = Literal["refused", "token_ended", "gone", "unsubscribed"]
# Why a try got no answer.
Fault = Literal["timeout", "unreachable", "not_public"]
DAY_SECONDS = 86400
OWNERS_USUAL_SECONDS = 30 * DAY_SECONDS
# How long a receiver has to answer.
TRY_SECONDS = 10


def _check_url(text: str) -> str:
    """In the one spelling that is both judged and connected to."""
    try:
        url = HttpUrl(text)
    except ValueError:
        raise invalid("`delivery.url` must be an address such as https://example.com/hook.").because(
            "webhook_address"
        ) from None
    if url.username or url.password or url.fragment:
        raise invalid(
            "`delivery.url` may hold no user, password or fragment. Check each event's signature instead."
        ).because("webhook_address")
    return str(url)


def _check_secret(secret: str) -> str:
    try:
        key = base64.b64decode(secret[6:] + "=" * (-len(secret[6:]) % 4), validate=True)
    except ValueError:
        key = b""
    if not (secret.startswith("whsec_") and 24 <= len(key) <= 64):
        raise invalid("`delivery.secret` must be `whsec_` followed by the base64 of 24 to 64 random bytes.").because(
            "webhook_secret"
        )
    return secret


Address = Annotated[Url, AfterValidator(_check_url)]
Secret = Annotated[Line, AfterValidator(_check_secret)]
EventTypes = Annotated[list[EventType], Field(min_length=1), at_most_items(limits.MAX_LIST_ITEMS)]


class Delivery(Request):
    mode: Literal["webhook"] = "webhook"
    url: Address
    secret: Secret = Field(repr=False)


class Subscribe(AgentWrite):
    event_types: EventTypes
    filter: FeedFilter | None = None
    delivery: Delivery
    ttl_seconds: Annotated[int, Field(ge=1, le=7 * DAY_SECONDS)] = DAY_SECONDS


class Subscribed(Committed):
    subscription_id: str
    expires_at: Timestamp
    refresh_before: Timestamp


class Event(Model):
    """One event, as of its last try. `accepted` is the receiver's 2xx, which signs nothing."""

    event_id: str
    event_type: EventType
    state: Literal["pending", "accepted", "failed"]
    tries: int
    last_try_at: Timestamp
    http_status: int | None
    fault: Fault | None
    next_try_at: Timestamp | None


class Subscription(Model):
    subscription_id: str
    consumer_id: str
    url: str
    event_types: list[EventType]
    filter: FeedFilter
    state: SubscriptionState
    reason: Reason | None
    created_at: Timestamp
    expires_at: Timestamp
    last_tries: list[Event]


class ListSubscriptions(AgentRequest, Paged):
    pass


class InspectSubscriptions(InSpace, Paged):
    actor_id: Id


class SubscriptionPage(Page[Subscription]):
    pass


class Unsubscribe(AgentWrite):
    subscription_id: Id


class Unsubscribed(Committed):
    subscription_id: str
    stopped: bool = True


class OwnersTerm(ChangeSpace):
    # Longer than an agent may ask for, since a person renews it by hand.
    ttl_seconds: Annotated[int, Field(ge=1, le=365 * DAY_SECONDS)] = OWNERS_USUAL_SECONDS


class AddSubscription(OwnersTerm):
    # The webhook is sent what this token may read, and pauses when it ends.
    token_id: Id
    # An address may hold a secret too, so only its host is audited.
    url: Address = Field(repr=False)
    secret: Secret = Field(repr=False)
    event_types: EventTypes
    filter: FeedFilter | None = None


class RemoveSubscription(ChangeSpace):
    subscription_id: Id


class RenewSubscription(OwnersTerm):
    subscription_id: Id


class Started(Model):
    subscription_id: str
    expires_at: Timestamp
    # Whether it begins at the feed's end, so that nothing from before now is sent.
    is_fresh: bool


class Removed(Model):
    subscription_id: str
    removed: bool = True
