"""The owner's operations on links."""

import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from nacl.public import PrivateKey

from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.invitations.addresses import is_local
from waypost.contract.links import managing as wire
from waypost.contract.links.code import LinkCode, is_server_address
from waypost.contract.operations import links as operations
from waypost.contract.owner.provisioning import InSpace
from waypost.core.identity import actors
from waypost.core.identity.callers import Admin
from waypost.core.invitations import invitations, reach
from waypost.core.links import links, parcels, relays, sharing
from waypost.core.runtime import audit
from waypost.core.runtime.rules import Followup, reads, writes
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.links import Link

_JOIN_SECONDS = 30
_CHANGE_SECONDS = 2
_NOT_JOINED = {
    "not_allowed": "is at an address that this server won't call. A private network is for the server's admin alone",
    "refused": "turned the call away. Check that it runs the Waypost that made the code",
}


@reads(operations.LIST_LINKS)
def list_links(tx: Transaction, _admin: Admin, request: InSpace) -> wire.Links:
    return wire.Links(items=[links.view(tx, link) for link in links.in_space(tx, request.space_id)])


@writes(operations.INVITE_LINK, quick=False)
def invite(tx: Transaction, admin: Admin, request: wire.InviteLink) -> wire.NewLink:
    relay = request.relay and relays.checked(tx, admin, request.relay)
    invitation, secret = invitations.add(tx, request, "link")
    link = _add(tx, request, relay, state="invited", invitation_id=invitation.invitation_id)
    # With a relay elsewhere the peer is elsewhere too, and a loopback address would lead it to its own machine.
    is_far = bool(relay and not is_local(relay.url))
    addresses = [address for address in reach.addresses(tx) if not (is_far and is_local(address))]
    code = LinkCode(secret, link.public_key, addresses, bool(reach.certificate(tx)), relay and relay.actor_id)
    return wire.NewLink(
        **links.view(tx, link).model_dump(),
        code=code.text(),
        expires_at=invitation.expires_at,
        local_only=not is_far and all(map(is_local, addresses)),
    )


async def _await_peer(followup: Followup) -> None:
    """The link's own task calls the peer, and goes on trying after this answer."""

    def is_decided(link: wire.Link) -> bool:
        if link.state == "joining":
            return bool(link.fault and (link.relay is None or link.relay.fault))
        return link.state != "active" or not link.waiting or link.fault == "limited"

    link = await _show_when(followup, is_decided, _JOIN_SECONDS)
    if link.state == "joining":
        why = _NOT_JOINED.get(link.fault or "", "has not answered")
        raise WaypostError(
            Code.STORAGE_UNAVAILABLE if link.fault not in _NOT_JOINED else Code.INVALID_ARGUMENT,
            f"The other server {why}. This one keeps trying: `waypost link list` shows when {link.name} is active. "
            "Join again with the same code to add a relay, or remove the link to give up.",
            state="joining",
        ).because("link_not_joined", name=link.name)
    if link.state != "active":
        await followup.store.write(partial(links.end, link_id=link.link_id, why=None), followup.request.space_id)
        raise invalid(
            "The other server refused this code: it has been used already, has expired or was withdrawn. "
            "Ask its owner for a new one."
        ).because("link_code_refused")


@writes(operations.JOIN_LINK, quick=False, afterwards=_await_peer)
def join(tx: Transaction, admin: Admin, request: wire.JoinLink) -> wire.Link:
    code, known = LinkCode.parse(request.code), links.in_space(tx, request.space_id)
    if any(link.public_key == code.key for link in known):
        raise invalid("This Space made that code. Give it to the other server's owner.").because("link_own_code")
    relay = request.relay and relays.checked(tx, admin, request.relay)
    link = next((link for link in known if link.peer_key == code.key and link.state in links.LIVE), None)
    if link is None:
        link = _add(
            tx,
            request,
            relay,
            state="joining",
            peer_key=code.key,
            code_secret=code.secret,
            addresses=json.dumps(code.addresses) if code.addresses else None,
            has_own_certificate=code.has_own_certificate,
            peer_on_relay=code.on_relay,
        )
    elif link.name != actors.handle_key(request.name):
        raise invalid(f"This code has been used here already, for the link {link.name}.").because(
            "link_joined", name=link.name
        )
    elif link.state == "joining":
        # The same key goes to the peer again, so it does not matter whether the first call got there.
        sharing.share(tx, link, request.share)
        link = relays.keep(tx, link, relay) if relay else link
    if not (link.addresses or links.relay_of(tx, link.link_id)):
        raise invalid("That server is reached only through its relay. Name the same one, with your own token.").because(
            "link_needs_relay"
        )
    if link.state == "joining":
        link = links.change(tx, link, fault=None, may_be_private=admin.person_id is None)
        tx.signals.add(links.setup_of(link.link_id))
    return links.view(tx, link)


