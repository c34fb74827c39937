"""The handle through which rules read and write. It never commits."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import ClauseElement
from sqlalchemy.exc import MultipleResultsFound, NoResultFound
from sqlmodel import SQLModel

from waypost.settings import Settings
from waypost.store import clock
from waypost.store.sql import batching, statements
from waypost.store.sql.compiling import Compiled

if TYPE_CHECKING:
    from waypost.store.engine import Connection, Engine

# Rows come back as read-only tuples with the model's attributes.
Row = TypeVar("Row", bound=SQLModel)
# With its entries in the indexes.
_ROW_BYTES = 400


class Transaction:
    def __init__(self, engine: "Engine", connection: "Connection", settings: Settings) -> None:
        self.engine = engine
        self.connection = connection
        self.settings = settings
        self.now = clock.now()
        # A cache that lasts as long as the transaction. One transaction may serve many requests.
        self.memo: dict[Hashable, Any] = {}
        # The ids of what changed; their waiters are woken after the commit.
        self.signals: set[str] = set()
        # By Space: about how many bytes this leaves for the search index to take in.
        self.unindexed: Counter[str] = Counter()
        self.writes = 0
        self.bulk_bytes = 0
        # What the request being served carries from one try to the next; see core/runtime/staging.py.
        self.attempt: Any = None
        # The writer sets these two for a batch of several writes; see batching.py.
        self.held: batching.Held | None = None
        self.found_ahead: batching.Found = {}
        self._changed: set[str] = set()
        self._recalled: dict[Compiled, dict[Hashable, list[Any]]] = {}

    @property
    def bytes_written(self) -> int:
        """An estimate that costs a single row nothing to keep, so it leaves out what such a row holds."""
        return self.writes * _ROW_BYTES + self.bulk_bytes

    def _ready(self, statement: ClauseElement) -> Compiled:
        compiled = self.engine.compiled(statement)
        if self.held:
            self.held.write(met_by=compiled)
        if compiled.writes_to:
            self._note_write(compiled)
            self._changed |= compiled.changes
        return compiled

    def _note_write(self, write: Compiled) -> None:
        self.writes += 1
        for query, answers in self._recalled.items():
            if answers and not write.changes.isdisjoint(query.words):
                answers.clear()

    def _execute(self, statement: ClauseElement, values: dict[str, Any]) -> tuple[Any, Compiled]:
        compiled = self._ready(statement)
        return self.connection.execute(compiled.sql, compiled.bind(values)), compiled

    def rows(self, statement: ClauseElement, /, **values: Any) -> list[Any]:
        cursor, compiled = self._execute(statement, values)
        return list(map(compiled.make_row, cursor.fetchall()))

    def row(self, statement: ClauseElement, /, **values: Any) -> Any:
        """The only row, or None. Several are a fault: to take the first, give the statement `.limit(1)`."""
        found = self._take_found_ahead(statement, values) if self.found_ahead else None
        if found is None:
            cursor, compiled = self._execute(statement, values)
            found = cursor.fetchall()
        else:
            compiled = self.engine.compiled(statement)
        if len(found) > 1:
            raise MultipleResultsFound(f"{len(found)} rows came where at most one was expected: {compiled.sql}")
        return compiled.make_row(found[0]) if found else None

    def recall(self, statement: ClauseElement, /, **values: Hashable) -> list[Any]:
        """`rows`, for a query that several rules ask. It runs again only after a write that could change its answer."""
        answers, key = self._recalled.setdefault(self.engine.compiled(statement), {}), tuple(values.items())
        if key not in answers:
            answers[key] = self.rows(statement, **values)
        return answers[key].copy()

    def look(self, look: batching.Look) -> Any:
        """`row`, for a statement and its values that may have been looked up ahead."""
        return self.row(look[0], **look[1])

    def _take_found_ahead(self, statement: ClauseElement, values: dict[str, Any]) -> list[Any] | None:
        """Each answer serves once, so that a write that looks again sees its own rows."""
        given, found = self.found_ahead.pop(statement, (None, None))
        is_current = given == values and self.engine.compiled(statement).words.isdisjoint(self._changed)
        return found if is_current else None

    def scalars(self, statement: ClauseElement, /, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(statement, **values)]

    def scalar(self, statement: ClauseElement, /, **values: Any) -> Any:
        """The first column of the only row, or None."""
        row = self.row(statement, **values)
        return None if row is None else row[0]

    def run(self, statement: ClauseElement, /, **values: Any) -> int:
        """Run a statement that writes, and return how many rows it changed."""
        self.writes += 1
        return self.engine.changed_rows(self._execute(statement, values)[0])

    def run_many(self, statement: ClauseElement, rows: Sequence[dict[str, Any]]) -> None:
        texts = (value for row in rows for value in row.values() if isinstance(value, str))
        self.bulk_bytes += len(rows) * _ROW_BYTES + sum(map(len, texts))
        compiled = self._ready(statement)
        self.connection.cursor().executemany(compiled.sql, map(compiled.bind, rows))

    def get(self, model: type[Row], /, **equal: Any) -> Row | None:
        return self.row(statements.select_where(model, statements.compared(equal)), **equal)

    def one(self, model: type[Row], /, **equal: Any) -> Row:
        """Like `get`, for a row that must exist, such as one that another row refers to."""
        row = self.get(model, **equal)
        if row is None:
            raise NoResultFound(f"No {model.__name__} has this {' and '.join(equal)}")
        return row

    def find(self, model: type[Row], /, **equal: Any) -> list[Row]:
        return self.rows(statements.select_where(model, statements.compared(equal)), **equal)

    def insert(self, model: type[SQLModel], /, **values: Any) -> None:
        self._execute(statements.insert_into(model, tuple(values)), values)

    def insert_later(self, model: type[SQLModel], /, **values: Any) -> None:
        """Like `insert`, but it may wait to go in with the batch's other rows. No foreign key may refer to it."""
        if self.held is None:
            return self.insert(model, **values)
        compiled = self.engine.compiled(statements.insert_into(model, tuple(values)))
        rows = self.held.rows(compiled.writes_to or "", compiled)
        rows[len(rows)] = values
        self._note_write(compiled)

    def add_later(self, model: type[SQLModel], key: str, column: str, amount: int) -> None:
        """Add to a count in the row with this primary key. It may wait, to be summed with the batch's other changes."""
        statement = statements.add_to(model, column)
        if self.held is None:
            self.run(statement, key=key, amount=amount)
            return
        compiled = self.engine.compiled(statement)
        self.held.rows(column, compiled).setdefault(key, {"key": key, "amount": 0})["amount"] += amount
        self._note_write(compiled)

    def insert_many(self, model: type[SQLModel], rows: Sequence[dict[str, Any]]) -> None:
        for names, alike in groupby(rows, tuple):
            self.run_many(statements.insert_into(model, names), list(alike))

    def update(self, model: type[SQLModel], key: dict[str, Any], /, **values: Any) -> int:
        statement = statements.update_where(model, statements.compared(key), tuple(values))
        return self.run(statement, **values, **{f"key_{name}": value for name, value in key.items()})

    def upsert(self, model: type[SQLModel], key: dict[str, Any], /, **values: Any) -> None:
        if not self.update(model, key, **values):
            self.insert(model, **key, **values)

    def delete(self, model: type[SQLModel], /, **equal: Any) -> int:
        return self.run(statements.delete_where(model, statements.compared(equal)), **equal)
