"""One notice for each deadline that runs out: it is sent in the transaction that marks it as sent."""

from sqlalchemy import bindparam, func, select

from waypost.core.identity import spaces
from waypost.core.mail import addressing, messages, notices
from waypost.core.obligations import obligations
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import AWAITS_DEADLINE, Obligation

_due_at = mail.obligations.c.notice_due_at
_NEXT = select(func.min(_due_at)).where(AWAITS_DEADLINE)
_DUE = select(mail.obligations).where(AWAITS_DEADLINE, _due_at <= bindparam("now")).order_by(_due_at).limit(100)


def next_due_at(tx: Transaction) -> str | None:
    return tx.scalar(_NEXT)


def send_due_notices(tx: Transaction) -> None:
    for obligation in tx.rows(_DUE, now=tx.now):
        obligations.change(tx, obligation, notice_due_at=None)
        _tell_asker(tx, obligation)


def _tell_asker(tx: Transaction, obligation: Obligation) -> None:
    message = messages.head_at(tx, obligation.position)
    space = spaces.get(tx, message.space_id)
    asker, recipient = (
        addressing.by_id(tx, space.space_id, each) for each in (obligation.asker_id, obligation.recipient_id)
    )
    state = obligations.STATES[obligation.progress]
    awaited = "read receipt" if obligation.expect == "read" else obligation.expect
    notices.send(
        tx,
        space,
        notices.reader_for(space, asker),
        "overdue",
        f"Overdue: no {awaited} from @{recipient.handle}",
        f"The deadline for @{asker.handle}'s message {message.message_id} passed at {obligation.due_at}, "
        f"with no {awaited} from @{recipient.handle}. Its state is {state}, and it is still {obligation.status}.",
        message.thread_id,
        obligation_id=obligation.obligation_id,
        message_id=message.message_id,
        asker=asker.handle,
        recipient=recipient.handle,
        recipient_id=recipient.actor_id,
        expect=obligation.expect,
        state=state,
    )
