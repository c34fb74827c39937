"""Naming a link's relay: a third Waypost, on which this side has an ordinary token."""

import ssl
from functools import partial
from typing import NamedTuple

from waypost.contract.errors import invalid
from waypost.contract.links.code import is_server_address
from waypost.contract.links.managing import NewRelay
from waypost.contract.owner.provisioning import PRESET_SCOPES
from waypost.core.identity.callers import Admin
from waypost.core.links import links
from waypost.core.runtime import audit
from waypost.core.runtime.staging import awaited
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.links import Link, LinkRelay

_FAULTS = {
    "unreachable": "could not be reached. Check its address, and give its authority's certificate if that is its own",
    "not_allowed": "is at an address that this server won't call. A private network is for the server's admin alone",
    "refused": "refused the token, or is no Waypost",
    "limited": "is busy. Try again later",
}


class Checked(NamedTuple):
    url: str
    token: str
    authority: str | None
    may_be_private: bool
    actor_id: str
    peer: str | None


def checked(tx: Transaction, admin: Admin, relay: NewRelay) -> Checked:
    """It stages a call to the relay, so it comes before the handler's first write."""
    url, token = relay.url.strip().rstrip("/"), relay.token.strip()
    if not is_server_address(url):
        raise _unusable("needs an address like https://relay.example.com, with no path")
    if not (token.isascii() and token.isprintable() and token):
        raise _unusable("needs a token that its owner has issued")
    unchecked = Checked(url, token, relay.authority, admin.person_id is None, "", relay.peer)
    return awaited(tx, "relay", partial(_introduce, relay=unchecked))


async def _introduce(store: Store, relay: Checked) -> Checked:
    from waypost.outbound.links.relay import Relay
    from waypost.outbound.links.server import Unreached

    try:
        calls = Relay(relay.url, relay.token, relay.authority, relay.may_be_private, store.settings.webhook_allow_hosts)
    except (ssl.SSLError, TypeError, ValueError):
        raise _unusable("was given an authority that is no certificate in PEM") from None
    try:
        async with calls:
            holder = await calls.describe()
    except Unreached as unreached:
        raise _unusable(_FAULTS[unreached.fault]) from None
    if missing := [scope for scope in PRESET_SCOPES["assistant"] if scope not in holder.scopes]:
        raise _unusable(f"gives this token no {', '.join(missing)}. Ask for one with the preset teammate")
    return relay._replace(actor_id=holder.actor_id)


def _unusable(problem: str) -> Exception:
    return invalid(f"The relay {problem}.").because("link_relay")


def keep(tx: Transaction, link: Link, relay: Checked | None) -> Link:
    """In place of any earlier one. What was left at that one is sent again."""
    tx.delete(LinkRelay, link_id=link.link_id)
    tx.signals.add(links.setup_of(link.link_id))
    if relay:
        columns = relay._asdict()
        link = links.change(tx, link, peer_on_relay=columns.pop("peer") or link.peer_on_relay)
        tx.insert(LinkRelay, link_id=link.link_id, **columns)
        audit.note(tx, relay_url=relay.url)
    return links.change(tx, link, relayed_through=0)
