"""An owner's changes to the people of her Space. None reaches a person's account, or her other Spaces."""

from typing import Any

from sqlalchemy import bindparam, select

from waypost.contract.errors import not_found
from waypost.contract.operations import people
from waypost.contract.owner import people as wire
from waypost.core.identity import actors, sign_ins, tokens
from waypost.core.identity.callers import Admin
from waypost.core.invitations import invitations
from waypost.core.mail import addressing
from waypost.core.runtime import audit, keyset
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads, writes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import identity
from waypost.store.tables.notifications import Channel
from waypost.store.tables.people import Membership, Person, memberships

_actor, _membership = identity.actors.c, memberships.c
_PEOPLE = select(
    *_membership["actor_id", "role"],
    *_actor["handle", "display_name", "disabled"],
    _membership.created_at.label("joined_at"),
).where(_membership.space_id == bindparam("space_id"), _actor.actor_id == _membership.actor_id)
_ONE = _PEOPLE.where(_membership.actor_id == bindparam("actor_id"))


def named(tx: Transaction, request: wire.NamePerson) -> Membership:
    found = addressing.find(tx, request.space_id, request.actor_id)
    membership = tx.get(Membership, actor_id=found.actor_id) if found else None
    if membership is None:
        raise not_found(
            "person", "Give the handle of one who has joined this Space, as `waypost person list` shows it."
        )
    return membership


@reads(people.LIST_PEOPLE, quick=True)
def list_people(tx: Transaction, admin: Admin, request: wire.ListPeople) -> wire.PeoplePage:
    pager = Pager(tx, admin, request)
    rows = keyset.page(tx, pager, _PEOPLE, _membership.actor_id, descending=False, space_id=request.space_id)
    return wire.PeoplePage(items=[_view(row) for row in rows], **pager.ending)


@writes(people.SET_ROLE, quick=False)
def set_role(tx: Transaction, _admin: Admin, request: wire.SetRole) -> wire.Person:
    membership = named(tx, request)
    if (membership.role, request.role) == ("owner", "member"):
        _close_other_ways_in(tx, membership)
    tx.update(Membership, {"actor_id": membership.actor_id}, role=request.role)
    tx.signals.add(sign_ins.SIGN_INS_CHANGED)
    audit.note(tx, actor_id=membership.actor_id)
    return _view(tx.row(_ONE, space_id=request.space_id, actor_id=membership.actor_id))


@writes(people.REMOVE_PERSON, quick=False)
def remove(tx: Transaction, _admin: Admin, request: wire.NamePerson) -> wire.RemovedPerson:
    membership = named(tx, request)
    dismiss(tx, membership)
    audit.note(tx, actor_id=membership.actor_id)
    return wire.RemovedPerson(actor_id=membership.actor_id)


def dismiss(tx: Transaction, membership: Membership) -> None:
    """Her account goes with her last Space."""
    _close_other_ways_in(tx, membership)
    invitations.withdraw_people(tx, membership.space_id, actor_id=membership.actor_id)
    for channel in tx.find(Channel, actor_id=membership.actor_id):
        tx.delete(Channel, channel_id=channel.channel_id)
        tx.signals.add(channel.channel_id)
    tx.delete(Membership, actor_id=membership.actor_id)
    actors.switch(tx, membership.actor_id, disabled=True)
    if not tx.find(Membership, person_id=membership.person_id):
        sign_ins.end_all(tx, membership.person_id)
        tx.delete(Person, person_id=membership.person_id)


def _close_other_ways_in(tx: Transaction, membership: Membership) -> None:
    """As an owner she may have given her own Actor a token that sees everything, or kept an invitation for herself."""
    tokens.end_all_of(tx, membership.actor_id)
    invitations.withdraw_people(tx, membership.space_id, inviter_id=membership.person_id)


def _view(row: Any) -> wire.Person:
    return wire.Person(**row._asdict())
