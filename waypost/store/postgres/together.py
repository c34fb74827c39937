"""One statement for many sets of values. They travel as one JSON array, which costs far less than parameters would."""

import re
from functools import lru_cache
from typing import Any

from pydantic_core import to_json

from waypost.store.sql.compiling import Values

_PARAMETER = re.compile(r"%\((\w+)\)s")
_INSERT = re.compile(r"(INSERT INTO .*?) VALUES \((.*)\)", re.DOTALL)
# SQLAlchemy puts a cast after most parameters, but none after bytes, a boolean or an OFFSET.
_READ_AS: dict[type, str] = {bytes: "decode({}, 'hex')", bool: "({})::boolean", int: "({})::bigint"}
_GIVEN = "jsonb_array_elements(%s::jsonb) WITH ORDINALITY AS given (fields, place)"


def statement_and_parameters(sql: str, rows: list[Values]) -> tuple[str, list[Any]]:
    """A query's rows then begin with the place of the values that found them, from 1."""
    uncast = frozenset((name, type(value)) for name, value in rows[0].items() if type(value) in _READ_AS)
    return _for_many(sql, uncast), [to_json(rows, bytes_mode="hex").decode()]


@lru_cache(maxsize=256)
def _for_many(sql: str, uncast: frozenset[tuple[str, type]]) -> str:
    forms = {name: _READ_AS[kind] for name, kind in uncast}

    def field(parameter: re.Match[str]) -> str:
        return forms.get(parameter[1], "({})").format(f"given.fields ->> '{parameter[1]}'")

    sql = _PARAMETER.sub(field, sql)
    if insert := _INSERT.fullmatch(sql):
        return f"{insert[1]} SELECT {insert[2]} FROM {_GIVEN}"
    if sql.startswith("UPDATE"):
        return sql.replace(" WHERE ", f" FROM {_GIVEN} WHERE ", 1)
    # OFFSET keeps the planner from making a join of it, which might read a whole table.
    return f"SELECT given.place, found.* FROM {_GIVEN}, LATERAL (SELECT * FROM ({sql}) AS one OFFSET 0) AS found"
