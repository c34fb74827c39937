"""What all tables share."""

from typing import Any

from sqlalchemy import BigInteger, Float, Index, Integer, Numeric, Table, Text, TextClause, inspect
from sqlmodel import AutoString, Field, SQLModel

from waypost.store.sqlite.packing import Packed

# Text sorts by code point on both engines, and an integer key is SQLite's own row id.
TEXT = Text().with_variant(Text(collation="C"), "postgresql")
INTEGER = BigInteger().with_variant(Integer(), "sqlite")

# Alembic alters a SQLite table by copying it, which needs every constraint to have a name.
SQLModel.metadata.naming_convention = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "uq": "uq_%(table_name)s_%(column_0_name)s",
    "ix": "ix_%(table_name)s_%(column_0_name)s",
}

# Reserved for the tables in waypost/custom/: none of Waypost's own tables or indexes may have it in its name.
CUSTOM_PREFIX = "custom_"

WITHOUT_ROWID = {"sqlite_with_rowid": False}


def packed(kind: type[Packed], **options: Any) -> Any:
    """A text field that SQLite stores in fewer bytes."""
    return Field(sa_type=TEXT.with_variant(kind(), "sqlite"), **options)  # pyright: ignore[reportArgumentType]


def table_of(model: type[SQLModel]) -> Table:
    """The Core table behind a model. Plain text and integers get types that behave the same on both engines."""
    table: Table = model.__table__  # pyright: ignore[reportAttributeAccessIssue]
    _refuse_what_rows_cannot_hold(model, table)
    for column in table.columns:
        if model.model_fields[column.name].is_required():
            column.autoincrement = False
        if type(column.type) is Integer:
            column.type = INTEGER
        elif type(column.type) is AutoString and column.type.length is None:
            column.type = TEXT
    return table


def _refuse_what_rows_cannot_hold(model: type[SQLModel], table: Table) -> None:
    """A `Transaction` gives rows as plain tuples, named after the columns."""
    if model.__sqlmodel_relationships__:
        raise TypeError(f"{model.__name__} has a Relationship, which a Transaction's rows can't follow: use a join.")
    if inspect(model, raiseerr=True).version_id_col is not None:
        raise TypeError(f"{model.__name__} has a version counter, which only a Session keeps.")
    for column in table.columns:
        if column.name not in model.model_fields:
            raise TypeError(f"{table.name}.{column.name} must have the same name as its field.")
        if isinstance(column.type, Numeric) and not isinstance(column.type, Float):
            raise TypeError(f"{table.name}.{column.name} is a decimal, which SQLite would round: use int or float.")


def partial_index(name: str, *columns: str, where: TextClause, **options: Any) -> Index:
    """A query must repeat `where` itself, as a literal, for the planner to use the index."""
    return Index(name, *columns, sqlite_where=where, postgresql_where=where, **options)
