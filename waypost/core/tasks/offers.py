"""Which member to wake for a free task: one at a time, so that a task doesn't start the whole group."""

from sqlalchemy import bindparam, exists, func, select

from waypost.contract import limits
from waypost.contract.operations import agent
from waypost.contract.tasks import AwaitOffer, Offer
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import obligations
from waypost.core.runtime.rules import writes
from waypost.core.tasks import claiming, leases
from waypost.store import clock
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Obligation

_obligation = mail.obligations.c
# Each member is woken at most once for a task, or two that both leave it would wake each other all night.
_OLDEST_TO_OFFER = claiming.oldest_free(
    _obligation.timer_at.is_(None), func.coalesce(_obligation.offered_ids, "").not_like(bindparam("pattern"))
)
# A woken agent takes a while to claim. Offering it more tasks meanwhile would keep them from the other members.
_HAS_OFFER = select(
    exists().where(
        mail.HAS_TIMER, unindexed(_obligation.status) == "unclaimed", _obligation.offered_ids.like(bindparam("pattern"))
    )
)


@writes(
    agent.AWAIT_OFFER,
    recorded=False,
    quick=False,
    waits_on=claiming.waits_on,
    ends_wait=lambda offer: offer.message_id is not None,
)
def offer(tx: Transaction, member: Principal, _request: AwaitOffer) -> Offer:
    position = tx.scalar(_OLDEST_TO_OFFER, member_id=member.actor_id, pattern=f"%{member.actor_id}%")
    if position is None or _is_busy(tx, member.actor_id):
        return Offer(message_id=None)
    task = tx.one(Obligation, position=position)
    offered_ids = f"{task.offered_ids or ''} {member.actor_id}".strip()
    obligations.change(tx, task, offered_ids=offered_ids, timer_at=clock.later(tx.now, limits.OFFER_SECONDS))
    return Offer(message_id=messages.head_at(tx, position).message_id)


def _is_busy(tx: Transaction, member_id: str) -> bool:
    return bool(tx.row(leases.HELD.limit(1), holder_id=member_id) or tx.scalar(_HAS_OFFER, pattern=f"%{member_id}"))
