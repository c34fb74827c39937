"""The receiver's side of a queue: each parcel is taken once, in order, and what became of it is kept."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy import bindparam, select

from waypost.contract.blobs import PrepareUpload
from waypost.contract.errors import WaypostError, invalid
from waypost.contract.identity import Grants
from waypost.contract.links import envelopes
from waypost.contract.links.envelopes import Answer, Batch, Carried, Envelope, Outcome, Refused
from waypost.contract.receipts import Route
from waypost.core.files import blobs, uploads
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.links import departures, links, parcels
from waypost.core.runtime.staging import Attempt, Refusal
from waypost.store import clock
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.links import Link, ParcelArrival, link_arrivals

# A link with no traffic writes its last contact no more often than this.
_CONTACT_EVERY_SECONDS = 60

_KNOWN = select(link_arrivals.c.parcel_id).where(
    link_arrivals.c.link_id == bindparam("link_id"), one_of(link_arrivals.c.parcel_id, "ids")
)


@dataclass
class Incoming:
    """One parcel of a batch, and what it carries from one try to the next."""

    carried: Carried
    body_bytes: int
    blobs: list[Blob] = field(default_factory=list)
    # No submission records a parcel, so there is none to reserve.
    attempt: Attempt = field(default_factory=lambda: Attempt("message.send", pending=True))
    refusal: WaypostError | None = None


class Taken(NamedTuple):
    outcomes: list[Outcome]
    # Why the next parcel was not taken: it has work to stage, or must wait.
    stopped_by: WaypostError | None = None


class Undo(WaypostError):
    """A parcel failed after it had written, so the transaction must run again without it."""

    def __init__(self, incoming: Incoming, error: WaypostError) -> None:
        super().__init__(error.code, error.message)
        self.incoming, self.error = incoming, error


def before_taking(tx: Transaction, link_id: str, batch: Batch) -> tuple[Link, Principal, set[str]]:
    """The link, its peer, and which have come already, of the batch's parcels and the one before them."""
    link, ids = links.get(tx, link_id), [batch.place.after_id or "", *(each.parcel_id for each in batch.parcels)]
    return link, _peer_of(tx, link), set(tx.scalars(_KNOWN, link_id=link_id, ids=ids))


def _peer_of(tx: Transaction, link: Link) -> Principal:
    """The peer's server, as the uploader of its files and the holder of its budget."""
    space = spaces.get(tx, link.space_id)
    return Principal(
        *(space.space_id, space.number, space.owner_id, link.link_id, "client", link.name, "", "inbox", None),
        scopes=frozenset({"blob.write"}),
        grants=Grants(),
        default_recipient_id=space.owner_id,
        link_id=link.link_id,
    )


def gap(link: Link, batch: Batch, known_ids: set[str]) -> Answer | None:
    if batch.place.after_id is None or batch.place.after_id in known_ids:
        return None
    return Answer(place=batch.place, has_gap=True, last_id=link.last_arrival_id)


def announce(tx: Transaction, peer: Principal, files: list[envelopes.File]) -> list[Blob]:
    """Like any upload's, these rows come before the bytes, so that whatever a crash leaves is swept."""
    prepared = [uploads.prepare(tx, peer, PrepareUpload.model_construct(**dict(file))) for file in files]
    return [tx.one(Blob, blob_id=each.blob_id) for each in prepared]


def unsealed(tx: Transaction, blob_ids: list[str]) -> list[str]:
    return [blob_id for blob_id, state in blobs.states(tx, blob_ids).items() if state in ("announced", "uploaded")]


def drop_unsealed(tx: Transaction, blob_ids: list[str]) -> None:
    for blob_id in unsealed(tx, blob_ids):
        uploads.mark_swept(tx, tx.one(Blob, blob_id=blob_id))


