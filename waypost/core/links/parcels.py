"""A link's queue, and the kinds of parcel. A kind says what its parcels mean; the rest of this folder carries them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select

from waypost.contract.errors import WaypostError
from waypost.contract.receipts import Route
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.links import Link, Parcel, link_parcels

_OF_LINK = link_parcels.c.link_id == bindparam("link_id")
_LAST_NUMBER = select(func.max(link_parcels.c.number)).where(_OF_LINK)
_AFTER = (
    select(link_parcels)
    .where(_OF_LINK, link_parcels.c.number > bindparam("number"))
    .order_by(link_parcels.c.number)
    .limit(bindparam("most"))
)


class Contents(NamedTuple):
    # JSON of at most 2 MiB.
    body: dict[str, Any]
    files: Sequence[Blob] = ()


class Arrived(NamedTuple):
    parcel_id: str
    # As the peer wrote it, so nothing in it is checked yet.
    body: dict[str, Any]
    # Stored, with their size and SHA-256 checked. They are `uploaded`, and their `actor_id` is the link's id: whichever
    # the kind does not seal is deleted.
    files: list[Blob]
    path: Route


def _nothing(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Kind:
    """Each function runs in a transaction, and may run more than once."""

    name: str
    # What to send, read when the parcel leaves. None sends nothing in its place, and counts as stored.
    contents: Callable[[Transaction, Link, Parcel], Contents | None]
    # At the peer: once, and in the queue's order. It may stage work. A WaypostError refuses the parcel and undoes its
    # writes, but a retryable one only holds up the link until the sender tries again.
    arrived: Callable[[Transaction, Link, Arrived], None]
    # At the sender, exactly one of these two. `failed` gets the peer's refusal, or None if the link ended first.
    stored: Callable[[Transaction, Link, Parcel, Route], None] = _nothing
    failed: Callable[[Transaction, Link, Parcel, WaypostError | None], None] = _nothing

    def __post_init__(self) -> None:
        if KINDS.setdefault(self.name, self) is not self:
            raise ValueError(f"There is already a kind of parcel named {self.name}.")


KINDS: dict[str, Kind] = {}
# It says nothing. Its envelope brings the peer up to date about our relay.
GREETING = Kind("greeting", contents=_nothing, arrived=_nothing)


def queue(tx: Transaction, link_id: str, kind: Kind, position: int | None = None, **facts: Any) -> None:
    """For a link that has not ended. `facts` are ids and the like, and never anyone's words."""
    tx.insert(
        Parcel,
        link_id=link_id,
        number=last_number(tx, link_id) + 1,
        parcel_id=clock.new_id("pcl"),
        kind=kind.name,
        position=position,
        facts=json.dumps(facts, separators=(",", ":")),
    )
    tx.signals.add(link_id)


def facts_of(parcel: Parcel) -> dict[str, Any]:
    return json.loads(parcel.facts)


def is_repeat(link: Link, parcel: Parcel) -> bool:
    """Whether the peer had stored it, and has lost it since by a restore from an older backup."""
    return parcel.number <= link.settled_through


def last_number(tx: Transaction, link_id: str) -> int:
    return tx.scalar(_LAST_NUMBER, link_id=link_id) or 0


def after(tx: Transaction, link_id: str, number: int, most: int) -> list[Parcel]:
    return tx.rows(_AFTER, link_id=link_id, number=number, most=most)
