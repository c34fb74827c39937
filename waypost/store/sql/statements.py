"""Core statements, compiled once and run straight on the driver.

SQLAlchemy's own execution costs several times what SQLite takes for an indexed row, and a send runs about ten.
Build a statement once, at import or under `functools.cache`, and give its values as `bindparam`s.
"""

from collections import namedtuple
from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar, cast

from sqlalchemy import (
    Boolean,
    ClauseElement,
    ColumnElement,
    Dialect,
    Integer,
    Table,
    bindparam,
    delete,
    insert,
    literal_column,
    null,
    select,
    update,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType
from sqlmodel import SQLModel

Builder = TypeVar("Builder", bound=Callable[..., ClauseElement])


class Compiled(NamedTuple):
    sql: str
    # From the caller's values to the driver's parameters.
    bind: Callable[[dict[str, Any]], Any]
    make_row: Callable[[Iterable[Any]], Any]


def compile_statement(statement: ClauseElement, dialect: Dialect) -> Compiled:
    compiled = statement.compile(dialect=dialect)
    assert isinstance(compiled, SQLCompiler)
    # Values written into the statement itself, and a table's defaults.
    constants = {name: bound.effective_value for bound, name in compiled.bind_names.items() if not bound.required}
    names = tuple(getattr(statement, "selected_columns", {}).keys())
    arrange = _in_order(compiled.positiontup) if compiled.positiontup is not None else dict
    bind = (lambda values: arrange(constants | values)) if constants else arrange
    return Compiled(compiled.string, bind, partial(tuple.__new__, _row_type(names)))


def _in_order(names: list[str]) -> Callable[[dict[str, Any]], Any]:
    return itemgetter(*names) if len(names) > 1 else lambda values: [values[name] for name in names]


@cache
def _row_type(names: tuple[str, ...]) -> type[tuple[Any, ...]]:
    return namedtuple("Row", names, rename=True)  # pyright: ignore[reportUntypedNamedTuple]


class _OneOf(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True
    _is_implicitly_boolean = True


def one_of(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """`column IN (…)` for a list given as one parameter, so that one statement serves every length."""
    return _OneOf(column, bindparam(name, type_=NullType()))


@compiles(_OneOf, "sqlite")
def _one_of_in_sqlite(element: _OneOf, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(_OneOf)
def _one_of_elsewhere(element: _OneOf, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} = ANY({values})"


def unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """The same value, in a form that the planner can't look up, so that it keeps to a better index."""
    if isinstance(column.type, Integer):
        return column + literal_column("0")
    return column.concat(literal_column("''"))


def _once(build: Builder) -> Builder:
    """`functools.cache`, keeping the signature."""
    return cast(Builder, cache(build))


def table(model: type[SQLModel]) -> Table:
    return model.__table__  # pyright: ignore[reportAttributeAccessIssue]


def _equal(model: type[SQLModel], names: tuple[str, ...], prefix: str = "") -> list[ColumnElement[bool]]:
    return [table(model).c[name] == bindparam(prefix + name) for name in names]


@_once
def select_where(model: type[SQLModel], names: tuple[str, ...]) -> ClauseElement:
    return select(table(model)).where(*_equal(model, names))


@_once
def insert_into(model: type[SQLModel], names: tuple[str, ...]) -> ClauseElement:
    values = {name: field.default for name, field in model.model_fields.items() if not field.is_required()}
    values = {name: null() if value is None else value for name, value in values.items()}
    return insert(table(model)).values(values | {name: bindparam(name) for name in names}).inline()


@_once
def update_where(model: type[SQLModel], keys: tuple[str, ...], names: tuple[str, ...]) -> ClauseElement:
    return update(table(model)).where(*_equal(model, keys, "key_")).values({name: bindparam(name) for name in names})


@_once
def delete_where(model: type[SQLModel], names: tuple[str, ...]) -> ClauseElement:
    return delete(table(model)).where(*_equal(model, names))
