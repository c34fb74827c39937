"""Compiling a Core statement once, so that it runs straight on the driver and still means what SQLAlchemy means by it.

SQLAlchemy's own execution costs several times what SQLite takes for an indexed row, and a send runs about ten
statements. This does the parts of it that change results: types' conversions, columns' defaults and `IN` lists.
"""

import re
from collections import namedtuple
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, NamedTuple

from sqlalchemy import BinaryExpression, BindParameter, ClauseElement, Dialect, Float, Numeric, Tuple
from sqlalchemy.sql import operators, visitors
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine

from waypost.store.sql.statements import one_of

Values = dict[str, Any]
Conversion = Callable[[Any], Any]

# Only numeric types ask which type the driver received. This is PostgreSQL's id for `double precision`.
_FLOAT_TYPE_ID = 701


@dataclass(frozen=True, slots=True, eq=False)
class Compiled:
    sql: str
    # From the caller's values to the driver's parameters.
    bind: Callable[[Values], Any]
    make_row: Callable[[Sequence[Any]], Any]
    # The table that it writes to, if any.
    writes_to: str | None
    # All that its SQL names, among them every table and column that it could meet.
    words: frozenset[str]
    # The columns that it writes, or else its table. Only a query that has one of these words can answer differently.
    changes: frozenset[str]
    column_count: int


class Repeated(NamedTuple):
    """A statement that is to run once for each set of the driver's parameters."""

    compiled: Compiled
    sets: list[Any]


def compile_statement(statement: ClauseElement, dialect: Dialect) -> Compiled:
    compiled = _compile(statement, dialect)
    if compiled.post_compile_params:
        compiled = _compile(visitors.replacement_traverse(statement, {}, _list_as_one_parameter), dialect)  # pyright: ignore
    if compiled.post_compile_params or compiled.literal_execute_params:
        raise TypeError(f"A list of tuples, or `literal_execute`, needs new SQL for each call: {compiled.string}")
    writes_to = statement.table.name if statement.is_dml else None  # pyright: ignore[reportAttributeAccessIssue]
    words = frozenset(re.findall(r"\w+", compiled.string))
    changes = frozenset(compiled.execution_options.get("changes", [writes_to]) if writes_to else ())
    columns = getattr(statement, "exported_columns", {})
    make_row = _row_maker(columns, dialect)
    return Compiled(compiled.string, _binder(compiled), make_row, writes_to, words, changes, len(columns))


def _compile(statement: ClauseElement, dialect: Dialect) -> SQLCompiler:
    compiled = statement.compile(dialect=dialect)
    assert isinstance(compiled, SQLCompiler)
    return compiled


def _list_as_one_parameter(element: Any) -> ClauseElement | None:
    """SQLAlchemy writes `IN (?, ?, …)` anew for each length of list, where `one_of` serves them all."""
    if not (isinstance(element, BinaryExpression) and element.operator in (operators.in_op, operators.not_in_op)):
        return None
    if not isinstance(element.right, BindParameter) or isinstance(element.left, Tuple):
        return None
    is_listed = one_of(element.left, element.right.key if element.right.required else element.right.effective_value)  # pyright: ignore[reportArgumentType]
    return is_listed if element.operator is operators.in_op else ~is_listed


def _binder(compiled: SQLCompiler) -> Callable[[Values], Any]:
    parameters = {name: bound for bound, name in compiled.bind_names.items()}
    constants = {name: bound.value for name, bound in parameters.items() if not bound.required}
    factories: dict[str, Conversion] = {
        name: lambda _context, make=bound.callable: make() for name, bound in parameters.items() if bound.callable
    }
    defaults: dict[str, Any] = {column.key: column.default for column in compiled.insert_prefetch}
    defaults |= {column.key: column.onupdate for column in compiled.update_prefetch}
    for name, default in defaults.items():
        if default is None or not (default.is_callable or default.is_scalar):
            raise TypeError(f"The database makes `{name}`, so build this statement with `.inline()`: {compiled.string}")
        (factories if default.is_callable else constants)[name] = default.arg
    conversions = [
        (name, convert)
        for bound, name in compiled.bind_names.items()
        if (convert := bound.type.dialect_impl(compiled.dialect).bind_processor(compiled.dialect))
    ]
    arrange = _in_order(compiled.positiontup) if compiled.positiontup is not None else dict
    if not (factories or conversions):
        return (lambda values: arrange(constants | values)) if constants else arrange
    # A parameter may stand in several places, and is converted once.
    conversions = list(dict(conversions).items())

    def bind(given: Values) -> Any:
        values = constants | given
        for name, make in factories.items():
            if name not in given:
                values[name] = make(SimpleNamespace(current_parameters=values, get_current_parameters=values.copy))
        for name, convert in conversions:
            values[name] = convert(values[name])
        return arrange(values)

    return bind


def _in_order(names: list[str]) -> Callable[[Values], Any]:
    return itemgetter(*names) if len(names) > 1 else lambda values: [values[name] for name in names]


def _row_maker(columns: Any, dialect: Dialect) -> Callable[[Sequence[Any]], Any]:
    make = partial(tuple.__new__, row_type(tuple(columns.keys())))
    conversions = [
        (place, convert) for place, column in enumerate(columns) if (convert := _from_driver(column.type, dialect))
    ]

    def make_converted(row: Sequence[Any]) -> Any:
        values = list(row)
        for place, convert in conversions:
            values[place] = convert(values[place])
        return make(values)

    return make_converted if conversions else make


def _from_driver(column_type: TypeEngine[Any], dialect: Dialect) -> Conversion | None:
    if isinstance(column_type, Numeric) and not isinstance(column_type, Float):
        raise TypeError("Decimals are not exact on SQLite. Divide with `//`, or cast the result to Float.")
    return column_type.dialect_impl(dialect).result_processor(dialect, _FLOAT_TYPE_ID)


@cache
def row_type(names: tuple[str, ...]) -> type[tuple[Any, ...]]:
    return namedtuple("Row", names, rename=True)  # pyright: ignore[reportUntypedNamedTuple]
