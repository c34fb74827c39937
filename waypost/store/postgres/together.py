"""One statement in place of several, each of which has many sets of values.

The sets travel as a JSON array, which costs far less than parameters would. A trip to the database costs more still, so
the statements of a batch are then joined.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic_core import to_json

from waypost.store.engine import Connection
from waypost.store.sql.compiling import Repeated, Values

_PARAMETER = re.compile(r"%\((\w+)\)s")
_INSERT = re.compile(r"(INSERT INTO .*?) VALUES \((.*)\)", re.DOTALL)
# SQLAlchemy puts a cast after most parameters, but none after bytes, a boolean or an OFFSET.
_READ_AS: dict[type, str] = {bytes: "decode({}, 'hex')", bool: "({})::boolean", int: "({})::bigint"}


def write(connection: Connection, writes: list[Repeated]) -> None:
    for group in _on_different_tables(writes):
        parts, parameters = _parts(group)
        named = (f"part{number} AS ({part})" for number, part in enumerate(parts))
        connection.execute(f"WITH {', '.join(named)} SELECT", parameters)


def _on_different_tables(writes: list[Repeated]) -> Iterator[list[Repeated]]:
    """The parts of one statement don't see each other's rows, and of two changes to a row one would be lost."""
    by_table: dict[str | None, Repeated] = {}
    for each in writes:
        if each.compiled.writes_to in by_table:
            yield list(by_table.values())
            by_table = {}
        by_table[each.compiled.writes_to] = each
    yield list(by_table.values())


def read(connection: Connection, queries: list[Repeated]) -> list[list[list[Any]]]:
    """The queries' columns stand side by side. A row fills those of one query, and is NULL in the others."""
    parts, parameters = _parts(queries)
    first, *others = (f"({part}) AS part{number}" for number, part in enumerate(parts))
    joined = first + "".join(f" FULL JOIN {part} ON false" for part in others)
    rows = connection.execute(f"SELECT * FROM {joined}", parameters).fetchall()
    answers: list[list[list[Any]]] = []
    start = 0
    for compiled, sets in queries:
        answers.append([[] for _ in sets])
        end = start + 1 + compiled.column_count
        for row in rows:
            if place := row[start]:
                answers[-1][place - 1].append(row[start + 1 : end])
        start = end
    return answers


def _parts(statements: list[Repeated]) -> tuple[list[str], Values]:
    parts, parameters = [], {}
    for number, (compiled, sets) in enumerate(statements):
        uncast = frozenset((name, type(value)) for name, value in sets[0].items() if type(value) in _READ_AS)
        parts.append(_for_many(compiled.sql, uncast, f"sets{number}"))
        parameters[f"sets{number}"] = to_json(sets, bytes_mode="hex").decode()
    return parts, parameters


@lru_cache(maxsize=256)
def _for_many(sql: str, uncast: frozenset[tuple[str, type]], array_name: str) -> str:
    """A query's rows then begin with the place of the values that found them, from 1."""
    forms = {name: _READ_AS[kind] for name, kind in uncast}
    given = f"jsonb_array_elements(%({array_name})s::jsonb) WITH ORDINALITY AS given (fields, place)"

    def field(parameter: re.Match[str]) -> str:
        return forms.get(parameter[1], "({})").format(f"given.fields ->> '{parameter[1]}'")

    sql = _PARAMETER.sub(field, sql)
    if insert := _INSERT.fullmatch(sql):
        return f"{insert[1]} SELECT {insert[2]} FROM {given}"
    if sql.startswith("UPDATE"):
        return sql.replace(" WHERE ", f" FROM {given} WHERE ", 1)
    # OFFSET keeps the planner from making a join of it, which might read a whole table.
    return f"SELECT given.place, found.* FROM {given}, LATERAL (SELECT * FROM ({sql}) AS one OFFSET 0) AS found"
