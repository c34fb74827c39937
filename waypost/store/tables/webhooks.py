"""Webhook subscriptions, and the events that each has been given."""

from typing import Any, ClassVar

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import WITHOUT_ROWID, table_of
from waypost.store.tables.secrets import SecretText


class Subscription(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "subscriptions"
    __table_args__ = (
        Index("subscriptions_by_actor", "actor_id", "subscription_id"),
        Index("subscriptions_by_state", "state", "expires_at"),
    )

    subscription_id: str = Field(primary_key=True)
    # A digest of the Consumer, its rights to read, the address, the event types and the filter.
    settings_digest: str = Field(unique=True)
    space_id: str
    actor_id: str
    consumer_id: str
    token_id: str
    url: str = Field(sa_type=SecretText)
    secret: str = Field(sa_type=SecretText)
    event_types: str
    feed_filter: str
    # `expired` is never stored: a subscription is shown so once `expires_at` has passed.
    state: str
    reason: str | None = None
    # The feed's items up to here have been made into events, or passed over.
    position: int
    # No try starts before this: one is under way, or the receiver asked for a rest.
    held_until: str
    created_at: str
    expires_at: str


class WebhookEvent(SQLModel, table=True):
    """Only the events still to be tried are kept, and the last few that ended."""

    __tablename__: ClassVar[Any] = "webhook_events"
    __table_args__ = (WITHOUT_ROWID,)

    subscription_id: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    item_id: str
    event_type: str
    state: str
    tries: int = 0
    next_try_at: str | None
    last_try_at: str | None = None
    http_status: int | None = None
    fault: str | None = None


subscriptions = table_of(Subscription)
webhook_events = table_of(WebhookEvent)
