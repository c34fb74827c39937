"""Signing. A receipt is one Consumer's claim about one feed item, and it only ever advances."""

from typing import Any, NamedTuple, Self, get_args

from waypost.contract.errors import invalid, not_found
from waypost.contract.obligations import DeliveryState
from waypost.contract.operations import agent
from waypost.contract.receipts import Ack, Acked, AckedItem, Route, Stage
from waypost.core.crossing import departures
from waypost.core.feed import feed
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.memory import collections
from waypost.core.obligations import obligations
from waypost.core.runtime.rules import writes
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor
from waypost.store.tables.mail import Message, Obligation
from waypost.store.tables.receipts import Checkpoint, FeedEvent, Receipt

STAGES: tuple[Stage, ...] = get_args(Stage)
_STATES: dict[Stage, DeliveryState] = {
    "received": "DELIVERED_CONFIRMED",
    "read": "READ",
    "processed": "CONSUMED",
    "audited": "AUDITED",
}


class Item(NamedTuple):
    position: int
    item_id: str
    item_type: str
    resource_id: str
    producer_id: str
    thread_id: str | None

    @classmethod
    def of_message(cls, message: Message) -> Self:
        message_id = message.message_id
        return cls(message.position, message_id, "message", message_id, message.producer_id, message.thread_id)

    @classmethod
    def of_event(cls, event: FeedEvent) -> Self:
        return cls(*(getattr(event, name) for name in cls._fields))


class _Signed(NamedTuple):
    """A receipt as it stands after signing."""

    receipt_id: str
    stage: Any
    version: int
    # False if it had got that far already.
    is_new: bool
    # The route, if this signature is for collecting the item.
    path: Route | None = None


def sign(tx: Transaction, signer: Principal, item: Item, stage: Stage, route: Route = "direct") -> AckedItem:
    signed = _store(tx, signer, item, stage, route)
    if signed.is_new and item.item_type == "memory_revision":
        _tell_producer(tx, signer, item, signed)
    elif signed.is_new and item.item_type == "message" and (own := obligations.get(tx, item.position, signer.actor_id)):
        _advance(tx, signer, item, own, signed)
    return AckedItem(item_id=item.item_id, stage=signed.stage, version=signed.version)


def sign_own(tx: Transaction, signer: Principal, message: Message, own: Obligation, stage: Stage) -> Obligation:
    """`sign`, for a caller that has the signer's obligation in hand. Returns that as it stands afterwards."""
    item = Item.of_message(message)
    signed = _store(tx, signer, item, stage, "direct")
    return _advance(tx, signer, item, own, signed) if signed.is_new else own


def _store(tx: Transaction, signer: Principal, item: Item, stage: Stage, route: Route) -> _Signed:
    key = {"position": item.position, "consumer_id": signer.consumer_id}
    earlier: Any = tx.get(Receipt, **key)
    if earlier and STAGES.index(stage) <= STAGES.index(earlier.stage):
        return _Signed(earlier.receipt_id, earlier.stage, earlier.version, is_new=False)
    if stage == "audited" and not (earlier and earlier.processed_at):
        raise invalid(f"`audited` comes only after `processed`. Sign `processed` for {item.item_id} first.")

    receipt_id, version = (earlier.receipt_id, earlier.version + 1) if earlier else (clock.new_id("rcp"), 1)
    path = route if stage == "received" else None
    claim = {"stage": stage, "version": version, f"{stage}_at": tx.now, "updated_at": tx.now}
    claim["change_id"] = clock.new_id("chg")
    if earlier:
        tx.update(Receipt, key, **claim)
    else:
        signer_ids = {"space_id": signer.space_id, "actor_id": signer.actor_id}
        tx.insert(Receipt, **key, **claim, **signer_ids, receipt_id=receipt_id, item_id=item.item_id, path=path)
    if stage != "received" and item.item_type == "message":
        tx.update(Actor, {"actor_id": signer.actor_id}, last_read_at=tx.now)
    return _Signed(receipt_id, stage, version, is_new=True, path=path)


