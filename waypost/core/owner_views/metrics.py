"""The figures that an operator watches, each from a query on the tables."""

from sqlalchemy import func, select

from waypost.contract.operations import integrations
from waypost.contract.owner.metrics import Deliveries, GetMetrics, Metrics
from waypost.core.feed import positions
from waypost.core.identity.callers import Admin
from waypost.core.obligations.obligations import READ
from waypost.core.owner_views import deliveries
from waypost.core.runtime.rules import reads
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import spaces
from waypost.store.tables.mail import obligations

_SPACES = select(spaces)
_BY_PROGRESS = (
    select(obligations.c.progress, func.count())
    .where(positions.between_bounds(obligations.c.position))
    .group_by(obligations.c.progress)
)


@reads(integrations.METRICS)
def figures(tx: Transaction, _admin: Admin, _request: GetMetrics) -> Metrics:
    by_space = {}
    for space in tx.rows(_SPACES):
        counts = tx.rows(_BY_PROGRESS, **positions.bounds(space.number))
        stored, collected, read = (
            sum(count for progress, count in counts if progress >= step) for step in (0, 1, READ)
        )
        owed, overdue = deliveries.open_and_overdue(tx, space)
        by_space[space.space_id] = Deliveries(stored=stored, collected=collected, read=read, open=owed, overdue=overdue)
    return Metrics(by_space=by_space, database_bytes=tx.engine.size_bytes(tx))
