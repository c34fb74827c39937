"""The answer to one question or task, for an asker that waits for it."""

from waypost.contract.obligations import Answer
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import obligation_views, obligations
from waypost.core.runtime.canonical import from_json
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message, Obligation


def first(tx: Transaction, asker: Principal, asked: list[Obligation]) -> Answer | None:
    """The first real answer of any recipient. A refusal counts only once nobody is left who might answer.

    What was reopened or moved is answered by the obligation that stands in its place.
    """
    latest = [obligations.current(tx, obligation) for obligation in asked if obligation.expect != "nothing"]
    answered = [each for each in latest if each.status in ("closed", "submitted")]
    if not answered and (not latest or any(each.status in obligations.LIVE for each in latest)):
        return None
    obligation = min(answered or latest, key=lambda each: each.ended_at or "")
    [fields] = obligation_views.fields_of(tx, [obligation], with_results=asker.reads_mail)
    closing = tx.get(Message, message_id=obligation.closed_by_message_id) if obligation.closed_by_message_id else None
    return Answer(
        **{name: fields[name] for name in ("obligation_id", "status", "result", "outside")},
        option=fields.get("option"),
        is_first_option=_is_first(tx, obligation, fields.get("option")) if obligation.expect == "choice" else None,
        note=fields.get("note") if fields.get("option") else None,
        sender=fields["to"],
        message_id=closing.message_id if closing else None,
        text=closing.body if closing and messages.can_read(tx, asker, closing) else None,
    )


def _is_first(tx: Transaction, choice: Obligation, option: str | None) -> bool:
    offered = from_json(tx.one(Message, position=choice.position).options) or []
    # Redacting may have made two options alike, and then nobody can tell which was meant.
    return offered.count(option) == 1 and offered[0] == option
