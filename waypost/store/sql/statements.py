"""Parts for building Core statements.

Each statement is compiled once, so build it at import or under `functools.cache`, and give its values as `bindparam`s.
"""

import json
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar, cast

from sqlalchemy import (
    Boolean,
    ClauseElement,
    ColumnElement,
    Dialect,
    Exists,
    FromClause,
    Integer,
    Table,
    Update,
    bindparam,
    delete,
    insert,
    literal_column,
    select,
    update,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine, UserDefinedType
from sqlmodel import SQLModel

from waypost.store.sqlite.compiler import holds
from waypost.store.sqlite.packing import Packed, PackedId

Builder = TypeVar("Builder", bound=Callable[..., ClauseElement])
Compared = tuple[tuple[str, bool], ...]


class _ListOf(UserDefinedType[Sequence[Any]]):
    """A list in one parameter: JSON for SQLite, and an array for PostgreSQL."""

    cache_ok = True

    def __init__(self, item_type: TypeEngine[Any]) -> None:
        self.item_type = item_type

    def bind_processor(self, dialect: Dialect) -> Callable[..., Any]:
        item_type = self.item_type.dialect_impl(dialect)
        # JSON has no bytes, so SQL does the packing.
        convert = None if isinstance(item_type, Packed) else item_type.bind_processor(dialect)
        pack = json.dumps if dialect.name == "sqlite" else list
        return lambda items: None if items is None else pack(list(map(convert, items) if convert else items))


class _OneOf(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True
    _is_implicitly_boolean = True


def one_of(column: ColumnElement[Any], values: str | Sequence[Any]) -> ColumnElement[bool]:
    """`column IN (…)` with the list as one parameter, so that one statement serves every length.

    `values` is that parameter's name, or a fixed list.
    """
    kind = _ListOf(column.type)
    return _OneOf(column, bindparam(values, type_=kind) if isinstance(values, str) else bindparam(None, values, kind))


@compiles(_OneOf, "sqlite")
def _one_of_in_sqlite(element: _OneOf, compiler: SQLCompiler, **options: Any) -> str:
    is_id = holds(next(iter(element.clauses)), PackedId, compiler.dialect)
    column, values = (compiler.process(clause, **options | {"unpack": not is_id}) for clause in element.clauses)
    return f"{column} IN (SELECT {'packed_id(value)' if is_id else 'value'} FROM json_each({values}))"


@compiles(_OneOf)
def _one_of_elsewhere(element: _OneOf, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} = ANY({values})"


def unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """The column's value as an expression, so that the planner can't choose this column's index over a better one."""
    if isinstance(column.type, Integer):
        return column + literal_column("0")
    return column.concat(literal_column("''"))


def row_exists(source: FromClause, *conditions: ColumnElement[bool]) -> Exists:
    """EXISTS, asked for each row that the outer query finds, and only until that query has enough.

    OFFSET keeps PostgreSQL from making a join or a hash table of it, for which it might read all of `source`.
    """
    rows = select(literal_column("*")).select_from(source).where(*conditions).correlate_except(source)
    return rows.suffix_with("OFFSET 0", dialect="postgresql").exists()


def _once(build: Builder) -> Builder:
    """`functools.cache`, keeping the signature."""
    return cast(Builder, cache(build))


def table(model: type[SQLModel]) -> Table:
    return model.__table__  # pyright: ignore[reportAttributeAccessIssue]


def compared(equal: dict[str, Any]) -> Compared:
    """Which columns are compared, and whether with None. As in SQLModel's `filter_by`, that means IS NULL."""
    return tuple([(name, value is None) for name, value in equal.items()])


def _equal(model: type[SQLModel], keys: Compared, prefix: str = "") -> list[ColumnElement[bool]]:
    return [table(model).c[name] == (None if is_none else bindparam(prefix + name)) for name, is_none in keys]


@_once
def select_where(model: type[SQLModel], keys: Compared) -> ClauseElement:
    return select(table(model)).where(*_equal(model, keys))


@_once
def insert_into(model: type[SQLModel], names: tuple[str, ...]) -> ClauseElement:
    # SQLModel passes a field's default on to its column, except where `sa_column` gives the column whole.
    defaults = {
        name: bindparam(name, field.default, callable_=cast(Any, field.default_factory))
        for name, field in model.model_fields.items()
        if not field.is_required() and field.default is not None
    }
    return insert(table(model)).values(defaults | {name: bindparam(name) for name in names}).inline()


@_once
def update_where(model: type[SQLModel], keys: Compared, names: tuple[str, ...]) -> ClauseElement:
    return _setting(model, {name: bindparam(name) for name in names}).where(*_equal(model, keys, "key_"))


@_once
def add_to(model: type[SQLModel], name: str) -> ClauseElement:
    [key], count = table(model).primary_key, table(model).c[name]
    return _setting(model, {name: count + bindparam("amount")}).where(key == bindparam("key"))


def _setting(model: type[SQLModel], values: dict[str, Any]) -> Update:
    """An UPDATE that says which columns it changes, so that what was read of the others stays good."""
    by_default = [column.name for column in table(model).c if column.onupdate is not None]
    return update(table(model)).values(values).execution_options(changes=(*values, *by_default))


@_once
def delete_where(model: type[SQLModel], keys: Compared) -> ClauseElement:
    return delete(table(model)).where(*_equal(model, keys))
