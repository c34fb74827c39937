"""A peer's shared handles, as Actors here; and ours, as the peer is told them."""

from collections.abc import Iterable

from sqlalchemy import bindparam, select

from waypost.contract import limits
from waypost.contract.errors import forbidden, invalid, too_large
from waypost.contract.identity import Grants
from waypost.contract.light.choices import OUTSIDE_PREFIX
from waypost.contract.parsing import parse
from waypost.core.crossing import bodies
from waypost.core.identity import actors, naming, spaces
from waypost.core.identity.callers import Principal
from waypost.core.links.parcels import Arrived, Contents, Kind, facts_of
from waypost.core.mail import addressing
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import identity
from waypost.store.tables.crossing import Outsider, outsiders
from waypost.store.tables.identity import Actor
from waypost.store.tables.links import Link, Parcel

# It signs only what its peer reports, and so has no `receipt.write`, with which a reply would sign by itself.
_SCOPES = frozenset({"message.send", "message.read"})

_actor = identity.actors.c
_THEIRS = (
    select(_actor.handle)
    .where(outsiders.c.link_id == bindparam("link_id"), _actor.actor_id == outsiders.c.actor_id, ~_actor.disabled)
    .order_by(outsiders.c.handle_key)
)


def their_handles(tx: Transaction, link: Link) -> list[str]:
    return tx.scalars(_THEIRS, link_id=link.link_id)


def find(tx: Transaction, link: Link, handle: str) -> Outsider | None:
    """Also one that the peer no longer shares."""
    return tx.get(Outsider, link_id=link.link_id, handle_key=actors.handle_key(handle))


def speaking(tx: Transaction, link: Link, handle: str) -> str:
    """The id of the Actor that a parcel speaks for, which can only be one of that peer's own."""
    outsider = find(tx, link, handle)
    if outsider is None or tx.one(Actor, actor_id=outsider.actor_id).disabled:
        raise forbidden("Its sender is none of the handles that your server shares on this link.")
    return outsider.actor_id


def principal(tx: Transaction, link: Link, actor_id: str, recipient_ids: Iterable[str] = ()) -> Principal:
    """For running a handler as an outside Actor, with a grant to these alone. No call can be made with it."""
    space = spaces.get(tx, link.space_id)
    return Principal(
        space_id=space.space_id,
        space_number=space.number,
        owner_id=space.owner_id,
        actor_id=actor_id,
        actor_kind="outside",
        handle=actors.handle_of(tx, actor_id),
        consumer_id=clock.related_id("con", actor_id),
        view="inbox",
        feed_filter=None,
        scopes=_SCOPES,
        # An empty list would mean the owner.
        grants=Grants(recipient_ids=[*recipient_ids] or [actor_id]),
        default_recipient_id=actor_id,
    )


def retire_all(tx: Transaction, link: Link) -> None:
    """Their mail keeps their names, and another link may take those."""
    for outsider in tx.find(Outsider, link_id=link.link_id):
        actors.give_up_handle(tx, outsider.actor_id)
    addressing.forget(tx)
    tx.signals.add(link.space_id)


def _contents(tx: Transaction, _link: Link, parcel: Parcel) -> Contents:
    shared = filter(None, (tx.get(Actor, actor_id=each) for each in facts_of(parcel)["shared_ids"]))
    entries = [
        {"handle": actors.handle_as_given(each), "kind": each.kind, "description": each.description} for each in shared
    ]
    return Contents({"shared": entries})


def _arrived(tx: Transaction, link: Link, parcel: Arrived) -> None:
    listed = parse(bodies.Directory, parcel.body).shared
    entries = {actors.handle_key(entry.handle): entry for entry in listed}
    if len(entries) < len(listed):
        raise invalid("`shared` names a handle twice.")
    for entry in listed:
        actors.require_well_formed(entry.handle)
        naming.require_one_line(entry.description)
    known = {each.handle_key: each.actor_id for each in tx.find(Outsider, link_id=link.link_id)}
    # Actors are never deleted, so those that it once shared count too.
    if len(known.keys() | entries.keys()) > limits.MAX_OUTSIDERS:
        raise too_large("All that this link has ever shared", limits.MAX_OUTSIDERS, "handles")
    for key in known.keys() - entries.keys():
        tx.update(Actor, {"actor_id": known[key]}, disabled=True)
    for key, entry in entries.items():
        actor_id = known.get(key) or _add(tx, link, entry)
        tx.update(Outsider, {"actor_id": actor_id}, kind=entry.kind)
        tx.update(Actor, {"actor_id": actor_id}, disabled=False, description=entry.description)
    addressing.forget(tx)
    tx.signals.add(link.space_id)


def _add(tx: Transaction, link: Link, entry: bodies.SharedHandle) -> str:
    """Its name is its address, so that it can't pass for anyone here."""
    actor_id, address = clock.new_id(OUTSIDE_PREFIX), f"{entry.handle}@{link.name}"
    actors.insert(tx, link.space_id, actor_id, "outside", address, address, entry.description)
    actors.add_consumer(tx, link.space_id, actor_id, consumer_id=clock.related_id("con", actor_id))
    key = actors.handle_key(entry.handle)
    tx.insert(Outsider, actor_id=actor_id, link_id=link.link_id, handle=entry.handle, handle_key=key, kind=entry.kind)
    return actor_id


DIRECTORY = Kind("directory", _contents, _arrived)
