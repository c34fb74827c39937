"""Which member to wake for a free task: one at a time, so that a task doesn't start the whole group."""

from sqlalchemy import bindparam, func

from waypost.contract import limits
from waypost.contract.operations import agent
from waypost.contract.tasks import AwaitOffer, Offer
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import obligations
from waypost.core.runtime.rules import writes
from waypost.core.tasks import claiming, leases
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Obligation

_obligation = mail.obligations.c
# Each member is woken at most once for a task, or two that both leave it would wake each other all night.
_OLDEST_TO_OFFER = claiming.oldest_free(
    _obligation.timer_at.is_(None), func.coalesce(_obligation.offered_ids, "").not_like(bindparam("pattern"))
)


@writes(
    agent.AWAIT_OFFER,
    recorded=False,
    quick=False,
    waits_on=claiming.waits_on,
    ends_wait=lambda offer: offer.message_id is not None,
)
def offer(tx: Transaction, member: Principal, _request: AwaitOffer) -> Offer:
    is_busy = tx.row(leases.HELD.limit(1), holder_id=member.actor_id)
    position = (
        None if is_busy else tx.scalar(_OLDEST_TO_OFFER, member_id=member.actor_id, pattern=f"%{member.actor_id}%")
    )
    if position is None:
        return Offer(message_id=None)
    task = tx.one(Obligation, position=position)
    offered_ids = f"{task.offered_ids or ''} {member.actor_id}".strip()
    obligations.change(tx, task, offered_ids=offered_ids, timer_at=clock.later(tx.now, limits.OFFER_SECONDS))
    return Offer(message_id=messages.heads_at(tx, [position])[position].message_id)
