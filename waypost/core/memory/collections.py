"""Collections: finding one by its id or name, and who may read or write it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sqlalchemy import bindparam, select

from waypost.contract.errors import Code, WaypostError, forbidden, invalid, not_found
from waypost.contract.identity import Grants
from waypost.contract.operations import owner
from waypost.contract.owner import provisioning as wire
from waypost.core.identity import actors, naming
from waypost.core.identity.access import TOKEN_IS_LIVE
from waypost.core.identity.callers import Admin, Principal
from waypost.core.identity.naming import name_key
from waypost.core.runtime import audit
from waypost.core.runtime.rules import writes
from waypost.store import clock
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor, tokens
from waypost.store.tables.memory import Collection, collection_shares, collections
from waypost.store.tables.teamwork import group_members

_MOST_NAMED = 10

_share, _member = collection_shares.c, group_members.c
_SHARES = select(_share.collection_id, _share.can_write)
_SHARED_WITH = _SHARES.where(_share.actor_id == bindparam("actor_id")).union_all(
    _SHARES.where(_member.actor_id == bindparam("actor_id"), _share.actor_id == _member.group_id)
)
_OF_COLLECTION = _share.collection_id == bindparam("collection_id")
_SHARERS = (
    select(_share.actor_id)
    .where(_OF_COLLECTION)
    .union(select(_member.actor_id).where(_OF_COLLECTION, _member.group_id == _share.actor_id))
)
_OWN_OR_GRANTED = (
    select(collections)
    .where(collections.c.source_actor_id == bindparam("actor_id"))
    .union(select(collections).where(one_of(collections.c.collection_id, "granted")))
    .order_by("collection_id")
)
_GRANTS_NAMING = select(*tokens.c["actor_id", "grants"]).where(
    tokens.c.space_id == bindparam("space_id"), TOKEN_IS_LIVE, tokens.c.grants.contains(bindparam("collection_id"))
)
_NAMES = select(collections.c.display_name).where(collections.c.space_id == bindparam("space_id"))


class Access(NamedTuple):
    collection: Collection
    can_read: bool
    can_write: bool


class _Rights:
    """What a token may do with memory now. Shares are read afresh in each transaction, so a change holds at once."""

    def __init__(self, tx: Transaction, principal: Principal) -> None:
        shares, grants = tx.rows(_SHARED_WITH, actor_id=principal.actor_id), principal.grants
        self._principal = principal
        self.to_read = {*grants.memory_read_collection_ids, *(row.collection_id for row in shares)}
        self.to_write = {*grants.memory_write_collection_ids, *(row.collection_id for row in shares if row.can_write)}

    def over(self, collection: Collection) -> Access:
        scopes, is_own = self._principal.scopes, collection.source_actor_id == self._principal.actor_id
        return Access(
            collection,
            can_read="memory.read" in scopes and (is_own or collection.collection_id in self.to_read),
            can_write="memory.write" in scopes and (is_own or collection.collection_id in self.to_write),
        )


def access(tx: Transaction, principal: Principal, collection: Collection) -> Access:
    return _Rights(tx, principal).over(collection)


def accessible(tx: Transaction, principal: Principal) -> list[Access]:
    """Its Actor's own Collections, those that its token names, and those shared with the Actor or its groups."""
    if principal.scopes.isdisjoint(("memory.read", "memory.write")):
        return []
    rights = _Rights(tx, principal)
    rows = tx.rows(_OWN_OR_GRANTED, actor_id=principal.actor_id, granted=list(rights.to_read | rights.to_write))
    return [each for each in map(rights.over, rows) if each.can_read or each.can_write]


def readable(tx: Transaction, principal: Principal) -> list[Collection]:
    return [each.collection for each in accessible(tx, principal) if each.can_read]


def readable_ids(tx: Transaction, principal: Principal) -> list[str]:
    return [collection.collection_id for collection in readable(tx, principal)]


def sharer_ids(tx: Transaction, collection: Collection) -> list[str]:
    """The Actors and groups that it is shared with, and the members of those groups."""
    return tx.scalars(_SHARERS, collection_id=collection.collection_id)


def reader_ids(tx: Transaction, collection: Collection) -> set[str]:
    """Every Actor that is let in to read it: as its source, by a share, or by a live token's own grant."""
    rows = tx.rows(_GRANTS_NAMING, space_id=collection.space_id, collection_id=collection.collection_id, now=tx.now)
    granted = (
        row.actor_id
        for row in rows
        if collection.collection_id in Grants.model_validate_json(row.grants).memory_read_collection_ids
    )
    return {collection.source_actor_id, *sharer_ids(tx, collection), *granted}


