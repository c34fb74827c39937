"""A listener's record of waking its agent. It is a claim, and moves no delivery state."""

from waypost.contract.errors import invalid, not_found
from waypost.contract.obligations import FinishWake, RecordedWake, StartWake
from waypost.contract.operations import agent
from waypost.core.feed.receipts import signing_consumer
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import finding, obligations
from waypost.core.privacy import screening
from waypost.core.runtime.rules import writes
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Obligation
from waypost.store.tables.receipts import Wake, WokenMessage


@writes(agent.START_WAKE, compared_ids=signing_consumer, resource="wake_id")
def start(tx: Transaction, listener: Principal, request: StartWake) -> RecordedWake:
    message_ids = list(dict.fromkeys(request.message_ids))
    heads = messages.heads_by_id(tx, listener.space_id, message_ids).values()
    owed = [obligation for head in heads if (obligation := _woken_for(tx, listener, head.position))]
    if len(owed) < len(message_ids):
        raise not_found("message sent to you")
    content = screening.screen_row(tx, listener, Wake, [head.producer_id for head in heads], adapter=request.adapter)
    wake_id = clock.new_id("wak")
    tx.insert(
        Wake,
        wake_id=wake_id,
        space_id=listener.space_id,
        actor_id=listener.actor_id,
        consumer_id=listener.consumer_id,
        message_ids=" ".join(message_ids),
        started_at=tx.now,
        **content,
    )
    for obligation in owed:
        if obligation.recipient_id in (listener.actor_id, obligation.group_id):
            obligations.change(tx, obligation, last_wake_id=wake_id)
        tx.insert(WokenMessage, position=obligation.position, wake_id=wake_id)
    return _recorded(tx, wake_id)


@writes(agent.FINISH_WAKE, compared_ids=signing_consumer, resource="wake_id")
def finish(tx: Transaction, listener: Principal, request: FinishWake) -> RecordedWake:
    wake = tx.get(Wake, wake_id=request.wake_id)
    if wake is None or wake.consumer_id != listener.consumer_id:
        raise not_found("wake")
    if wake.outcome is None:
        heads = messages.heads_by_id(tx, listener.space_id, wake.message_ids.split()).values()
        content = screening.screen_row(tx, listener, Wake, [head.producer_id for head in heads], detail=request.detail)
        tx.update(Wake, {"wake_id": wake.wake_id}, finished_at=tx.now, outcome=request.outcome, **content)
    elif wake.outcome != request.outcome:
        raise invalid(f"This wake already finished as `{wake.outcome}`. Start a new one for another try.")
    return _recorded(tx, wake.wake_id)


def _woken_for(tx: Transaction, listener: Principal, position: int) -> Obligation | None:
    """The agent's own obligation, or a task of one of its groups, which another may just have claimed."""
    return obligations.get(tx, position, listener.actor_id) or next(
        (task for task in tx.find(Obligation, position=position) if finding.is_open_to(tx, listener, task)), None
    )


def _recorded(tx: Transaction, wake_id: str) -> RecordedWake:
    return RecordedWake.model_validate(tx.one(Wake, wake_id=wake_id), from_attributes=True)
