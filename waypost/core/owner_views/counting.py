"""Counting a Space's rows in parts, exactly, without walking through the largest part.

SQLite counts a whole table by its pages, about four times as fast as it counts rows that meet a condition. So where a
table is nearly all one Space's, the largest part is what remains of the whole.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, func, select

from waypost.core.feed import positions
from waypost.store.sql.transaction import Transaction

_SAMPLES = 15
_MOST_OF_OTHER_SPACES = 10_000


class _Statements(NamedTuple):
    first_value: Select[Any]
    whole: Select[Any]
    # The rows of earlier and of later Spaces, each up to `most`.
    others: list[Select[Any]]


@cache
def _statements(column: Any) -> _Statements:
    position = column.table.c.position
    outside = position <= bindparam("after"), position >= bindparam("before")
    some = (select(position).where(side).limit(bindparam("most")).subquery() for side in outside)
    return _Statements(
        select(column).where(positions.between_bounds(position)).order_by(position).limit(1),
        select(func.count()).select_from(column.table),
        [select(func.count()).select_from(rows) for rows in some],
    )


def by_part(
    tx: Transaction,
    space_number: int,
    column: ColumnElement[Any],
    parts: Sequence[Callable[[], int]],
    part_of: Callable[[Any], int],
) -> list[int]:
    """Each of the Space's rows is in one part, which `part_of` tells from `column`. `parts` count them."""
    statements, bounds = _statements(column), positions.bounds(space_number)
    start, length = bounds["after"], positions.last(tx, space_number) - bounds["after"]
    sampled = (
        tx.scalar(statements.first_value, **bounds | {"after": start + length * number // _SAMPLES})
        for number in range(_SAMPLES)
    )
    # A wrong guess costs time, and changes no count.
    guess = Counter(part_of(value) for value in sampled if value is not None).most_common(1)
    if guess and guess[0][1] > _SAMPLES / 3:
        others = sum(tx.scalar(side, **bounds, most=_MOST_OF_OTHER_SPACES) for side in statements.others)
        if others < _MOST_OF_OTHER_SPACES:
            largest = guess[0][0]
            counts = [0 if number == largest else count() for number, count in enumerate(parts)]
            counts[largest] = tx.scalar(statements.whole) - others - sum(counts)
            return counts
    return [count() for count in parts]
