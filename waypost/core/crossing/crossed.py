"""The record of which mail has crossed which link, and in whose name."""

from collections.abc import Iterable

from sqlalchemy import bindparam, select

from waypost.store.sql.transaction import Transaction
from waypost.store.tables.crossing import CrossedAddress, CrossedMessage, Outsider, crossed_messages, outsiders
from waypost.store.tables.links import Link, LinkShare, link_shares
from waypost.store.tables.mail import Message, Obligation

_crossed = crossed_messages.c
_FIRST_IN_THREAD = (
    select(crossed_messages)
    .where(_crossed.thread_id == bindparam("thread_id"), _crossed.link_id == bindparam("link_id"))
    .order_by(_crossed.position)
    .limit(1)
)
_OPEN_TO = select(outsiders.c.actor_id).where(
    link_shares.c.actor_id == bindparam("actor_id"), outsiders.c.link_id == link_shares.c.link_id
)


def outsider(tx: Transaction, actor_id: str) -> Outsider:
    return tx.one(Outsider, actor_id=actor_id)


def link_id_of(tx: Transaction, outsider_id: str) -> str:
    return outsider(tx, outsider_id).link_id


def open_to(tx: Transaction, actor_id: str) -> set[str]:
    """The outside Actors of every link that shares this Actor."""
    return set(tx.scalars(_OPEN_TO, actor_id=actor_id))


def is_shared(tx: Transaction, link_id: str, actor_id: str) -> bool:
    return tx.get(LinkShare, link_id=link_id, actor_id=actor_id) is not None


def record(tx: Transaction, link_id: str, message: Message, crossing_id: str, speaker_id: str | None) -> None:
    """`speaker_id` is the shared Actor or group in whose name it goes out, and None for a message that came in."""
    tx.insert(
        CrossedMessage,
        position=message.position,
        link_id=link_id,
        crossing_id=crossing_id,
        thread_id=message.thread_id,
        came_in=speaker_id is None,
        speaker_id=speaker_id,
    )


def record_address(tx: Transaction, obligation: Obligation, shared_id: str) -> None:
    tx.insert(CrossedAddress, position=obligation.position, obligation_id=obligation.obligation_id, shared_id=shared_id)


def at(tx: Transaction, link_id: str, position: int) -> CrossedMessage | None:
    return tx.get(CrossedMessage, position=position, link_id=link_id)


def link_names(tx: Transaction, positions: Iterable[int]) -> list[str]:
    link_ids = {row.link_id for position in positions for row in tx.find(CrossedMessage, position=position)}
    return sorted({tx.one(Link, link_id=link_id).name for link_id in link_ids})


def named(tx: Transaction, link_id: str, crossing_id: str | None) -> CrossedMessage | None:
    return tx.get(CrossedMessage, link_id=link_id, crossing_id=crossing_id) if crossing_id else None


def first_in_thread(tx: Transaction, link_id: str, thread_id: str) -> CrossedMessage | None:
    return tx.row(_FIRST_IN_THREAD, thread_id=thread_id, link_id=link_id)


def addresses_of(tx: Transaction, obligation: Obligation) -> list[str]:
    """The shared Actors and groups through which it came in."""
    rows = tx.find(CrossedAddress, position=obligation.position, obligation_id=obligation.obligation_id)
    return [row.shared_id for row in rows]


def came_through(tx: Transaction, position: int, shared_id: str) -> list[Obligation]:
    """The peer has one obligation for a group, where we may have one for each member."""
    ids = {row.obligation_id for row in tx.find(CrossedAddress, position=position, shared_id=shared_id)}
    return [row for row in tx.find(Obligation, position=position) if row.obligation_id in ids]
