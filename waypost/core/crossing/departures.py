"""Queueing what a peer must learn. The handlers call these after their own work; for local mail each does nothing."""

from typing import Any

from waypost.core.crossing import boundary, crossed
from waypost.core.crossing.bodies import Action
from waypost.core.identity.actors import is_outside
from waypost.core.links import parcels
from waypost.core.obligations import choices, obligations
from waypost.core.runtime.canonical import from_json
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.crossing import CrossedMessage
from waypost.store.tables.links import Link
from waypost.store.tables.mail import Message, Obligation


def queue(tx: Transaction, link_id: str, kind: str, position: int | None = None, /, **facts: Any) -> None:
    """`kind` is a name, since importing the kinds here would make a cycle: they import the handlers that call this."""
    if not tx.one(Link, link_id=link_id).ended_at:
        parcels.queue(tx, link_id, parcels.KINDS[kind], position, **facts)


def mail(tx: Transaction, position: int, recipient_ids: list[str], *, is_choice: bool = False, **facts: Any) -> None:
    """What it answers is noted now, since that may be erased or pruned while the parcel waits."""
    for link_id in boundary.by_link(tx, recipient_ids):
        message = tx.one(Message, position=position)
        original, answers = _original(tx, message), {}
        if original and (answered := crossed.at(tx, link_id, original.position)):
            option = choices.option_in(message.body, original) if is_choice else None
            answers = {"answers": answered.crossing_id, "option": option and from_json(original.options).index(option)}
        _record(tx, link_id, message)
        queue(tx, link_id, "mail", position, **answers, **facts)


def _original(tx: Transaction, message: Message) -> Message | None:
    return tx.get(Message, message_id=message.in_reply_to) if message.in_reply_to else None


def _record(tx: Transaction, link_id: str, message: Message) -> None:
    speaker_id = boundary.speaker(tx, link_id, message.producer_id, _original(tx, message))
    assert speaker_id, "boundary.require_may_leave has passed it"
    crossed.record(tx, link_id, message, message.message_id, speaker_id)


def result(tx: Transaction, ended: Obligation, reply_position: int, outcome: str) -> None:
    """One member's refusal is not its group's, while another may still answer or has."""
    if is_outside(ended.asker_id):
        is_aside = outcome != "done" and not _without_others(tx, ended)
        mail(tx, reply_position, [ended.asker_id], outcome=None if is_aside else outcome, is_aside=is_aside)


def _without_others(tx: Transaction, ended: Obligation) -> list[str]:
    """The shared Actors and groups through which it came, and for which nobody else has answered or still may."""
    return [
        shared_id
        for shared_id in crossed.addresses_of(tx, ended)
        if not any(
            other.obligation_id != ended.obligation_id and other.status in (*obligations.LIVE, "closed")
            for other in crossed.came_through(tx, ended.position, shared_id)
        )
    ]


def revision(
    tx: Transaction, action: Action, revised: list[Obligation], told_id: str | None = None, due_at: str | None = None
) -> None:
    """`revised` are of one message, and `told_id` is the message that says why."""
    told = tx.one(Message, message_id=told_id) if told_id else None
    for link_id, outsider_ids in boundary.by_link(tx, (each.recipient_id for each in revised)).items():
        about = tx.one(CrossedMessage, position=revised[0].position, link_id=link_id).crossing_id
        position = None
        if told and set(outsider_ids) & set(told.recipient_ids.split()):
            _record(tx, link_id, told)
            position = told.position
        queue(tx, link_id, "revision", position, action=action, about=about, to=outsider_ids, due_at=due_at)


def report(tx: Transaction, obligation: Obligation, **facts: Any) -> None:
    """`facts` are the fields of a Report, with `note_id` for its note."""
    if is_outside(obligation.asker_id):
        _report_as(tx, obligation, crossed.addresses_of(tx, obligation), facts)


def ending(tx: Transaction, obligation: Obligation, status: str) -> None:
    """It has ended here, with no word from its recipient."""
    if is_outside(obligation.asker_id):
        _report_as(tx, obligation, _without_others(tx, obligation), {"status": status})


def _report_as(tx: Transaction, obligation: Obligation, shared_ids: list[str], facts: dict[str, Any]) -> None:
    link_id = crossed.link_id_of(tx, obligation.asker_id)
    for shared_id in shared_ids:
        if crossed.is_shared(tx, link_id, shared_id):
            queue(tx, link_id, "report", obligation.position, shared_id=shared_id, **facts)
