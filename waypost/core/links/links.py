"""A link's life: finding it, showing it, completing it and ending it."""

import hmac
import json
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select

from waypost.contract.errors import not_found
from waypost.contract.links import managing as wire
from waypost.core.identity import access, actors, spaces
from waypost.core.invitations import invitations
from waypost.core.links import parcels, sharing
from waypost.core.runtime import audit
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.identity import Actor
from waypost.store.tables.invitations import Invitation
from waypost.store.tables.links import Link, LinkRelay, Parcel, ParcelArrival, links

# Signalled when a link is added.
LINKS_CHANGED = "links"
LIVE = ("invited", "joining", "active")
_FAILED_IN_ONE_STEP = 200

_IN_SPACE = (
    select(links).where(links.c.space_id == bindparam("space_id"), links.c.state != "removed").order_by(links.c.link_id)
)
_WITH_KEYS = select(links).where(links.c.private_key.is_not(None))


def setup_of(link_id: str) -> str:
    """Signalled when a link ends, or its way to the peer changes. Its own id is signalled by every change."""
    return f"{link_id}_setup"


def get(tx: Transaction, link_id: str) -> Link:
    return tx.one(Link, link_id=link_id)


def in_space(tx: Transaction, space_id: str) -> list[Link]:
    return tx.rows(_IN_SPACE, space_id=space_id)


def named(tx: Transaction, space_id: str, id_or_name: str) -> Link:
    for link in in_space(tx, space_id):
        if link.link_id == id_or_name or link.name == actors.handle_key(id_or_name):
            return link
    raise not_found("link", "`waypost link list` shows them.")


def with_keys(tx: Transaction) -> dict[str, Link]:
    """Those that carry mail, or have yet to finish ending."""
    return {link.link_id: link for link in tx.rows(_WITH_KEYS)}


def relay_of(tx: Transaction, link_id: str) -> LinkRelay | None:
    return tx.get(LinkRelay, link_id=link_id)


def change(tx: Transaction, link: Link, **columns: Any) -> Link:
    """Writes only what differs, and returns the link as it then is."""
    changed = {name: value for name, value in columns.items() if getattr(link, name) != value}
    if not changed:
        return link
    tx.update(Link, {"link_id": link.link_id}, **changed)
    tx.signals.update((link.link_id, link.space_id))
    return link._replace(**changed)  # pyright: ignore[reportAttributeAccessIssue]


def note_fault(tx: Transaction, link_id: str, fault: wire.CallFault) -> None:
    if (link := get(tx, link_id)).state in LIVE:
        change(tx, link, fault=fault)


def note_relay_fault(tx: Transaction, link: Link, fault: wire.CallFault | None) -> None:
    tx.update(LinkRelay, {"link_id": link.link_id}, fault=fault)
    tx.signals.update((link.link_id, link.space_id))


def view(tx: Transaction, link: Link) -> wire.Link:
    relay = relay_of(tx, link.link_id) if link.state in LIVE else None
    oldest = tx.get(Parcel, link_id=link.link_id, number=link.settled_through + 1)
    is_held = link.state in LIVE and (link.held_until or "") > tx.now
    shared, peer_handles = sharing.handles(tx, link)
    cannot_read, cannot_write = sharing.lacking_rights(tx, link)
    return wire.Link.model_validate(
        link._asdict()  # pyright: ignore[reportAttributeAccessIssue]
        | {
            "shared": shared,
            "peer_handles": peer_handles,
            "cannot_read": cannot_read,
            "cannot_write": cannot_write,
            "addresses": json.loads(link.addresses or "[]"),
            "relay": relay and {"url": relay.url, "knows_peer": bool(link.peer_on_relay), "fault": relay.fault},
            "key": link.public_key,
            "waiting": parcels.last_number(tx, link.link_id) - link.settled_through if oldest else 0,
            "waiting_since": oldest and clock.made_at(oldest.parcel_id),
            "fault": link.fault or ("limited" if is_held else None),
        }
    )


def accept(tx: Transaction, link_id: str, peer_key: str, secret: str) -> Link:
    """Pins the key of the first to bring the code's secret. For any other, the link stays as it is."""
    link = get(tx, link_id)
    if link.state != "invited":
        return link
    invitation = invitations.by_id(tx, link.invitation_id or "")
    if invitation.state != "open" or not hmac.compare_digest(invitation.digest, access.digest_of(secret)):
        return link
    invitations.use(tx, invitation)
    waypost = tx.one(Actor, actor_id=spaces.get(tx, link.space_id).system_id)
    audit.record_join(tx, "link.accept", waypost, link_id=link_id, name=link.name, peer_key=peer_key)
    return change(tx, link, state="active", peer_key=peer_key)


def has_lapsed(tx: Transaction, link_id: str) -> bool:
    link = get(tx, link_id)
    return link.state == "invited" and invitations.by_id(tx, link.invitation_id or "").state != "open"


def end_if_lapsed(tx: Transaction, link_id: str) -> None:
    if has_lapsed(tx, link_id):
        end(tx, link_id, "code_lapsed")


def end(tx: Transaction, link_id: str, why: wire.Ending | None) -> None:
    """With no `why`, the owner removes it. `fail_waiting` must follow."""
    link = get(tx, link_id)
    if link.state in LIVE:
        tx.update(Invitation, {"invitation_id": link.invitation_id or "", "state": "open"}, state="withdrawn")
        link = change(tx, link, state="ended" if why else "removed", fault=why, ended_at=tx.now, code_secret=None)
        sharing.end(tx, link)
        tx.signals.add(setup_of(link_id))
    elif why is None:
        change(tx, link, state="removed")


def end_all_after_restore(tx: Transaction) -> None:
    """A link is access, like a token, and may have been removed since the backup."""
    for link_id in with_keys(tx):
        end(tx, link_id, "restored")


async def fail_waiting(store: Store, link: Link) -> None:
    while await store.write(partial(_fail_some, link_id=link.link_id), link.space_id):
        pass


def _fail_some(tx: Transaction, link_id: str) -> bool:
    link = get(tx, link_id)
    some = parcels.after(tx, link_id, link.settled_through, _FAILED_IN_ONE_STEP)
    for parcel in some:
        parcels.KINDS[parcel.kind].failed(tx, link, parcel, None)
    change(tx, link, settled_through=link.settled_through + len(some))
    return len(some) == _FAILED_IN_ONE_STEP


def forget_mail(tx: Transaction, link_id: str) -> None:
    """Of a link that has ended and failed what waited."""
    for model in (LinkRelay, Parcel, ParcelArrival):
        tx.delete(model, link_id=link_id)


def forget_key(tx: Transaction, link_id: str) -> None:
    change(tx, get(tx, link_id), private_key=None)