def is_news(link: Link, envelope: Envelope) -> bool:
    """Whether an envelope with no parcel changes anything here."""
    answer, contact = envelope.answer, _contact(link, envelope)
    return bool(
        (answer and (answer.outcomes or answer.has_gap or answer.hold_seconds))
        or (answer and answer.place.after_number > link.sent_through)
        or not _is_recent(link, clock.now())
        or any(getattr(link, name) != value for name, value in contact.items())
    )


def _is_recent(link: Link, now: str) -> bool:
    return (link.last_contact_at or "") > clock.later(now, -_CONTACT_EVERY_SECONDS)


def _contact(link: Link, envelope: Envelope) -> dict[str, str | None]:
    """What any envelope shows. One from the relay may be old, so it changes nothing that is known already."""
    if envelope.path == "direct":
        return {"last_path": "direct", "fault": None, "peer_on_relay": envelope.on_relay or link.peer_on_relay}
    return {"peer_on_relay": link.peer_on_relay or envelope.on_relay}


def take(tx: Transaction, link_id: str, envelope: Envelope, incoming: list[Incoming]) -> Taken:
    """The caller has seen that the parcel before these has come, and that stays true. A repeat changes nothing."""
    before = links.get(tx, link_id)
    if before.state not in links.LIVE:
        return Taken([])
    link = links.change(tx, before, state="active", code_secret=None, **_contact(before, envelope))
    if envelope.answer:
        link = departures.take_answer(tx, link, envelope.answer)
    outcomes, last_id, stopped_by = list[Outcome](), link.last_arrival_id, None
    for each in incoming:
        parcel_id = each.carried.parcel_id
        if earlier := tx.get(ParcelArrival, link_id=link_id, parcel_id=parcel_id):
            refused = Refused.model_validate_json(earlier.refusal) if earlier.refusal else None
            outcomes.append(Outcome.model_validate({"parcel_id": parcel_id, "path": earlier.path, "refused": refused}))
            continue
        error = each.refusal or _hand_over(tx, link, each, envelope.path)
        if isinstance(error, Refusal) and error.trace:
            error.trace(tx)
        if error and error.retryable:
            stopped_by = error
            break
        refused = error and Refused(code=error.code, reason=error.message[: envelopes.MAX_REASON_CHARACTERS])
        refusal = refused and refused.model_dump_json()
        tx.insert(ParcelArrival, link_id=link_id, parcel_id=parcel_id, path=envelope.path, refusal=refusal)
        outcomes.append(Outcome(parcel_id=parcel_id, path=envelope.path, refused=refused))
        last_id = parcel_id
    # A copy that the direct way has overtaken must not make it seem that the relay is needed.
    brought_news = (last_id, link.settled_through) != (before.last_arrival_id, before.settled_through)
    if envelope.path == "direct" or brought_news or not _is_recent(link, tx.now):
        links.change(tx, link, last_arrival_id=last_id, last_path=envelope.path, last_contact_at=tx.now)
    return Taken(outcomes, stopped_by)


def _hand_over(tx: Transaction, link: Link, incoming: Incoming, path: Route) -> WaypostError | None:
    carried, writes, written = incoming.carried, tx.writes, tx.bytes_written
    if carried.kind is None:
        return None
    if (kind := parcels.KINDS.get(carried.kind)) is None:
        return invalid(f"This server's Waypost does not know parcels of the kind {carried.kind}. It may be older.")
    tx.attempt = incoming.attempt
    files = [tx.one(Blob, blob_id=blob.blob_id) for blob in incoming.blobs]
    try:
        kind.arrived(tx, link, parcels.Arrived(carried.parcel_id, carried.body, files, path))
    except (WaypostError, ValidationError) as fault:
        # Its traceback is a reference cycle, which would keep the whole batch in memory.
        fault.__traceback__ = None
        error = fault if isinstance(fault, WaypostError) else invalid(f"That is no well-formed {kind.name} parcel.")
        if tx.writes != writes:
            raise Undo(incoming, error) from None
        return error
    incoming.attempt.row_bytes = tx.bytes_written - written
    return None
