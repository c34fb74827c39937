"""Which of a Space's Actors a link shares, and which the peer does."""

from waypost.contract.errors import not_found
from waypost.core.identity import actors
from waypost.core.mail import addressing
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.links import Link, LinkShare


def share(tx: Transaction, link: Link, addresses: list[str]) -> None:
    """Replaces what the link shares. It is also called as the link is made, before the peer has answered."""
    found = {address: addressing.find(tx, link.space_id, address) for address in addresses}
    if unknown := [address for address, addressee in found.items() if addressee is None]:
        raise not_found("agent, person or group", f"Check {unknown[0]!r}.")
    tx.delete(LinkShare, link_id=link.link_id)
    for actor_id in {addressee.actor_id for addressee in found.values() if addressee}:
        tx.insert(LinkShare, link_id=link.link_id, actor_id=actor_id)


def handles(tx: Transaction, link: Link) -> tuple[list[str], list[str]]:
    """Ours that are shared, and the peer's."""
    shared_ids = [each.actor_id for each in tx.find(LinkShare, link_id=link.link_id)]
    return sorted(actors.handles(tx, shared_ids).values()), []


def end(tx: Transaction, link: Link) -> None:
    """Called once, as the link ends. What was waiting is failed afterwards, and another link may take the name."""
    tx.delete(LinkShare, link_id=link.link_id)
