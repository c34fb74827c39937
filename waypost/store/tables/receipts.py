"""What Consumers claim: receipts, checkpoints and wakes. And the feed's items other than messages."""

from typing import Any, ClassVar

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import WITHOUT_ROWID, table_of


class FeedEvent(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "feed_events"
    __table_args__ = (
        Index("feed_events_by_audience", "audience_id", "position"),
        Index("feed_events_by_producer", "producer_id", "item_type", "position"),
        Index("feed_events_by_type", "item_type", "position"),
        Index("feed_events_by_thread", "thread_id", "position"),
        Index("feed_events_by_resource", "resource_id", "resource_version"),
    )

    position: int = Field(primary_key=True)
    item_id: str = Field(unique=True)
    space_id: str
    item_type: str
    resource_id: str
    resource_version: int
    producer_id: str
    # The Actor that a receipt is for, or the Collection that a revision is of.
    audience_id: str
    thread_id: str | None
    committed_at: str
    data: str


class Receipt(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "receipts"
    __table_args__ = (
        Index("receipts_by_space", "space_id", "change_id"),
        Index("receipts_by_stage", "space_id", "stage", "change_id"),
        Index("receipts_by_actor", "actor_id", "change_id"),
        Index("receipts_by_consumer", "consumer_id", "change_id"),
        WITHOUT_ROWID,
    )

    position: int = Field(primary_key=True)
    consumer_id: str = Field(primary_key=True)
    receipt_id: str
    space_id: str
    actor_id: str
    item_id: str
    stage: str
    version: int
    path: str | None = None
    received_at: str | None = None
    read_at: str | None = None
    processed_at: str | None = None
    audited_at: str | None = None
    updated_at: str
    # Replaced with a new id whenever the receipt advances, so that lists can sort by the latest change.
    change_id: str


class Checkpoint(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "checkpoints"

    consumer_id: str = Field(primary_key=True)
    read_rights: str = Field(primary_key=True)
    position: int
    updated_at: str


class Wake(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "wakes"
    __table_args__ = (
        Index("wakes_by_space", "space_id", "wake_id"),
        Index("wakes_by_actor", "actor_id", "wake_id"),
    )

    wake_id: str = Field(primary_key=True)
    space_id: str
    actor_id: str
    consumer_id: str
    adapter: str
    message_ids: str
    started_at: str
    finished_at: str | None = None
    outcome: str | None = None
    detail: str | None = None


class WokenMessage(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "woken_messages"
    __table_args__ = (WITHOUT_ROWID,)

    position: int = Field(primary_key=True)
    wake_id: str = Field(primary_key=True)


feed_events = table_of(FeedEvent)
receipts = table_of(Receipt)
checkpoints = table_of(Checkpoint)
wakes = table_of(Wake)
woken_messages = table_of(WokenMessage)
