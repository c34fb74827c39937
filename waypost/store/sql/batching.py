"""Running a statement for all the writes of a batch together, instead of in each write's turn.

On PostgreSQL that is one trip instead of many, and on SQLite the same code stays in the processor's cache.
Neither kind changes what a handler sees: held rows are written before any statement that could meet them, and a row
that was looked up ahead is used only while nothing can have changed it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import ClauseElement

from waypost.store.sql.compiling import Compiled, Repeated, Values

if TYPE_CHECKING:
    from waypost.store.engine import Connection, Engine
    from waypost.store.sql.transaction import Transaction

# A statement that a handler will give to `tx.row`, with exactly these values.
Look = tuple[ClauseElement, Values]
# For one write: each statement's values, and its rows.
Found = dict[ClauseElement, tuple[Values, list[Any]]]


class Foresight(NamedTuple):
    """What a write will read, as far as its request tells. No other Actor's held rows may change those answers."""

    actor_id: str
    looks: Callable[["Transaction"], Iterable[Look]]


def look_ahead(tx: "Transaction", foresights: Iterable[Foresight | None]) -> list[Found]:
    """The rows for each of a batch's first writes. Each statement runs once, for all that will want it."""
    found: list[Found] = []
    wanted: dict[ClauseElement, list[tuple[Found, Values]]] = defaultdict(list)
    actor_ids = set()
    for foresight in foresights:
        # Nothing is known of what this write holds, so those after it must look for themselves.
        if foresight is None:
            break
        found.append({})
        # An Actor's second write must see the rows of its first.
        if foresight.actor_id not in actor_ids:
            actor_ids.add(foresight.actor_id)
            for statement, values in foresight.looks(tx):
                wanted[statement].append((found[-1], values))
    if not wanted:
        return found
    queries = [_repeated(tx.engine.compiled(each), (values for _, values in wanted[each])) for each in wanted]
    for statement, answers in zip(wanted, tx.engine.read_together(tx.connection, queries), strict=True):
        for (own, values), rows in zip(wanted[statement], answers, strict=True):
            own[statement] = values, rows
    return found


def _repeated(compiled: Compiled, sets: Iterable[Values]) -> Repeated:
    return Repeated(compiled, list(map(compiled.bind, sets)))


class Held:
    """Writes that are put off. Each waits under a word, such as its table's name, that any SQL must use to meet it."""

    def __init__(self, engine: "Engine", connection: "Connection") -> None:
        self._engine, self._connection = engine, connection
        self._by_word: dict[str, dict[Compiled, dict[Hashable, Values]]] = {}

    def rows(self, word: str, compiled: Compiled) -> dict[Hashable, Values]:
        return self._by_word.setdefault(word, {}).setdefault(compiled, {})

    def write(self, met_by: Compiled | None = None) -> None:
        """Those that this statement could meet, or else all."""
        if met_by and met_by.words.isdisjoint(self._by_word):
            return
        due = [self._by_word.pop(word) for word in list(self._by_word) if not met_by or word in met_by.words]
        if writes := [_repeated(compiled, rows.values()) for each in due for compiled, rows in each.items()]:
            self._engine.write_together(self._connection, writes)
