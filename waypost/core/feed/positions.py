"""Places in a Space's feed.

A position is the Space's number in the high bits and `visible_seq` in the low ones. So one integer key orders a
Space's items, and a Space's rows are one range of any index that ends in it.
"""

from sqlalchemy import ColumnElement, and_, bindparam, func, select

from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import messages
from waypost.store.tables.pruning import FeedGaps, feed_gaps
from waypost.store.tables.receipts import feed_events

_SEQUENCE_BITS = 40


def between_bounds(position: ColumnElement[int]) -> ColumnElement[bool]:
    """A condition with the parameters `after` and `before`, which `bounds` supplies."""
    return and_(position > bindparam("after"), position < bindparam("before"))


_LAST = select(
    *(
        select(func.max(table.c.position)).where(between_bounds(table.c.position)).scalar_subquery()
        for table in (messages, feed_events)
    ),
    select(feed_gaps.c.last_position).where(feed_gaps.c.space_number == bindparam("number")).scalar_subquery(),
)


def start(space_number: int) -> int:
    """The position before the Space's first."""
    return space_number << _SEQUENCE_BITS


def space_number_of(position: int) -> int:
    return position >> _SEQUENCE_BITS


def bounds(space_number: int, after: int | None = None, before: int | None = None) -> dict[str, int]:
    return {"after": after or start(space_number), "before": before or start(space_number + 1)}


def visible_seq(position: int) -> str:
    return str(position & ((1 << _SEQUENCE_BITS) - 1))


def last(tx: Transaction, space_number: int) -> int:
    key = ("last position", space_number)
    if key not in tx.memo:
        candidates = tx.row(_LAST, **bounds(space_number), number=space_number)
        tx.memo[key] = max(filter(None, candidates), default=start(space_number))
    return tx.memo[key]


def take(tx: Transaction, space_number: int) -> int:
    """The Space's next position. The writer has the Space locked until it commits, so positions are in commit order."""
    position = tx.memo["last position", space_number] = last(tx, space_number) + 1
    return position


def deleted_count(tx: Transaction, space_number: int) -> int:
    gaps = tx.get(FeedGaps, space_number=space_number)
    return gaps.item_count if gaps else 0


def note_deleted(tx: Transaction, deleted: list[int]) -> None:
    """Call it before these items of one Space are deleted."""
    number = space_number_of(deleted[0])
    count = deleted_count(tx, number) + len(deleted)
    tx.upsert(FeedGaps, {"space_number": number}, item_count=count, last_position=last(tx, number))
