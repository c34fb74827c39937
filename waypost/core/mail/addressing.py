"""From what a sender wrote to who gets the message."""

import difflib
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from waypost.contract.errors import Code, WaypostError, forbidden
from waypost.contract.identity import EVERYONE, TEAM_HANDLES
from waypost.core.crossing import crossed
from waypost.core.identity import groups
from waypost.core.identity.actors import (
    CAN_READ,
    IS_PERSON,
    handle_key,
    require_not_retired,
    require_own,
    retired_called,
)
from waypost.core.identity.callers import Principal
from waypost.store.sql.batching import Look
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor, Space, actors
from waypost.store.tables.teamwork import group_members


class Addressee(NamedTuple):
    actor_id: str
    handle: str
    kind: str
    disabled: bool
    can_read: bool
    last_read_at: str | None
    is_person: bool = False

    @property
    def is_group(self) -> bool:
        return self.kind == "group"

    @property
    def is_pool(self) -> bool:
        return groups.POOL_SIGN in self.handle


_IN_SPACE = actors.c.space_id == bindparam("space_id")
_ANYONE = select(
    *actors.c["actor_id", "handle", "kind", "disabled"], CAN_READ, actors.c.last_read_at, IS_PERSON.label("is_person")
)
_ADDRESSEE = _ANYONE.where(_IN_SPACE)
_MEMBERS = _ANYONE.where(
    group_members.c.group_id == bindparam("group_id"), actors.c.actor_id == group_members.c.actor_id
).order_by(group_members.c.actor_id)
_BY_ID = _ADDRESSEE.where(actors.c.actor_id == bindparam("name"))
_BY_HANDLE = _ADDRESSEE.where(actors.c.handle_key == bindparam("name"))
_ENTRIES = (
    select(*actors.c["actor_id", "handle", "display_name", "kind", "description", "last_read_at"], CAN_READ)
    .where(~actors.c.disabled, actors.c.kind != "system", ~groups.IS_GROUP)
    .order_by(actors.c.handle_key)
)
_EVERYONE_ELSE = _ENTRIES.where(_IN_SPACE, unindexed(actors.c.actor_id) != bindparam("own_id"))
_LISTED = _ENTRIES.where(one_of(actors.c.actor_id, "ids"))


def _bare(address: str) -> str:
    return address.strip().removeprefix("actor://").removeprefix("@")


def first_look(tx: Transaction, space_id: str, address: str) -> Look:
    name = _bare(address)
    statement, name = (_BY_ID, name) if name.startswith("act_") else (_BY_HANDLE, handle_key(name))
    return statement, {"space_id": space_id, "name": name, "now": tx.now}


def find(tx: Transaction, space_id: str, address: str) -> Addressee | None:
    """The Actor at an address. No rights are checked here, so the calling code must not reveal that it exists."""
    key = ("address", space_id, address)
    if key not in tx.memo:
        name = _bare(address)
        row = tx.look(first_look(tx, space_id, address))
        if row is None and name.startswith("act_"):
            row = tx.row(_BY_HANDLE, space_id=space_id, name=handle_key(name), now=tx.now)
        if row is None and handle_key(name) in TEAM_HANDLES:
            row = tx.row(_BY_ID, space_id=space_id, name=tx.one(Space, space_id=space_id).team_id, now=tx.now)
        tx.memo[key] = _remembered(tx, row) if row else None
    return tx.memo[key]


def find_sender(tx: Transaction, space_id: str, address: str) -> Addressee | None:
    """Like `find`; or else the newest retired Actor whose mail shows this handle."""
    if found := find(tx, space_id, address):
        return found
    retired_ids = [each.actor_id for each in retired_called(tx, space_id, _bare(address))]
    return by_id(tx, space_id, max(retired_ids)) if retired_ids else None


def find_for_sharing(tx: Transaction, space_id: str, address: str) -> Addressee | None:
    """An agent, a person or a group that the owner manages. One that is retired, or on another server, is refused."""
    found = find(tx, space_id, address)
    if found is None or found.kind == "system" or (found.is_group and (found.is_pool or found.disabled)):
        return None
    require_own(found.actor_id, found.handle)
    require_not_retired(tx, found.actor_id)
    return found


def _remembered(tx: Transaction, row: Any) -> Addressee:
    """Publishing asks about each recipient again, by its id, and this spares it the statement."""
    addressee = tx.memo["addressee", row.actor_id] = Addressee(*row)
    return addressee


def forget(tx: Transaction) -> None:
    """After a change to Actors that a later write of the same transaction must see."""
    for key in [key for key in tx.memo if isinstance(key, tuple) and key[0] in ("address", "addressee")]:
        del tx.memo[key]


