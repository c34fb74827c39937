"""What all tables share. Columns hold only text, integers and booleans, so rows need no conversion."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Index, Integer, Table, Text, TextClause
from sqlmodel import SQLModel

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

WITHOUT_ROWID = {"sqlite_with_rowid": False}


def table_of(model: type[SQLModel]) -> Table:
    """The Core table behind a model, with our column types."""
    table: Table = model.__table__  # pyright: ignore[reportAttributeAccessIssue]
    for column in table.columns:
        column.autoincrement = False
        if not isinstance(column.type, Boolean):
            column.type = INTEGER if isinstance(column.type, Integer) else TEXT
    return table


def partial_index(name: str, *columns: str, where: TextClause, **options: Any) -> Index:
    """A query must repeat `where` itself, as a literal, for the planner to use the index."""
    return Index(name, *columns, sqlite_where=where, postgresql_where=where, **options)