def _advance(tx: Transaction, signer: Principal, item: Item, own: Obligation, signed: _Signed) -> Obligation:
    advanced = obligations.advance(tx, own, _state(signed.stage, signed.path), signed.path)
    if signed.stage != "received":
        departures.report(tx, own, stage=signed.stage)
    _tell_producer(tx, signer, item, signed)
    return advanced


def _tell_producer(tx: Transaction, signer: Principal, item: Item, signed: _Signed) -> None:
    data = {
        "receipt_id": signed.receipt_id,
        "subject_item_id": item.item_id,
        "subject_resource_id": item.resource_id,
        "consumer_id": signer.consumer_id,
        "actor_id": signer.actor_id,
        "stage": signed.stage,
        "updated_at": tx.now,
    }
    feed.append(tx, signer, "receipt", signed.receipt_id, signed.version, item.producer_id, item.thread_id, data)


def _state(stage: Any, path: str | None) -> DeliveryState:
    return "DELIVERED_BY_FALLBACK" if (stage, path) == ("received", "fallback") else _STATES[stage]


def furthest(tx: Transaction, position: int, actor_id: str) -> tuple[int, str | None]:
    """The progress and path that an Actor's receipts for a message give."""
    own = [receipt for receipt in tx.find(Receipt, position=position) if receipt.actor_id == actor_id]
    path = next((receipt.path for receipt in own if receipt.path), None)
    return max((obligations.STATES.index(_state(receipt.stage, path)) for receipt in own), default=0), path


def signing_consumer(_tx: Transaction, principal: Principal, _request: Any) -> list[str]:
    """The Consumer is part of what a retry must share: the same receipt from another Consumer is another write."""
    return [principal.consumer_id]


@writes(
    agent.ACK, compared_ids=signing_consumer, resource="consumer_id", quick=lambda _, request: len(request.items) <= 20
)
def ack(tx: Transaction, principal: Principal, request: Ack) -> Acked:
    item_ids = [entry.item_id or entry.message_id or "" for entry in request.items]
    heads = messages.heads_by_id(tx, principal.space_id, item_ids)
    items = [
        _visible_message(tx, principal, heads.get(item_id))
        if entry.message_id or item_id in heads
        else _visible_event(tx, principal, item_id)
        for entry, item_id in zip(request.items, item_ids, strict=True)
    ]
    cursors, saved = feed.cursors(tx, principal), feed.checkpoint(tx, principal)
    reached = None if request.checkpoint_cursor is None else cursors.place_of(request.checkpoint_cursor)

    signed = [
        sign(tx, principal, item, entry.stage, request.path) for item, entry in zip(items, request.items, strict=True)
    ]
    if reached is not None and (saved is None or reached > saved):
        key = {"consumer_id": principal.consumer_id, "read_rights": principal.read_rights}
        tx.upsert(Checkpoint, key, position=reached, updated_at=tx.now)
        saved = reached
    checkpoint_cursor = None if saved is None else cursors.make(saved)
    return Acked(consumer_id=principal.consumer_id, items=signed, checkpoint_cursor=checkpoint_cursor)


def _visible_message(tx: Transaction, principal: Principal, message: Message | None) -> Item:
    if message is None or not messages.can_read(tx, principal, message):
        raise not_found("item")
    return Item.of_message(message)


def _visible_event(tx: Transaction, principal: Principal, item_id: str) -> Item:
    event = tx.get(FeedEvent, item_id=item_id)
    if event is None or event.space_id != principal.space_id:
        raise not_found("item")
    if event.item_type == "receipt":
        is_visible = principal.observes or (principal.reads_mail and event.audience_id == principal.actor_id)
    else:
        is_visible = event.audience_id in collections.readable_ids(tx, principal)
    if not is_visible:
        raise not_found("item")
    return Item.of_event(event)