def is_person(tx: Transaction, space_id: str, actor_id: str) -> bool:
    return (tx.memo.get(("addressee", actor_id)) or by_id(tx, space_id, actor_id)).is_person


def by_id(tx: Transaction, space_id: str, actor_id: str) -> Addressee:
    addressee = find(tx, space_id, actor_id)
    assert addressee, "Actors are never deleted"
    return addressee


def members(tx: Transaction, group_id: str) -> list[Addressee]:
    """Its enabled members."""
    return [member for member in readers_in(tx, group_id) if not member.disabled]


def readers_in(tx: Transaction, group_id: str) -> list[Addressee]:
    """All its members, as the privacy rules count them: a disabled one can read the group's mail once it is enabled."""
    return [_remembered(tx, row) for row in tx.recall(_MEMBERS, group_id=group_id, now=tx.now)]


def may_reach(tx: Transaction, sender: Principal, addressee: Addressee, owed_id: str | None) -> bool:
    """`owed_id` is the Actor that the sender owes an answer. Writing to it needs no grant, even if it is disabled."""
    return addressee.actor_id == owed_id or (not addressee.disabled and is_granted(tx, sender, addressee.actor_id))


def is_granted(tx: Transaction, sender: Principal, actor_id: str) -> bool:
    """A grant that names a group covers its members too."""
    return sender.may_write_to(actor_id) or any(map(sender.may_write_to, groups.ids_of(tx, actor_id)))


def writable_groups(tx: Transaction, principal: Principal) -> list[Actor]:
    return [group for group in groups.named(tx, principal.space_id) if principal.may_write_to(group.actor_id)]


def directory(tx: Transaction, principal: Principal) -> list[Any]:
    """Those whom the principal may write to, but for this Space's groups."""
    granted = _granted(tx, principal)
    outside_ids = crossed.open_to(tx, principal.actor_id) if any(row.kind == "outside" for row in granted) else set()
    return [row for row in granted if row.kind != "outside" or row.actor_id in outside_ids]


def _granted(tx: Transaction, principal: Principal) -> list[Any]:
    granted = principal.grants.recipients(principal.owner_id)
    if EVERYONE in granted:
        return tx.rows(_EVERYONE_ELSE, space_id=principal.space_id, own_id=principal.actor_id, now=tx.now)
    in_groups = {each for group in writable_groups(tx, principal) for each in groups.member_ids(tx, group.actor_id)}
    return tx.rows(_LISTED, ids=[*granted, *in_groups - {principal.actor_id}], now=tx.now)


def recipients(tx: Transaction, sender: Principal, addresses: list[str], owed_id: str | None) -> list[Addressee]:
    """In order and once each."""
    found: dict[str, Addressee] = {}
    for address in addresses:
        addressee = find(tx, sender.space_id, address)
        if addressee is None or (addressee.disabled and addressee.actor_id != owed_id):
            # A reply names its recipient by an id that its sender never wrote.
            if addressee and addressee.kind == "outside" and address == addressee.actor_id:
                raise _no_longer_linked(addressee.handle)
            raise _unknown(tx, sender, address)
        if addressee.kind == "system":
            raise WaypostError(
                Code.NOT_FOUND, f"@{addressee.handle} only sends notices, and can't be written to.", suggestions=[]
            ).because("system_actor", handle=addressee.handle)
        if not may_reach(tx, sender, addressee, owed_id):
            if _bare(address) != addressee.actor_id:
                raise _unknown(tx, sender, address)
            raise forbidden(f"Your token has no grant to write to {addressee.actor_id}. Ask the owner for one.")
        found[addressee.actor_id] = addressee
    return list(found.values())


def _no_longer_linked(handle: str) -> WaypostError:
    return WaypostError(
        Code.NOT_FOUND,
        f"@{handle} is no longer shared by its server, or that link was removed, so nothing was stored. "
        "If `describe` lists it again, write to it in a new thread.",
        suggestions=[],
    ).because("no_recipient")


def _unknown(tx: Transaction, sender: Principal, address: str) -> WaypostError:
    entries = [*directory(tx, sender), *writable_groups(tx, sender)]
    known = {handle_key(entry.display_name): entry.handle for entry in entries}
    known |= {handle_key(entry.handle): entry.handle for entry in entries}
    close = difflib.get_close_matches(handle_key(_bare(address)), known)
    suggestions = list(dict.fromkeys(known[name] for name in close))
    advice = f"Did you mean {' or '.join(suggestions)}?" if suggestions else "`describe` lists those that you may."
    return WaypostError(
        Code.NOT_FOUND,
        f"{address!r} is nobody that you may write to, so nothing was stored. {advice}",
        suggestions=suggestions,
    ).because("no_recipient")
