"""The owner's view of Actors and their Consumers."""

from typing import Any

from sqlalchemy import bindparam, exists, func, select

from waypost.contract.errors import not_found
from waypost.contract.operations import owner
from waypost.contract.owner import actors as wire
from waypost.contract.owner.provisioning import InSpace
from waypost.core.feed import positions
from waypost.core.identity import access, actors
from waypost.core.identity.access import TOKEN_IS_LIVE
from waypost.core.identity.callers import Admin
from waypost.core.mail import addressing
from waypost.core.obligations import obligation_views
from waypost.core.owner_views import deliveries, readers, records, resources
from waypost.core.owner_views.listing import named
from waypost.core.runtime import keyset
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import identity, mail
from waypost.store.tables.identity import Actor, Consumer, consumers, tokens
from waypost.store.tables.memory import Collection
from waypost.store.tables.receipts import Checkpoint, receipts

_DIRECTORY_SIZE = 2000

_actor = identity.actors.c
_ACTORS = select(identity.actors, actors.CAN_READ).where(_actor.space_id == bindparam("space_id"))
_LISTED = _ACTORS.where(_actor.kind != "system", _actor.kind != "group")
_CURRENT = _LISTED.where(actors.IS_CURRENT)
_DIRECTORY = _CURRENT.order_by(_actor.handle_key).limit(_DIRECTORY_SIZE + 1)
# A member sees a disabled Actor only while she owes it an answer.
_is_owed = exists().where(
    mail.obligations.c.recipient_id == bindparam("viewer_id"),
    mail.IS_OPEN,
    unindexed(mail.obligations.c.asker_id) == _actor.actor_id,
)
_DIRECTORY_FOR_A_MEMBER = _DIRECTORY.where(~_actor.disabled | _is_owed)
_ONE_ACTOR = _ACTORS.where(_actor.actor_id == bindparam("actor_id"))
_owed_by = mail.obligations.c.recipient_id == bindparam("actor_id")
_UNREAD = select(func.count()).where(_owed_by, mail.IS_UNREAD)
_OPEN_AND_OVERDUE = select(func.count(), deliveries.OVERDUE_COUNT).where(_owed_by, mail.IS_OPEN)
_held_by = tokens.c.actor_id == bindparam("actor_id")
_LAST_CALL = select(func.max(tokens.c.last_used_at)).where(_held_by)
_LIVE_TOKENS = select(tokens).where(_held_by, TOKEN_IS_LIVE).order_by(tokens.c.token_id.desc())
_CONSUMERS = select(consumers).where(consumers.c.actor_id == bindparam("actor_id")).order_by(consumers.c.consumer_id)
_LAST_RECEIPT = (
    select(receipts.c.updated_at)
    .where(receipts.c.consumer_id == bindparam("consumer_id"))
    .order_by(receipts.c.change_id.desc())
    .limit(1)
)


@reads(owner.DIRECTORY)
def directory(tx: Transaction, admin: Admin, request: InSpace) -> wire.Directory:
    viewer = access.viewer(tx, admin, request.space_id)
    statement = _DIRECTORY if viewer.observes else _DIRECTORY_FOR_A_MEMBER
    rows = tx.rows(statement, space_id=request.space_id, viewer_id=viewer.actor_id, now=tx.now)
    entries = [wire.DirectoryEntry.model_validate(row, from_attributes=True) for row in rows[:_DIRECTORY_SIZE]]
    return wire.Directory(items=entries, has_more=len(rows) > _DIRECTORY_SIZE)


@reads(owner.LIST_ACTORS)
def list_actors(tx: Transaction, admin: Admin, request: wire.ListActors) -> wire.ActorPage:
    pager = Pager(tx, admin, request)
    query = _ACTORS.where(_actor.kind == request.kind) if request.kind else _LISTED
    query = query.where(~actors.IS_CURRENT if request.retired else actors.IS_CURRENT)
    if part := actors.handle_key(request.query or "").strip().removeprefix("@"):
        in_handle = (func.lower(_actor.handle) if request.retired else _actor.handle_key).contains(
            part, autoescape=True
        )
        in_name = func.lower(_actor.display_name).contains(part, autoescape=True)
        query = query.where(in_handle | in_name)
    rows = keyset.page(tx, pager, query, _actor.handle_key, descending=False, space_id=request.space_id, now=tx.now)
    return wire.ActorPage(items=[wire.ActorSummary(**_summary(tx, row)) for row in rows], **pager.ending)


def _summary(tx: Transaction, actor: Any) -> dict[str, Any]:
    open_count, overdue_count = tx.row(_OPEN_AND_OVERDUE, actor_id=actor.actor_id, now=tx.now)
    return actor._asdict() | {
        "last_call_at": tx.scalar(_LAST_CALL, actor_id=actor.actor_id),
        "last_receipt_at": obligation_views.last_receipt_at(tx, actor.actor_id),
        "unread_count": tx.scalar(_UNREAD, actor_id=actor.actor_id),
        "open_count": open_count,
        "overdue_count": overdue_count,
    }


@reads(owner.GET_ACTOR)
def get_actor(tx: Transaction, _admin: Admin, request: wire.GetActor) -> wire.ActorDetail:
    found = addressing.find(tx, request.space_id, request.actor_id)
    if found is None or found.is_group:
        raise not_found("Actor")
    actor_id = found.actor_id
    answer = wire.ActorDetail(
        **_summary(tx, tx.row(_ONE_ACTOR, space_id=request.space_id, actor_id=actor_id, now=tx.now)),
        consumers=[_progress(tx, consumer) for consumer in tx.rows(_CONSUMERS, actor_id=actor_id)],
        collections=[resources.collection_row(tx, row) for row in tx.find(Collection, source_actor_id=actor_id)],
        tokens=[records.token_row(tx, token) for token in tx.rows(_LIVE_TOKENS, actor_id=actor_id, now=tx.now)],
    )
    return named(tx, answer)


@reads(owner.LIST_CONSUMERS)
def list_consumers(tx: Transaction, admin: Admin, request: wire.ListConsumers) -> wire.ConsumerPage:
    pager = Pager(tx, admin, request)
    query = select(consumers).where(consumers.c.space_id == request.space_id)
    if request.actor_id:
        query = query.where(consumers.c.actor_id == request.actor_id)
    rows = keyset.page(tx, pager, query, consumers.c.consumer_id, descending=False)
    items = [_progress(tx, row) for row in rows]
    return named(tx, wire.ConsumerPage(items=items, readers=readers.names(tx, rows, with_labels=True), **pager.ending))


def _progress(tx: Transaction, consumer: Consumer) -> wire.ConsumerProgress:
    saved = max(tx.find(Checkpoint, consumer_id=consumer.consumer_id), key=lambda row: row.updated_at, default=None)
    return wire.ConsumerProgress(
        **actors.consumer_view(consumer, tx.one(Actor, actor_id=consumer.actor_id).disabled).model_dump(),
        checkpoint_seq=positions.visible_seq(saved.position) if saved else None,
        checkpoint_at=saved.updated_at if saved else None,
        last_receipt_at=tx.scalar(_LAST_RECEIPT, consumer_id=consumer.consumer_id),
    )
