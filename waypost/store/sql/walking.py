"""Every row of a table, a few at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import ColumnClause, bindparam, select

from waypost.store.sql.transaction import Transaction

Item = TypeVar("Item")

_PAGE_SIZE = 64
HELPING_BYTES = 1 << 20


def pages(tx: Transaction, key: ColumnClause[Any]) -> Iterator[list[Any]]:
    """`key` is the table's primary key."""
    assert key.table is not None
    first = select(key.table).order_by(key).limit(_PAGE_SIZE)
    later = first.where(key > bindparam("after"))
    page = tx.rows(first)
    while page:
        yield page
        page = tx.rows(later, after=getattr(page[-1], key.name))


def rows(tx: Transaction, key: ColumnClause[Any]) -> Iterator[Any]:
    return chain.from_iterable(pages(tx, key))


def chunks(items: list[Item], size: int) -> Iterator[list[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def helpings(items: Iterable[Item], size_of: Callable[[Item], int], most: int | None = None) -> Iterator[list[Item]]:
    """Runs of at most `most` items, and of at most 1 MiB unless one item alone is larger."""
    helping: list[Item] = []
    total = 0
    for item in items:
        size = size_of(item)
        if helping and (len(helping) == most or total + size > HELPING_BYTES):
            yield helping
            helping, total = [], 0
        helping.append(item)
        total += size
    if helping:
        yield helping


def first_helping(items: Iterable[Item], size_of: Callable[[Item], int]) -> list[Item]:
    return next(helpings(items, size_of), [])
