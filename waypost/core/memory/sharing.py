"""The owner sharing a Collection, and taking that back. A share gives no token a scope."""

from collections.abc import Iterable

from waypost.contract.errors import invalid, not_found
from waypost.contract.fields import Scope
from waypost.contract.operations import owner
from waypost.contract.owner import sharing as wire
from waypost.contract.owner.collections import NameCollection
from waypost.core.identity import access, actors
from waypost.core.identity.callers import Admin, Principal
from waypost.core.mail import addressing
from waypost.core.mail.addressing import Addressee
from waypost.core.memory import collections
from waypost.core.owner_views.listing import named
from waypost.core.owner_views.resources import collection_row
from waypost.core.privacy import earlier_notes
from waypost.core.runtime.rules import reads, writes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Token
from waypost.store.tables.memory import Collection, CollectionShare


@writes(owner.SHARE_COLLECTION, quick=False)
def share(tx: Transaction, _admin: Admin, request: wire.ShareCollection) -> wire.ChangedShares:
    collection, sharers = _named_in(tx, request)
    for sharer in sharers:
        if sharer.actor_id == collection.source_actor_id:
            raise invalid(f"This Collection is @{sharer.handle}'s own, so it needs no share.").because(
                "own_collection", handle=sharer.handle
            )
    in_groups = (member for sharer in sharers for member in addressing.readers_in(tx, sharer.actor_id))
    earlier_notes.require_clean(tx, collection, [*sharers, *in_groups])
    for sharer in sharers:
        key = {"collection_id": collection.collection_id, "actor_id": sharer.actor_id}
        tx.upsert(CollectionShare, key, can_write=request.write)
    # A feed that waits may now have items.
    tx.signals.update(collections.sharer_ids(tx, collection))
    return _changed(tx, collection, sharers, gave_read=True, gave_write=request.write)


@writes(owner.UNSHARE_COLLECTION, quick=False)
def unshare(tx: Transaction, _admin: Admin, request: wire.ChangeShares) -> wire.ChangedShares:
    collection, sharers = _named_in(tx, request)
    for sharer in sharers:
        tx.delete(CollectionShare, collection_id=collection.collection_id, actor_id=sharer.actor_id)
    return _changed(tx, collection, sharers, gave_read=False, gave_write=False)


@reads(owner.GET_COLLECTION)
def get(tx: Transaction, _admin: Admin, request: NameCollection) -> wire.SharedCollection:
    return named(tx, _shared(tx, collections.get(tx, request.space_id, request.collection_id)))


def _named_in(tx: Transaction, request: wire.ChangeShares) -> tuple[Collection, list[Addressee]]:
    collection, sharers = collections.get(tx, request.space_id, request.collection_id), []
    for address in request.actor_ids:
        found = addressing.find_for_sharing(tx, request.space_id, address)
        if found is None:
            raise not_found("agent or group", f"None in this Space is called {address!r}.")
        sharers.append(found)
    return collection, sharers


def _actors_behind(tx: Transaction, sharer: Addressee) -> list[Addressee]:
    """A group's enabled members, or the one Actor itself."""
    return addressing.members(tx, sharer.actor_id) if sharer.is_group else [sharer]


def _live_tokens(tx: Transaction, actor_id: str) -> Iterable[Principal]:
    unrevoked = tx.find(Token, actor_id=actor_id, revoked_at=None)
    return filter(None, (access.by_token_id(tx, token.token_id) for token in unrevoked))


def _ways_in(tx: Transaction, actor_id: str) -> Iterable[Principal]:
    return filter(None, [*_live_tokens(tx, actor_id), access.as_member(tx, actor_id)])


def _shared(tx: Transaction, collection: Collection) -> wire.SharedCollection:
    row = collection_row(tx, collection)
    needed: dict[str, set[Scope]] = {}
    for each in row.shares:
        for actor in _actors_behind(tx, addressing.by_id(tx, collection.space_id, each.actor_id)):
            # A person needs no token: she reads it in the dashboard.
            if not actor.disabled and not actor.is_person:
                scopes = needed.setdefault(actor.actor_id, {"memory.read"})
                if each.can_write:
                    scopes.add("memory.write")
    lacking = []
    for actor_id, scopes in needed.items():
        held = {scope for principal in _live_tokens(tx, actor_id) for scope in principal.scopes}
        if missing := sorted(scopes - held):
            lacking.append(wire.LackingScopes(actor_id=actor_id, scopes=missing))
    return wire.SharedCollection(collection=row, lacking=lacking)


def _changed(
    tx: Transaction, collection: Collection, sharers: list[Addressee], *, gave_read: bool, gave_write: bool
) -> wire.ChangedShares:
    actor_ids = sorted({actor.actor_id for sharer in sharers for actor in _actors_behind(tx, sharer)})
    if all(sharer.actor_id != collection.source_actor_id for sharer in sharers):
        # The source is only here as a group's member. Of course it can still read its own Collection.
        actor_ids = [actor_id for actor_id in actor_ids if actor_id != collection.source_actor_id]
    rights = {
        actor_id: [collections.access(tx, principal, collection) for principal in _ways_in(tx, actor_id)]
        for actor_id in actor_ids
    }
    reading = [actor_id for actor_id in actor_ids if any(each.can_read for each in rights[actor_id])]
    writing = [actor_id for actor_id in actor_ids if any(each.can_write for each in rights[actor_id])]
    answer = wire.ChangedShares(
        **dict(_shared(tx, collection)),
        still_reading_ids=[] if gave_read else reading,
        still_writing_ids=[] if gave_write else writing,
    )
    named(tx, answer).actors |= actors.names(tx, [*reading, *writing, *(sharer.actor_id for sharer in sharers)])
    return answer
