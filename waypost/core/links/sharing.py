"""Which of a Space's Actors a link shares, and which the peer does."""

from waypost.contract.errors import not_found
from waypost.core.crossing import announcing, endings, outsiders
from waypost.core.mail import addressing
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.links import Link, LinkShare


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


def end(tx: Transaction, link: Link) -> None:
    """Called once, as the link ends. What was waiting is failed afterwards, and another link may take the name."""
    tx.delete(LinkShare, link_id=link.link_id)
    endings.end_with_link(tx, link)
    outsiders.retire_all(tx, link)
