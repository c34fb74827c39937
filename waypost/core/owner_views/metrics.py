"""The figures that an operator watches, each from a query on the tables."""

from typing import NamedTuple

from sqlalchemy import func, select

from waypost.core.feed import positions
from waypost.core.obligations.obligations import READ
from waypost.core.owner_views import deliveries
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import spaces
from waypost.store.tables.mail import obligations

_SPACES = select(spaces)
_BY_PROGRESS = (
    select(obligations.c.progress, func.count())
    .where(positions.between_bounds(obligations.c.position))
    .group_by(obligations.c.progress)
)


class Deliveries(NamedTuple):
    """Counts of (message, recipient) pairs. `stored` includes `collected`, which includes `read`."""

    stored: int
    collected: int
    read: int
    open: int
    overdue: int


class Figures(NamedTuple):
    by_space: dict[str, Deliveries]
    database_bytes: int


def figures(tx: Transaction) -> Figures:
    by_space = {}
    for space in tx.rows(_SPACES):
        counts = tx.rows(_BY_PROGRESS, **positions.bounds(space.number))
        stored, collected, read = (
            sum(count for progress, count in counts if progress >= step) for step in (0, 1, READ)
        )
        by_space[space.space_id] = Deliveries(stored, collected, read, *deliveries.open_and_overdue(tx, space))
    return Figures(by_space, tx.engine.size_bytes(tx))
