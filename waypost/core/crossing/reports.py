"""Parcels that carry what a recipient did without writing a message: its receipts, its notes, and holding a task."""

from waypost.contract.parsing import parse
from waypost.core.crossing import bodies, boundary, crossed, endings, outsiders
from waypost.core.feed import receipts
from waypost.core.identity import actors
from waypost.core.links import parcels
from waypost.core.links.parcels import Arrived, Contents, Kind
from waypost.core.mail import messages
from waypost.core.obligations import closing, obligations
from waypost.core.tasks import lapsing, notes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor
from waypost.store.tables.links import Link, Parcel
from waypost.store.tables.mail import Obligation
from waypost.store.tables.teamwork import TaskNote

_ENDINGS: dict[str, endings.Cause] = {"cancelled": "link_cancelled_there", "failed": "link_unshared_there"}


def _contents(tx: Transaction, link: Link, parcel: Parcel) -> Contents | None:
    about, facts = crossed.at(tx, link.link_id, parcel.position or 0), parcels.facts_of(parcel)
    if about is None:
        return None
    recipient = actors.handle_as_given(tx.one(Actor, actor_id=facts.pop("shared_id")))
    if note_id := facts.pop("note_id", None):
        facts["note"] = tx.one(TaskNote, position=about.position, note_id=note_id).text
    return Contents({"about": about.crossing_id, "recipient": recipient, **facts})


def _arrived(tx: Transaction, link: Link, parcel: Arrived) -> None:
    report = parse(bodies.Report, parcel.body)
    about, recipient = crossed.named(tx, link.link_id, report.about), outsiders.find(tx, link, report.recipient)
    owed = obligations.get(tx, about.position, recipient.actor_id) if about and recipient else None
    if owed is None:
        # It may have been pruned here, or lost by a restore.
        return
    signer = outsiders.principal(tx, link, owed.recipient_id)
    is_awaited = owed.status in ("open", "unclaimed", "stalled")
    if is_awaited:
        notes.add(tx, signer, owed, report.note)
    if is_awaited and report.status in _ENDINGS:
        closing.end(tx, link.space_id, owed, report.status)
        endings.tell(tx, link, [owed], _ENDINGS[report.status])
    elif is_awaited and report.status and owed.group_id and boundary.is_group(tx, owed.group_id):
        _follow_holder(tx, link, owed, report)
    # Delivery is what its server's answer to the parcel says, and no claim of its own.
    if report.stage not in (None, "received"):
        message = messages.head_at(tx, owed.position)
        receipts.sign(tx, signer, receipts.Item.of_message(message), report.stage)


def _follow_holder(tx: Transaction, link: Link, task: Obligation, report: bodies.Report) -> None:
    """Who holds it, and for how long, stays with the peer."""
    obligations.change(tx, task, status=report.status)
    tx.signals.update((link.space_id, task.asker_id))
    if report.cause and task.status == "open":
        lapsing.tell_asker(tx, task, report.cause)


REPORT = Kind("report", _contents, _arrived)
