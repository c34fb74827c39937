"""Reading one field of a text column that holds a JSON object, on either engine."""

from typing import Any

from sqlalchemy import ColumnElement, Text, literal_column
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class _JsonText(FunctionElement[str]):
    type = Text()
    inherit_cache = True


def json_text(column: ColumnElement[Any], key: str) -> ColumnElement[str]:
    """The text under `key`, which is a plain word written in the code. NULL if there is none."""
    return _JsonText(column, literal_column(f"'{key}'"))


@compiles(_JsonText, "sqlite")
def _in_sqlite(element: _JsonText, compiler: SQLCompiler, **options: Any) -> str:
    column, key = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} ->> {key})"


@compiles(_JsonText)
def _elsewhere(element: _JsonText, compiler: SQLCompiler, **options: Any) -> str:
    column, key = (compiler.process(clause, **options) for clause in element.clauses)
    return f"(CAST({column} AS json) ->> {key})"
