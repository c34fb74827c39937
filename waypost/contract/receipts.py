"""Receipts, and the durable feed that they sign."""

from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from waypost.contract import limits
from waypost.contract.errors import invalid
from waypost.contract.fields import (
    AgentRequest,
    AgentWrite,
    Committed,
    Cursor,
    Id,
    ItemType,
    Model,
    Paged,
    Request,
    Timestamp,
    WaitSeconds,
    at_most_items,
)
from waypost.contract.light.choices import Stage

Route = Literal["direct", "fallback"]
CHECKPOINT = "checkpoint"


class ReadFeed(AgentRequest, Paged):
    wait_seconds: WaitSeconds = 0


class FeedItem(Model):
    item_id: str
    space_id: str
    visible_seq: str
    item_type: ItemType
    resource_id: str
    resource_version: int
    producer_id: str
    recipient_ids: list[str]
    thread_id: str | None
    committed_at: Timestamp
    data: dict[str, Any]


class FeedPage(Model):
    items: list[FeedItem]
    next_cursor: str
    has_more: bool


class AckItem(Request):
    item_id: Id | None = None
    message_id: Id | None = None
    stage: Stage

    @model_validator(mode="after")
    def _names_one_item(self) -> Self:
        if (self.item_id is None) == (self.message_id is None):
            raise invalid("Each of `items` needs exactly one of `item_id` and `message_id`.")
        return self


class Ack(AgentWrite):
    items: Annotated[list[AckItem], at_most_items(limits.MAX_ACK_ITEMS)]
    checkpoint_cursor: Cursor | None = None
    path: Route = "direct"


class AckedItem(Model):
    item_id: str
    stage: Stage
    version: int


class Acked(Committed):
    consumer_id: str
    items: list[AckedItem]
    checkpoint_cursor: str | None


class Signature(Model):
    """One stage that one Consumer signed. A skipped stage has none."""

    consumer_id: str
    stage: Stage
    path: Route | None
    signed_at: Timestamp
