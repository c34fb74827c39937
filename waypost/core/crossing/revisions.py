"""Parcels that carry what an asker did: cancelling, accepting, reopening and freeing.

The asker's server decides a race. Its word replaces whatever the recipient did meanwhile, and what the recipient did
counts there only while the obligation waits for it. So both sides end the same.
"""

from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.mail import Body
from waypost.contract.obligations import Revise
from waypost.contract.parsing import parse
from waypost.core.crossing import bodies, crossed, departures, letters, outcomes, outsiders
from waypost.core.feed import positions
from waypost.core.identity.callers import Principal
from waypost.core.links import parcels
from waypost.core.links.parcels import Arrived, Contents, Kind
from waypost.core.mail import addressing, send_limit
from waypost.core.obligations import closing, finding, obligations, revising
from waypost.core.runtime.canonical import from_json
from waypost.core.tasks import lapsing
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.links import Link, Parcel
from waypost.store.tables.mail import Message, Obligation

_WITHDRAWN = "This was withdrawn on its asker's server. Stop work on it."


def _contents(tx: Transaction, link: Link, parcel: Parcel) -> Contents:
    """Its parcel has a position only if a message goes with it."""
    facts = parcels.facts_of(parcel)
    body = facts | {"to": [crossed.outsider(tx, actor_id).handle for actor_id in facts["to"]]}
    if parcel.position and (told := crossed.at(tx, link.link_id, parcel.position)):
        text = tx.one(Message, position=told.position).body
        body |= {"crossing_id": told.crossing_id, "sender": letters.speaker_handle(tx, told), "text": text}
    return Contents(body)


def _failed(tx: Transaction, link: Link, parcel: Parcel, refusal: WaypostError | None) -> None:
    """Its words were refused, but it has taken effect here. So it goes again without them."""
    if parcel.position:
        outcomes.failed(tx, link, parcel, refusal)
        facts = parcels.facts_of(parcel)
        action = "withdraw" if facts["action"] == "reopen" else facts["action"]
        departures.queue(tx, link.link_id, "revision", **facts | {"action": action})


def _arrived(tx: Transaction, link: Link, parcel: Arrived) -> None:
    revision = parse(bodies.Revision, parcel.body)
    if letters.is_known(tx, link, revision.crossing_id):
        return
    through = _meant(tx, link, revision)
    asked = list({each.obligation_id: each for rows in through.values() for each in rows}.values())
    if not asked:
        if revision.crossing_id:
            raise WaypostError(Code.NOT_FOUND, "It does not have the request that this is about.")
        return
    original = tx.one(Message, position=asked[0].position)
    asker_id = outsiders.speaking(tx, link, revision.sender) if revision.sender else original.producer_id
    if revision.action == "reopen":
        letters.join_thread(tx, link, original.thread_id, [asker_id])
        return _reopen(tx, link, revision, asker_id, original, asked)
    asker = outsiders.principal(tx, link, asker_id)
    before = positions.last(tx, asker.space_number)
    _revise(tx, asker, revision, asked)
    # If revising sent a message to tell the recipients, it has the next position.
    told = tx.get(Message, position=before + 1, producer_id=asker_id)
    if told and revision.crossing_id:
        addresses = {
            recipient_id: [each for each, rows in through.items() if any(r.recipient_id == recipient_id for r in rows)]
            for recipient_id in told.recipient_ids.split()
        }
        letters.record_arrival(tx, link, told, revision.crossing_id, addresses, None)


def _meant(tx: Transaction, link: Link, revision: bodies.Revision) -> dict[str, list[Obligation]]:
    """The obligations that a revision is about, by the shared Actor or group that they came through."""
    about = crossed.named(tx, link.link_id, revision.about)
    if about is None or not about.came_in:
        return {}
    named = filter(None, (addressing.find(tx, link.space_id, handle) for handle in revision.to))
    return {
        each.actor_id: [
            row for row in crossed.came_through(tx, about.position, each.actor_id) if row.expect != "nothing"
        ]
        for each in named
    }


def _revise(tx: Transaction, asker: Principal, revision: bodies.Revision, asked: list[Obligation]) -> None:
    task, action = asked[0], revision.action
    if action in ("cancel", "withdraw"):
        return _cancel(tx, asker, revision, asked)
    if action == "accept" and task.status == "submitted":
        revising.carry_out(
            tx, asker, Revise(obligation_id=task.obligation_id, action="accept", note=revision.text), task
        )
    elif action == "release" and task.group_id and task.status in ("open", "stalled"):
        request = Revise(obligation_id=task.obligation_id, action="reassign", note=revision.text)
        revising.carry_out(tx, asker, request, task)
        # A claim may be on its way to the asker, and this follows it.
        departures.report(tx, task, status="unclaimed")
    elif action == "resume" and task.group_id:
        task = obligations.change(tx, task, due_at=revision.due_at or task.due_at)
        if task.status == "stalled":
            lapsing.set_free(tx, task, lapses=0)


def _cancel(tx: Transaction, asker: Principal, revision: bodies.Revision, asked: list[Obligation]) -> None:
    standing = []
    for each in asked:
        if each.status in obligations.LIVE:
            standing.append(each)
        elif revision.action == "cancel" and each.status not in ("cancelled", *finding.SUPERSEDED):
            # Its answer was on the way, and came too late.
            standing.append(obligations.change(tx, each, status="submitted", result_blob_id=None))
    if standing:
        note = revision.text if (revision.text or "").strip() else _WITHDRAWN
        request = Revise(obligation_id=standing[0].obligation_id, action="cancel", note=note)
        revising.carry_out(tx, asker, request, *standing)


def _reopen(
    tx: Transaction, link: Link, revision: bodies.Revision, asker_id: str, original: Message, asked: list[Obligation]
) -> None:
    if not (revision.crossing_id and revision.sender and (revision.text or "").strip() and len(revision.to) == 1):
        raise invalid("Reopening takes one recipient, and a message that says why.")
    shared_id = letters.shared_id_of(tx, link, revision.to[0])
    task, *others = asked
    if others:
        # It was a question to each member of a group, so they are all asked anew.
        letter = bodies.Mail.model_validate(
            revision.model_dump(include={"crossing_id", "sender", "to"})
            | {"in_reply_to": revision.about, "kind": original.kind, "subject": original.subject, "expect": task.expect}
            | {"body": Body(text=revision.text or "", options=from_json(original.options))}
        )
        message, addresses = letters.deliver(tx, link, letter, asker_id, [])
        for each in asked:
            if each.status in obligations.LIVE:
                closing.end(tx, link.space_id, each, "cancelled")
        return letters.record_arrival(tx, link, message, revision.crossing_id, addresses, revision.due_at)
    if task.status in obligations.LIVE:
        task = obligations.change(tx, task, status="submitted")
    asker = outsiders.principal(tx, link, asker_id, [shared_id, task.recipient_id])
    send_limit.check_link(tx, link.link_id, asker)
    request = Revise(obligation_id=task.obligation_id, action="reopen", note=revision.text)
    with letters.naming_nobody():
        published = revising.carry_out(tx, asker, request, task)
    assert published, "Only a stalled task is reopened without a message"
    message, successor = tx.one(Message, position=published.position), tx.one(Obligation, position=published.position)
    addresses = {successor.recipient_id: [shared_id]}
    letters.record_arrival(tx, link, message, revision.crossing_id, addresses, revision.due_at)
    if successor.lease_seconds:
        departures.report(tx, successor, status="open")


REVISION = Kind("revision", _contents, _arrived, outcomes.stored, _failed)
