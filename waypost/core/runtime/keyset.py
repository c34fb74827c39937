"""Paging through a table by a text key."""

from typing import Any

from sqlalchemy import ColumnElement, Select

from waypost.core.runtime.cursors import Pager
from waypost.store.sql.transaction import Transaction


def page(
    tx: Transaction,
    pager: Pager,
    query: Select[Any],
    key: ColumnElement[Any],
    *,
    descending: bool = True,
    **values: Any,
) -> list[Any]:
    """Ids sort by time, so descending by id is newest first."""
    if pager.place is not None:
        query = query.where(key < pager.place if descending else key > pager.place)
    rows = tx.rows(query.order_by(key.desc() if descending else key).limit(pager.size), **values)
    return pager.take(rows, lambda row: getattr(row, key.name))