def _add(
    tx: Transaction, request: wire.InviteLink | wire.JoinLink, relay: relays.Checked | None, **columns: Any
) -> Link:
    name = _free_name(tx, request.space_id, request.name)
    link_id, key = clock.new_id("lnk"), PrivateKey.generate()
    tx.insert(
        Link,
        link_id=link_id,
        space_id=request.space_id,
        name=name,
        created_at=tx.now,
        public_key=bytes(key.public_key).hex(),
        private_key=bytes(key).hex(),
        round_id=clock.new_id("rnd"),
        **columns,
    )
    link = links.get(tx, link_id)
    sharing.share(tx, link, request.share)
    tx.signals.add(links.LINKS_CHANGED)
    return relays.keep(tx, link, relay) if relay else link


def _free_name(tx: Transaction, space_id: str, wanted: str) -> str:
    """A link of that name which carries no mail gives way."""
    try:
        actors.require_well_formed(wanted)
    except WaypostError as refusal:
        raise invalid(refusal.message.replace("`handle`", "A link's `name`")).because(
            "link_name", limit=actors.MAX_HANDLE_LENGTH
        ) from None
    name, known = actors.handle_key(wanted), links.in_space(tx, space_id)
    if earlier := next((link for link in known if link.name == name), None):
        if earlier.state == "active":
            raise invalid(f"There is a link named {name} already. Pick another name, or remove that link.").because(
                "link_name_taken", name=name
            )
        links.end(tx, earlier.link_id, None)
    elif len(known) >= wire.MAX_LINKS:
        raise WaypostError(
            Code.RESOURCE_LIMIT, f"A Space has at most {wire.MAX_LINKS} links. Remove one first."
        ).because("too_many_links", limit=wire.MAX_LINKS)
    return name


async def _await_change(followup: Followup) -> None:
    """So that a peer within reach knows of the change by the time of the answer."""
    await _show_when(
        followup, lambda link: link.state != "active" or not link.waiting or bool(link.fault), _CHANGE_SECONDS
    )


@writes(operations.SET_LINK, quick=False, afterwards=_await_change)
def set_link(tx: Transaction, admin: Admin, request: wire.SetLink) -> wire.Link:
    link = links.named(tx, request.space_id, request.link_id)
    if link.state not in links.LIVE:
        raise invalid(f"The link {link.name} has ended. Make a new one.").because("link_ended", name=link.name)
    if request.relay and request.no_relay:
        raise invalid("Give `relay` or `no_relay`, not both.")
    if request.share is None and not (request.relay or request.no_relay or request.addresses):
        raise invalid("Give `share`, `addresses`, `relay` or `no_relay`.")
    if request.relay or request.no_relay:
        link = relays.keep(tx, link, request.relay and relays.checked(tx, admin, request.relay))
        parcels.queue(tx, link.link_id, parcels.GREETING)
    if request.addresses:
        link = _dial_elsewhere(tx, admin, link, request.addresses)
    if request.share is not None:
        sharing.share(tx, link, request.share)
    audit.note(tx, name=link.name, link_id=link.link_id)
    return links.view(tx, link)


def _dial_elsewhere(tx: Transaction, admin: Admin, link: Link, given: list[str]) -> Link:
    if link.invitation_id:
        raise invalid("The side that joined does the dialing, so addresses are set there.")
    addresses = [address.strip().rstrip("/") for address in given]
    if not all(map(is_server_address, addresses)):
        raise invalid("Each of `addresses` must be like https://mail.example.com:8788, with no path.")
    parcels.queue(tx, link.link_id, parcels.GREETING)
    tx.signals.add(links.setup_of(link.link_id))
    # No code says what certificate is there. The pinned key is what tells the peer from anyone else.
    trust = {"has_own_certificate": True, "may_be_private": admin.person_id is None}
    return links.change(tx, link, addresses=json.dumps(addresses), fault=None, **trust)


async def _fail_waiting(followup: Followup) -> None:
    link = await followup.store.read(partial(links.get, link_id=followup.result.link_id), quick=True)
    await links.fail_waiting(followup.store, link)


@writes(operations.REMOVE_LINK, quick=False, afterwards=_fail_waiting)
def remove(tx: Transaction, _admin: Admin, request: wire.NameLink) -> wire.Link:
    """Its `waiting` counts what fails by this."""
    link = links.named(tx, request.space_id, request.link_id)
    links.end(tx, link.link_id, None)
    audit.note(tx, name=link.name, link_id=link.link_id)
    return links.view(tx, links.get(tx, link.link_id))


async def _show_when(followup: Followup, is_decided: Callable[[wire.Link], bool], seconds: float) -> wire.Link:
    """Brings the result up to date, once `is_decided` says so or the time is up."""
    store: Store = followup.store
    link_id, deadline = followup.result.link_id, time.monotonic() + seconds
    with store.notifier.watch([link_id]) as watch:
        while True:
            link = await store.read(lambda tx: links.view(tx, links.get(tx, link_id)))
            if is_decided(link) or time.monotonic() >= deadline:
                break
            await watch.changed(deadline - time.monotonic())
    for name, value in link:
        setattr(followup.result, name, value)
    return link
