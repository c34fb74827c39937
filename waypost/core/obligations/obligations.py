"""The life of an obligation's row. Every change to one goes through here, which keeps the Actor's counts true."""

from typing import Any, get_args

from sqlalchemy import bindparam, update

from waypost.contract.obligations import DeliveryState, Status
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import actors
from waypost.store.tables.mail import Obligation

DEADLINES_CHANGED = "deadlines"
STATES: tuple[DeliveryState, ...] = get_args(DeliveryState)
READ = STATES.index("READ")

_COUNT = (
    update(actors)
    .where(actors.c.actor_id == bindparam("recipient_id"))
    .values(
        unread_count=actors.c.unread_count + bindparam("unread"), owed_count=actors.c.owed_count + bindparam("owed")
    )
)


def create(
    tx: Transaction,
    obligation_id: str,
    position: int,
    asker_id: str,
    recipient_id: str,
    expect: str,
    due_at: str | None,
    to_owner: bool,
) -> None:
    is_open = expect != "nothing"
    tx.insert(
        Obligation,
        position=position,
        recipient_id=recipient_id,
        obligation_id=obligation_id,
        asker_id=asker_id,
        expect=expect,
        status="open" if is_open else "closed",
        unseen_by_owner=to_owner,
        due_at=due_at,
        notice_due_at=due_at,
    )
    tx.run(_COUNT, recipient_id=recipient_id, unread=1, owed=int(is_open))
    if due_at:
        tx.signals.add(DEADLINES_CHANGED)


def get(tx: Transaction, position: int, recipient_id: str) -> Obligation | None:
    return tx.get(Obligation, position=position, recipient_id=recipient_id)


def change(tx: Transaction, obligation: Obligation, **values: Any) -> None:
    tx.update(Obligation, {"position": obligation.position, "recipient_id": obligation.recipient_id}, **values)


def advance(tx: Transaction, obligation: Obligation, state: DeliveryState, path: str | None) -> None:
    """Follow a receipt of one of the recipient's Consumers. The furthest counts, and the first path stays."""
    progress, is_collection = STATES.index(state), path is not None
    if is_collection and obligation.path is None:
        change(tx, obligation, path=path)
    if progress <= obligation.progress or (is_collection and obligation.progress):
        return
    change(tx, obligation, progress=progress, unseen_by_owner=bool(obligation.unseen_by_owner) and progress < READ)
    if obligation.progress < READ <= progress:
        tx.run(_COUNT, recipient_id=obligation.recipient_id, unread=-1, owed=0)
        if obligation.expect == "read" and obligation.status == "open":
            end(tx, obligation, "closed")


def end(tx: Transaction, obligation: Obligation, status: Status, **evidence: str | None) -> None:
    change(tx, obligation, status=status, notice_due_at=None, **evidence)
    if obligation.status == "open":
        tx.run(_COUNT, recipient_id=obligation.recipient_id, unread=0, owed=-1)


def status_of(tx: Transaction, obligation: Obligation) -> Any:
    is_overdue = obligation.status == "open" and obligation.due_at is not None and obligation.due_at <= tx.now
    return "overdue" if is_overdue else obligation.status