def get(tx: Transaction, space_id: str, id_or_name: str) -> Collection:
    """For the owner, who may name any Collection of the Space."""
    found = _by_id(tx, space_id, id_or_name)
    found = found or _only(tx, id_or_name, _called(id_or_name, tx.find(Collection, space_id=space_id)))
    if found is None:
        raise not_found("Collection", "Check its name or id.")
    return found


def find_for(tx: Transaction, principal: Principal, id_or_name: str) -> Collection:
    """A name counts only among the Collections that the token may use, so it reveals no others."""
    if found := _by_id(tx, principal.space_id, id_or_name):
        return found
    usable = [each.collection for each in accessible(tx, principal)]
    # An agent's own "Memory (bob)" still answers to the name that was asked for it.
    own = [each for each in usable if each.source_actor_id == principal.actor_id]
    called = _called(id_or_name, usable) + _called(naming.qualified(id_or_name, principal.handle), own)
    if found := _only(tx, id_or_name, called):
        return found
    names = ", ".join(repr(collection.display_name) for collection in usable[:_MOST_NAMED])
    hint = f"Yours include {names}." if usable else "You have none: ask the owner to share one."
    raise WaypostError(Code.NOT_FOUND, f"No Collection that you may use has this name or id. {hint}")


def _by_id(tx: Transaction, space_id: str, collection_id: str) -> Collection | None:
    collection = tx.get(Collection, collection_id=collection_id)
    return collection if collection and collection.space_id == space_id else None


def _called(name: str, among: Iterable[Collection]) -> list[Collection]:
    return [collection for collection in among if name_key(collection.display_name) == name_key(name)]


def _only(tx: Transaction, name: str, found: list[Collection]) -> Collection | None:
    if len(found) > 1:
        shown = found[:_MOST_NAMED]
        handles = actors.handles(tx, (collection.source_actor_id for collection in shown))
        choices = ", ".join(f"{each.collection_id} (of @{handles[each.source_actor_id]})" for each in shown)
        refusal = invalid(f"{len(found)} Collections are called {name!r}. Give the id of one: {choices}.")
        raise refusal.because("collections_of_one_name")
    return found[0] if found else None


def with_ids(feed_filter: wire.FeedFilter | None, find: Callable[[str], Collection]) -> wire.FeedFilter:
    """The filter with ids in place of its Collections' names. A filter only narrows, so its ids go unchecked."""
    feed_filter = feed_filter or wire.FeedFilter()
    ids = [each if each.startswith("col_") else find(each).collection_id for each in feed_filter.collection_ids]
    return feed_filter.model_copy(update={"collection_ids": ids})


def for_reading(tx: Transaction, principal: Principal, id_or_name: str) -> Collection:
    collection = find_for(tx, principal, id_or_name)
    if not access(tx, principal, collection).can_read:
        raise forbidden("You may not read this Collection. Ask the owner to share it with you.").because("not_shared")
    return collection


def for_writing(tx: Transaction, principal: Principal, id_or_name: str) -> Collection:
    collection = find_for(tx, principal, id_or_name)
    if not access(tx, principal, collection).can_write:
        raise forbidden("You may not write to this Collection. Ask the owner to share it with you for writing.")
    return collection


def add(tx: Transaction, source: Actor, scope: str, display_name: str, *, exact_name: bool = False) -> Collection:
    collection_id, taken = clock.new_id("col"), tx.scalars(_NAMES, space_id=source.space_id)
    tx.insert(
        Collection,
        collection_id=collection_id,
        space_id=source.space_id,
        source_actor_id=source.actor_id,
        scope=scope,
        display_name=naming.free_name(display_name, taken, exact=exact_name, whose=source.handle),
        created_at=tx.now,
    )
    return tx.one(Collection, collection_id=collection_id)


@writes(owner.CREATE_COLLECTION, quick=False)
def create(tx: Transaction, _admin: Admin, request: wire.CreateCollection) -> wire.Collection:
    source = actors.get_active(tx, request.space_id, request.source_actor_id)
    added = add(tx, source, request.scope, request.display_name, exact_name=request.exact_name)
    return wire.Collection.model_validate(added, from_attributes=True)


@writes(owner.EDIT_COLLECTION, quick=False)
def edit(tx: Transaction, _admin: Admin, request: wire.EditCollection) -> wire.Collection:
    collection = get(tx, request.space_id, request.collection_id)
    key, taken = {"collection_id": collection.collection_id}, tx.scalars(_NAMES, space_id=collection.space_id)
    tx.update(Collection, key, **naming.edited(tx, request, collection.display_name, collection.description, taken))
    audit.note(tx, **key)
    return wire.Collection.model_validate(tx.one(Collection, **key), from_attributes=True)
