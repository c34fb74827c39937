"""From what a sender wrote to who gets the message."""

import difflib
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from waypost.contract.errors import Code, WaypostError, forbidden
from waypost.contract.identity import EVERYONE
from waypost.core.identity.actors import CAN_READ, handle_key
from waypost.core.identity.callers import Principal
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import actors


class Addressee(NamedTuple):
    actor_id: str
    handle: str
    kind: str
    disabled: bool
    can_read: bool


_IN_SPACE = actors.c.space_id == bindparam("space_id")
_ADDRESSEE = select(*actors.c["actor_id", "handle", "kind", "disabled"], CAN_READ).where(_IN_SPACE)
_BY_ID = _ADDRESSEE.where(actors.c.actor_id == bindparam("name"))
_BY_HANDLE = _ADDRESSEE.where(actors.c.handle_key == bindparam("name"))
_ENTRIES = (
    select(*actors.c["actor_id", "handle", "display_name", "kind", "description"], CAN_READ)
    .where(~actors.c.disabled, actors.c.kind != "system")
    .order_by(actors.c.handle_key)
)
_EVERYONE_ELSE = _ENTRIES.where(_IN_SPACE, unindexed(actors.c.actor_id) != bindparam("own_id"))
_LISTED = _ENTRIES.where(one_of(actors.c.actor_id, "ids"))


def _bare(address: str) -> str:
    return address.strip().removeprefix("actor://").removeprefix("@")


def find(tx: Transaction, space_id: str, address: str) -> Addressee | None:
    """The Actor at an address, whatever the caller's rights. It is for the caller to keep that private."""
    key = ("address", space_id, address)
    if key not in tx.memo:
        name = _bare(address)
        row = tx.row(_BY_ID, space_id=space_id, name=name, now=tx.now) if name.startswith("act_") else None
        row = row or tx.row(_BY_HANDLE, space_id=space_id, name=handle_key(name), now=tx.now)
        tx.memo[key] = Addressee(*row) if row else None
    return tx.memo[key]


def by_id(tx: Transaction, space_id: str, actor_id: str) -> Addressee:
    addressee = find(tx, space_id, actor_id)
    assert addressee, "Actors are never deleted"
    return addressee


def directory(tx: Transaction, principal: Principal) -> list[Any]:
    """Those whom the principal may write to."""
    granted = principal.grants.recipients(principal.owner_id)
    if EVERYONE in granted:
        return tx.rows(_EVERYONE_ELSE, space_id=principal.space_id, own_id=principal.actor_id, now=tx.now)
    return tx.rows(_LISTED, ids=granted, now=tx.now)


def recipients(tx: Transaction, sender: Principal, addresses: list[str], owed_id: str | None) -> list[Addressee]:
    """In order and once each. `owed_id` waits for the sender's answer, and so may have it without a grant."""
    found: dict[str, Addressee] = {}
    for address in addresses:
        addressee = find(tx, sender.space_id, address)
        if addressee is None or addressee.disabled:
            raise _unknown(tx, sender, address)
        if addressee.kind == "system":
            raise WaypostError(
                Code.NOT_FOUND, f"@{addressee.handle} only sends notices, and can't be written to.", suggestions=[]
            )
        if addressee.actor_id != owed_id and not sender.may_write_to(addressee.actor_id):
            if _bare(address) != addressee.actor_id:
                raise _unknown(tx, sender, address)
            raise forbidden(f"Your token has no grant to write to {addressee.actor_id}. Ask the owner for one.")
        found[addressee.actor_id] = addressee
    return list(found.values())


def _unknown(tx: Transaction, sender: Principal, address: str) -> WaypostError:
    entries = directory(tx, sender)
    known = {handle_key(entry.display_name): entry.handle for entry in entries}
    known |= {handle_key(entry.handle): entry.handle for entry in entries}
    close = difflib.get_close_matches(handle_key(_bare(address)), known)
    suggestions = list(dict.fromkeys(known[name] for name in close))
    advice = f"Did you mean {' or '.join(suggestions)}?" if suggestions else "`describe` lists those that you may."
    return WaypostError(
        Code.NOT_FOUND,
        f"{address!r} is nobody that you may write to, so nothing was stored. {advice}",
        suggestions=suggestions,
    )
