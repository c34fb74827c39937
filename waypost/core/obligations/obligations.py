"""An obligation's row. Only `create` and `change` write its status, recipient or progress, and they keep the counts."""

from collections.abc import Iterator
from typing import Any, get_args

from sqlalchemy import bindparam, select, update
from sqlalchemy.exc import NoResultFound

from waypost.contract.obligations import DeliveryState
from waypost.core.feed import positions
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor
from waypost.store.tables.mail import Obligation, messages, obligations
from waypost.store.tables.teamwork import FreeTaskCount, free_task_counts

DEADLINES_CHANGED = "deadlines"
STATES: tuple[DeliveryState, ...] = get_args(DeliveryState)
READ = STATES.index("READ")
# The statuses of an obligation that has not ended.
LIVE = ("open", "unclaimed", "blocked", "stalled", "submitted")

_COUNT_FREE = (
    update(free_task_counts)
    .where(free_task_counts.c.group_id == bindparam("group"), free_task_counts.c.asker_id == bindparam("asker"))
    .values(total=free_task_counts.c.total + bindparam("more"))
)
OF_MESSAGE = select(obligations).where(
    obligations.c.position
    == select(messages.c.position).where(messages.c.message_id == bindparam("message_id")).scalar_subquery()
)
_BY_ID = OF_MESSAGE.where(obligations.c.obligation_id == bindparam("obligation_id"))


def tasks_freed(space_number: int) -> str:
    """The signal that a task of this Space may be claimed."""
    return f"free_{space_number}"


def create(
    tx: Transaction,
    obligation_id: str,
    position: int,
    recipient_id: str,
    *,
    asker_id: str,
    expect: str,
    due_at: str | None,
    to_person: bool,
    status: str | None = None,
    **terms: Any,
) -> None:
    """`terms` are further columns, which ordinary mail does without."""
    status = status or ("closed" if expect == "nothing" else "open")
    is_delivered = status in ("open", "closed")
    tx.insert_later(
        Obligation,
        position=position,
        recipient_id=recipient_id,
        obligation_id=obligation_id,
        asker_id=asker_id,
        expect=expect,
        status=status,
        out_of_unread=not is_delivered,
        unseen_by_owner=to_person,
        in_inbox=to_person,
        due_at=due_at,
        notice_due_at=due_at,
        **terms,
    )
    _count(tx, recipient_id, int(is_delivered), int(status == "open"))
    if status == "unclaimed":
        _count_free(tx, position, recipient_id, asker_id, 1)
    if due_at:
        tx.signals.add(DEADLINES_CHANGED)


def get(tx: Transaction, position: int, recipient_id: str) -> Obligation | None:
    return tx.get(Obligation, position=position, recipient_id=recipient_id)


def message_id_of(obligation_id: str) -> str:
    """An obligation's id is its message's, with the recipient's number after it."""
    return clock.related_id("msg", obligation_id.rpartition("_")[0])


def find(tx: Transaction, given_id: str) -> Obligation | None:
    # The tasks on one page often wait for the same others.
    return next(iter(tx.recall(_BY_ID, message_id=message_id_of(given_id), obligation_id=given_id)), None)


def by_id(tx: Transaction, obligation_id: str) -> Obligation:
    """One that must exist, such as one that another row refers to."""
    obligation = find(tx, obligation_id)
    if obligation is None:
        raise NoResultFound(f"There is no obligation {obligation_id}")
    return obligation


def changed(obligation: Obligation, **values: Any) -> Obligation:
    """The row as it would be with these values. Nothing is written."""
    return obligation._replace(**values)  # pyright: ignore[reportAttributeAccessIssue]


