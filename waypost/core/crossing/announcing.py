"""Telling a peer which of our handles it may write to, whenever that changes."""

from sqlalchemy import bindparam, select

from waypost.core.links import parcels
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor, actors
from waypost.store.tables.links import LinkShare, link_shares

_SHARED = (
    select(actors)
    .where(link_shares.c.link_id == bindparam("link_id"), actors.c.actor_id == link_shares.c.actor_id)
    .order_by(actors.c.handle_key)
)


def shared(tx: Transaction, link_id: str) -> list[Actor]:
    return tx.rows(_SHARED, link_id=link_id)


def announce(tx: Transaction, link_id: str) -> None:
    """It lists them as they are now, so that the peer knows the sender of all mail that is queued after it."""
    shared_ids = [each.actor_id for each in shared(tx, link_id) if not each.disabled]
    parcels.queue(tx, link_id, parcels.KINDS["directory"], shared_ids=shared_ids)


def changed(tx: Transaction, actor_id: str) -> None:
    for share in tx.find(LinkShare, actor_id=actor_id):
        announce(tx, share.link_id)
