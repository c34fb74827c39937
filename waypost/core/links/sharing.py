"""Which of a Space's Actors a link shares, and which the peer does."""

from sqlalchemy import bindparam, select

from waypost.contract.errors import not_found
from waypost.contract.identity import EVERYONE, Grants
from waypost.core.crossing import announcing, endings, outsiders
from waypost.core.identity.access import TOKEN_IS_LIVE
from waypost.core.mail import addressing
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.crossing import Outsider
from waypost.store.tables.identity import tokens
from waypost.store.tables.links import Link, LinkShare

_RIGHTS = select(*tokens.c["scopes", "grants"]).where(tokens.c.actor_id == bindparam("actor_id"), TOKEN_IS_LIVE)


def share(tx: Transaction, link: Link, addresses: list[str]) -> None:
    """Replaces what the link shares. It is also called as the link is made, before the peer has answered."""
    wanted = {_shareable(tx, link, address) for address in addresses}
    before = {each.actor_id for each in tx.find(LinkShare, link_id=link.link_id)}
    if before - wanted:
        endings.end_with_shares(tx, link, before - wanted)
    tx.delete(LinkShare, link_id=link.link_id)
    tx.insert_many(LinkShare, [{"link_id": link.link_id, "actor_id": actor_id} for actor_id in wanted])
    announcing.announce(tx, link.link_id)


def unshare_everywhere(tx: Transaction, actor_id: str) -> None:
    """For an Actor that is retired, or a group that is removed."""
    for each in tx.find(LinkShare, actor_id=actor_id):
        endings.end_with_shares(tx, tx.one(Link, link_id=each.link_id), {actor_id})
        tx.delete(LinkShare, link_id=each.link_id, actor_id=actor_id)
        announcing.announce(tx, each.link_id)


def _shareable(tx: Transaction, link: Link, address: str) -> str:
    found = addressing.find_for_sharing(tx, link.space_id, address)
    if found is None:
        raise not_found("agent, person or group", f"Check {address!r}.")
    return found.actor_id


def handles(tx: Transaction, link: Link) -> tuple[list[str], list[str]]:
    """Ours that are shared, and the peer's."""
    return [each.handle for each in announcing.shared(tx, link.link_id)], outsiders.their_handles(tx, link)


def lacking_rights(tx: Transaction, link: Link) -> tuple[list[str], list[str]]:
    """The shared agents that can't read mail, and those that may not write to the peer. Sharing changes no token."""
    reaching = {EVERYONE, *(each.actor_id for each in tx.find(Outsider, link_id=link.link_id))}
    cannot_read, cannot_write = list[str](), list[str]()
    for actor in announcing.shared(tx, link.link_id):
        if actor.kind not in ("agent", "client"):
            continue
        rights = tx.rows(_RIGHTS, actor_id=actor.actor_id, now=tx.now)
        if not any("message.read" in each.scopes for each in rights):
            cannot_read.append(actor.handle)
        grants = [Grants.model_validate_json(each.grants) for each in rights if "message.send" in each.scopes]
        if not any(reaching.intersection(each.recipient_ids) for each in grants):
            cannot_write.append(actor.handle)
    return cannot_read, cannot_write


def end(tx: Transaction, link: Link) -> None:
    """Called once, as the link ends. What was waiting is failed afterwards, and another link may take the name."""
    tx.delete(LinkShare, link_id=link.link_id)
    endings.end_with_link(tx, link)
    outsiders.retire_all(tx, link)