def change(tx: Transaction, obligation: Obligation, **values: Any) -> Obligation:
    """Returns the changed row. Give it the row as it stands now, since the counts move by the difference."""
    old, new = obligation, changed(obligation, **values)
    tx.update(Obligation, {"position": old.position, "recipient_id": old.recipient_id}, **values)
    (old_unread, old_owed), (new_unread, new_owed) = _counted(old), _counted(new)
    if old.recipient_id == new.recipient_id:
        _count(tx, old.recipient_id, new_unread - old_unread, new_owed - old_owed)
    else:
        _count(tx, old.recipient_id, -old_unread, -old_owed)
        _count(tx, new.recipient_id, new_unread, new_owed)
    if old.status == "unclaimed":
        _count_free(tx, old.position, old.recipient_id, old.asker_id, -1)
    if new.status == "unclaimed":
        _count_free(tx, new.position, new.recipient_id, new.asker_id, 1)
    if values.get("timer_at"):
        tx.signals.add(DEADLINES_CHANGED)
    if new_unread > old_unread:
        tx.signals.add(new.recipient_id)
    return new


def uncount(tx: Transaction, deleted: list[Obligation]) -> None:
    """Call it for obligations whose rows are being deleted."""
    for obligation in deleted:
        unread, owed = _counted(obligation)
        _count(tx, obligation.recipient_id, -unread, -owed)
        if obligation.status == "unclaimed":
            _count_free(tx, obligation.position, obligation.recipient_id, obligation.asker_id, -1)


def is_unread(obligation: Obligation) -> bool:
    return obligation.progress < READ and not obligation.out_of_unread


def _counted(obligation: Obligation) -> tuple[int, int]:
    """What it adds to its recipient's unread and owed counts."""
    return int(is_unread(obligation)), int(obligation.status == "open")


def _count(tx: Transaction, recipient_id: str, unread: int, owed: int) -> None:
    if unread:
        tx.add_later(Actor, recipient_id, "unread_count", unread)
    if owed:
        tx.add_later(Actor, recipient_id, "owed_count", owed)


def _count_free(tx: Transaction, position: int, group_id: str, asker_id: str, more: int) -> None:
    if not tx.run(_COUNT_FREE, group=group_id, asker=asker_id, more=more):
        tx.insert(FreeTaskCount, group_id=group_id, asker_id=asker_id, total=more)
    if more > 0:
        tx.signals.add(tasks_freed(positions.space_number_of(position)))


def advance(tx: Transaction, obligation: Obligation, state: DeliveryState, path: str | None) -> Obligation:
    """Update it for a receipt from one of the recipient's Consumers. `path` is given for a receipt of collection.

    It keeps the furthest state that any of them has signed, and the path by which the message was first collected.
    """
    values: dict[str, Any] = {"path": path} if path and not obligation.path else {}
    progress = STATES.index(state)
    # The two ways of collecting rank alike, so the first one stands.
    if progress > obligation.progress and not (path and obligation.progress):
        values["progress"] = progress
        if progress >= READ and obligation.unseen_by_owner:
            values["unseen_by_owner"] = False
        if progress >= READ and obligation.expect == "read" and obligation.status == "open":
            values |= {"status": "closed", "notice_due_at": None, "ended_at": tx.now}
            # The receipt itself wakes only the sender, and a successor may have taken its place as the asker.
            tx.signals.add(obligation.asker_id)
    return change(tx, obligation, **values) if values else obligation


def origin_of(obligation: Obligation) -> str:
    """The id under which it was first asked, before any reopening or move."""
    return obligation.origin_id or obligation.obligation_id


def current(tx: Transaction, obligation: Obligation) -> Obligation:
    """The obligation that stands in its place, if it was reopened or moved; or else itself."""
    while obligation.successor_id:
        obligation = by_id(tx, obligation.successor_id)
    return obligation


def predecessors(tx: Transaction, obligation: Obligation) -> Iterator[Obligation]:
    """Those whose place it has taken, from the one that was first asked."""
    earlier_id = obligation.origin_id
    while earlier_id not in (None, obligation.obligation_id):
        earlier = by_id(tx, earlier_id)
        yield earlier
        earlier_id = earlier.successor_id


def status_of(tx: Transaction, obligation: Obligation) -> Any:
    is_overdue = obligation.status == "open" and obligation.due_at is not None and obligation.due_at <= tx.now
    return "overdue" if is_overdue else obligation.status
