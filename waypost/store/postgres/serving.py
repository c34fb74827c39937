"""The connection of a writer or a reader: prepared statements, each run by one blocking call of libpq.

A psycopg cursor lets go of the interpreter lock several times for each statement, and must each time win it back from
the busy event loop. This lets go once, and takes half the processor time. psycopg still converts the values.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple, Self

import psycopg
from psycopg import errors, pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq.abc import PGresult

from waypost.store.postgres.connections import Connector
from waypost.store.sql.compiling import Values

# Each takes memory in the database's process.
_MOST_PREPARED = 200
# A search has this parameter. It is planned anew each time, because the best plan depends on how rare its words are.
SEARCHED_WORDS = "all_words"

_PLACEHOLDER = re.compile(r"%\((\w+)\)s|%%")
_SUCCESSES = (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK)


class Answer(NamedTuple):
    """As much of a cursor as a `Transaction` uses."""

    rows: list[Any]
    rowcount: int

    def fetchall(self) -> list[Any]:
        return self.rows


class _Bound(NamedTuple):
    sql: bytes
    values: Any
    types: Any
    formats: Any


class ServingConnection:
    def __init__(self, connector: Connector) -> None:
        self._connector = connector
        self._connect()

    def _connect(self) -> None:
        self.driver = self._connector.connect()
        # If psycopg had prepared statements of its own, it would drop ours along with them after a rollback.
        self.driver.prepare_threshold = None
        self._libpq = self.driver.pgconn
        self._converter = Transformer(self.driver)
        self._prepared: dict[tuple[bytes, Any], bytes] = {}
        self._plans_era = 0

    def begin(self, script: str, plans_era: int) -> None:
        """Start a transaction with `script`. Plans that were made in another era are dropped."""
        try:
            self.run_script(script)
        except psycopg.Error:
            if not self.driver.closed:
                raise
            # It died while it was idle. Nothing has been done yet, so a new one will do.
            self._connect()
            self.run_script(script)
        if len(self._prepared) > _MOST_PREPARED:
            self.run_script("DEALLOCATE ALL")
            self._prepared.clear()
        elif plans_era != self._plans_era:
            self.run_script("DISCARD PLANS")
        self._plans_era = plans_era

    def literal(self, value: Any) -> str:
        """For a script. Never give it a caller's words, since PostgreSQL logs the text of a statement that fails."""
        return self._converter.as_literal(value).decode()

    def run_script(self, script: str) -> bytes | None:
        """Several statements in one trip. Returns the last one's status, such as COMMIT."""
        return self._checked(self._libpq.exec_(script.encode())).command_status

    def execute(self, statement: str, parameters: Values) -> Answer:
        bound = self._bound(statement, parameters)
        if SEARCHED_WORDS in parameters:
            result = self._libpq.exec_params(*bound)
        else:
            result = self._libpq.exec_prepared(self._name_of(bound), bound.values, bound.formats)
        self._converter.set_pgresult(self._checked(result))
        rows = self._converter.load_rows(0, result.ntuples, tuple)
        self._converter.set_pgresult(None)
        return Answer(rows, result.command_tuples or 0)

    def cursor(self) -> Self:
        return self

    def executemany(self, statement: str, rows: Iterable[Values]) -> None:
        """Sends all the rows before it waits for any answer."""
        all_bound = (self._bound(statement, parameters) for parameters in rows)
        calls = [(self._name_of(bound), bound.values, bound.formats) for bound in all_bound]
        self._libpq.enter_pipeline_mode()
        for call in calls:
            self._libpq.send_query_prepared(*call)
        self._libpq.pipeline_sync()
        # Each statement's result is followed by None, and the last by the result of the sync.
        results = (self._libpq.get_result() for _ in range(2 * len(calls) + 1))
        faults = [result for result in results if result and result.status == pq.ExecStatus.FATAL_ERROR]
        self._libpq.exit_pipeline_mode()
        if faults:
            raise self._error(faults[0])

    def close(self) -> None:
        self.driver.close()

    def _bound(self, statement: str, parameters: Values) -> _Bound:
        sql, names = _numbered(statement)
        values = self._converter.dump_sequence([parameters[name] for name in names], [PyFormat.AUTO] * len(names))
        return _Bound(sql, values, self._converter.types, self._converter.formats)

    def _name_of(self, bound: _Bound) -> bytes:
        key = bound.sql, bound.types
        if key not in self._prepared:
            name = b"waypost_%d" % len(self._prepared)
            self._checked(self._libpq.prepare(name, bound.sql, bound.types))
            self._prepared[key] = name
        return self._prepared[key]

    def _checked(self, result: PGresult) -> PGresult:
        if result.status not in _SUCCESSES:
            raise self._error(result)
        return result

    def _error(self, result: PGresult) -> psycopg.Error:
        if self.driver.closed:
            return psycopg.OperationalError(result.error_message.decode(errors="replace").strip())
        return errors.error_from_result(result)


@lru_cache(maxsize=1024)
def _numbered(statement: str) -> tuple[bytes, tuple[str, ...]]:
    """With `$1` in place of `%(name)s`, and the names in that order."""
    numbers: dict[str, int] = {}

    def numbered(placeholder: re.Match[str]) -> str:
        return f"${numbers.setdefault(placeholder[1], len(numbers) + 1)}" if placeholder[1] else "%"

    return _PLACEHOLDER.sub(numbered, statement).encode(), tuple(numbers)
