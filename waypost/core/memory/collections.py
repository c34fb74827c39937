"""Collections, and who may read or write them."""

from sqlalchemy import bindparam, select

from waypost.contract.errors import forbidden, not_found
from waypost.contract.operations import owner
from waypost.contract.owner import provisioning as wire
from waypost.core.identity import actors
from waypost.core.identity.callers import Admin, Principal
from waypost.core.runtime.rules import writes
from waypost.store import clock
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor
from waypost.store.tables.memory import Collection, collections

_OWN_OR_GRANTED = (
    select(collections)
    .where(collections.c.source_actor_id == bindparam("actor_id"))
    .union(select(collections).where(one_of(collections.c.collection_id, "granted")))
    .order_by("collection_id")
)


def get(tx: Transaction, space_id: str, collection_id: str) -> Collection:
    collection = tx.get(Collection, collection_id=collection_id)
    if collection is None or collection.space_id != space_id:
        raise not_found("Collection")
    return collection


def can_read(principal: Principal, collection: Collection) -> bool:
    return _may(principal, collection, "memory.read", principal.grants.memory_read_collection_ids)


def can_write(principal: Principal, collection: Collection) -> bool:
    return _may(principal, collection, "memory.write", principal.grants.memory_write_collection_ids)


def _may(principal: Principal, collection: Collection, scope: str, granted: list[str]) -> bool:
    is_own = collection.source_actor_id == principal.actor_id
    return scope in principal.scopes and (is_own or collection.collection_id in granted)


def accessible(tx: Transaction, principal: Principal) -> list[Collection]:
    grants = principal.grants
    granted = grants.memory_read_collection_ids + grants.memory_write_collection_ids
    rows = tx.rows(_OWN_OR_GRANTED, actor_id=principal.actor_id, granted=granted)
    return [row for row in rows if can_read(principal, row) or can_write(principal, row)]


def readable_ids(tx: Transaction, principal: Principal) -> list[str]:
    if "memory.read" not in principal.scopes:
        return []
    return [row.collection_id for row in accessible(tx, principal) if can_read(principal, row)]


def for_reading(tx: Transaction, principal: Principal, collection_id: str) -> Collection:
    collection = get(tx, principal.space_id, collection_id)
    if not can_read(principal, collection):
        raise forbidden("Your token has no grant to read this Collection. Ask the owner for one.")
    return collection


def for_writing(tx: Transaction, principal: Principal, collection_id: str) -> Collection:
    collection = get(tx, principal.space_id, collection_id)
    if not can_write(principal, collection):
        raise forbidden("Your token has no grant to write this Collection. Ask the owner for one.")
    return collection


def add(tx: Transaction, source: Actor, scope: str, display_name: str) -> Collection:
    collection_id = clock.new_id("col")
    tx.insert(
        Collection,
        collection_id=collection_id,
        space_id=source.space_id,
        source_actor_id=source.actor_id,
        scope=scope,
        display_name=display_name,
        created_at=tx.now,
    )
    return tx.one(Collection, collection_id=collection_id)


@writes(owner.CREATE_COLLECTION)
def create(tx: Transaction, _admin: Admin, request: wire.CreateCollection) -> wire.Collection:
    source = actors.get_active(tx, request.space_id, request.source_actor_id)
    return wire.Collection.model_validate(add(tx, source, request.scope, request.display_name), from_attributes=True)
