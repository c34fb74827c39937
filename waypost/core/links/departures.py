"""The sender's side of a queue: the next batch, and what the peer's answer to one settles."""

from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import bindparam, delete, select

from waypost.contract.errors import Code, WaypostError
from waypost.contract.links import envelopes
from waypost.contract.links.envelopes import Answer, Batch, Carried, Envelope, File, Outcome, Place
from waypost.contract.receipts import Route
from waypost.core.links import links, parcels
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.links import Link, Parcel, link_parcels

# How long a stored parcel can be sent again to a peer that was restored, and an ended link can still say so.
KEPT_SECONDS = 35 * 86400
# A batch ends with the parcel that takes it past one of these.
_BATCH_BYTES = 1 << 20
_BATCH_FILE_BYTES = 4 << 20
_PRUNED_IN_ONE_STEP = 1000

_OF_LINK = link_parcels.c.link_id == bindparam("link_id")
_NUMBER_OF = select(link_parcels.c.number).where(_OF_LINK, link_parcels.c.parcel_id == bindparam("parcel_id"))
_DELETE_THROUGH = delete(link_parcels).where(_OF_LINK, link_parcels.c.number <= bindparam("number"))


class Outgoing(NamedTuple):
    link: Link
    envelope: Envelope
    files: list[Blob]


def through(link: Link, path: Route) -> int:
    """The last parcel that need not go this way. The relay keeps what it was given, so it gets nothing twice."""
    return link.sent_through if path == "direct" else max(link.sent_through, link.relayed_through)


def due(tx: Transaction, link: Link, path: Route) -> int:
    """How many parcels may go this way now."""
    if link.state not in links.LIVE or (link.held_until or "") > tx.now:
        return 0
    return parcels.last_number(tx, link.link_id) - through(link, path)


def pack(tx: Transaction, link: Link, path: Route, most: int = 0, **fields: Any) -> Outgoing:
    """An envelope with up to `most` parcels. With none it still tells the peer what it ought to have."""
    envelope = Envelope(envelope_id=clock.new_id("env"), path=path, **fields)
    if link.state not in links.LIVE or envelope.ending:
        envelope.ending = envelope.ending or "removed_by_peer"
        return Outgoing(link, envelope, [])
    relay, number = links.relay_of(tx, link.link_id), through(link, path)
    envelope.secret, envelope.on_relay = link.code_secret, relay and relay.actor_id
    before = tx.get(Parcel, link_id=link.link_id, number=number)
    place = Place(round_id=link.round_id, after_number=number, after_id=before and before.parcel_id)
    envelope.batch, files, size = Batch(place=place), list[Blob](), 0
    for parcel in parcels.after(tx, link.link_id, number, min(most, envelopes.MAX_BATCH_PARCELS)) if most else ():
        carried = Carried(parcel_id=parcel.parcel_id)
        if contents := parcels.KINDS[parcel.kind].contents(tx, link, parcel):
            carried.kind, carried.body = parcel.kind, contents.body
            carried.files = [File.model_validate(blob, from_attributes=True) for blob in contents.files]
            files += contents.files
        envelope.batch.parcels.append(carried)
        size += len(to_json(carried))
        if size > _BATCH_BYTES or sum(blob.size_bytes for blob in files) > _BATCH_FILE_BYTES:
            break
    return Outgoing(link, envelope, files)


def note_relayed(tx: Transaction, link_id: str, batch: Batch) -> None:
    if (link := links.get(tx, link_id)).round_id == batch.place.round_id:
        links.change(tx, link, relayed_through=max(link.relayed_through, batch.place.after_number + len(batch.parcels)))


def take_answer(tx: Transaction, link: Link, answer: Answer) -> Link:
    """An answer may come twice, late, or from before a restore. So it counts only for parcels that it names by id."""
    place = answer.place
    is_current = place.round_id == link.round_id
    if answer.has_gap:
        return _go_back(tx, link, _last_at_peer(tx, link, answer.last_id)) if is_current else link
    if place.after_number > link.settled_through:
        # The answer to an earlier batch was lost, and it may have held a refusal.
        return _go_back(tx, link, link.sent_through) if is_current else link
    reached = place.after_number if is_current else 0
    batch = parcels.after(tx, link.link_id, place.after_number, len(answer.outcomes)) if answer.outcomes else []
    for parcel, outcome in zip(batch, answer.outcomes, strict=False):
        if parcel.parcel_id != outcome.parcel_id:
            break
        reached = parcel.number
        if reached > link.settled_through:
            _settle(tx, link, parcel, outcome)
    link = links.change(
        tx, link, settled_through=max(link.settled_through, reached), sent_through=max(link.sent_through, reached)
    )
    if answer.hold_seconds and is_current:
        link = links.change(
            tx, _go_back(tx, link, link.sent_through), held_until=clock.later(tx.now, answer.hold_seconds)
        )
    return link


def _settle(tx: Transaction, link: Link, parcel: Parcel, outcome: Outcome) -> None:
    kind = parcels.KINDS[parcel.kind]
    if refused := outcome.refused:
        # Its sender is told that it failed, so it must not arrive after all if the peer is restored.
        tx.update(Parcel, {"link_id": link.link_id, "number": parcel.number}, kind=parcels.GREETING.name)
        # A newer Waypost may have codes that this one lacks.
        kind.failed(tx, link, parcel, WaypostError(Code.__members__.get(refused.code, Code.FORBIDDEN), refused.reason))
    else:
        kind.stored(tx, link, parcel, outcome.path)


def _last_at_peer(tx: Transaction, link: Link, last_id: str | None) -> int:
    """If that parcel is not among ours, all that are kept go again, and the peer passes over those that it has."""
    if number := last_id and tx.scalar(_NUMBER_OF, link_id=link.link_id, parcel_id=last_id):
        return number
    oldest = parcels.after(tx, link.link_id, 0, 1)
    return oldest[0].number - 1 if oldest else 0


def _go_back(tx: Transaction, link: Link, number: int) -> Link:
    sent_through = min(link.sent_through, number)
    return links.change(tx, link, sent_through=sent_through, relayed_through=0, round_id=clock.new_id("rnd"))


def last_to_prune(tx: Transaction, link_id: str) -> int | None:
    """The last parcel that the peer has stays, since the next batch names it."""
    link, moment = links.get(tx, link_id), clock.later(tx.now, -KEPT_SECONDS)
    if all(clock.made_at(first.parcel_id) >= moment for first in parcels.after(tx, link_id, 0, 1)):
        return None
    oldest = parcels.after(tx, link_id, 0, _PRUNED_IN_ONE_STEP)
    old = (each.number for each in oldest if each.number < link.sent_through and clock.made_at(each.parcel_id) < moment)
    return max(old, default=None)


def prune(tx: Transaction, link_id: str) -> None:
    if number := last_to_prune(tx, link_id):
        tx.run(_DELETE_THROUGH, link_id=link_id, number=number)
