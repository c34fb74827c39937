"""The figures behind /metrics."""

from waypost.contract.fields import Model, Request


class GetMetrics(Request):
    pass


class Deliveries(Model):
    """Counts of (message, recipient) pairs. `stored` includes `collected`, which includes `read`."""

    stored: int
    collected: int
    read: int
    open: int
    overdue: int


class Metrics(Model):
    by_space: dict[str, Deliveries]
    database_bytes: int
