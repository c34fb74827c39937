"""Tables as JSON lines, the same from either engine.

It walks the tables that the store has, so a new one comes along by itself, and so does an older schema.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pydantic_core
import sqlalchemy
from sqlalchemy import JSON, Column, Connection, MetaData, Table, Text, cast, func, select, type_coerce
from sqlalchemy.schema import AddConstraint, DropConstraint
from sqlalchemy.types import NullType, TypeDecorator

from waypost.store.migrations import CUSTOM_VERSION_TABLE, VERSION_TABLE
from waypost.store.sql import portable
from waypost.store.sqlite import packing
from waypost.store.tables.base import CUSTOM_PREFIX
from waypost.store.tables.secrets import declared_type

# A tar member's size must be known before its bytes, so a table goes in parts of about this size.
_PART_BYTES = 1 << 20
_LOST_TEXT = "[This text was damaged in the store, and could not be backed up.]"


class _Salvaged(TypeDecorator[str]):
    """A compressed text, read so that one which is damaged doesn't stop the dump."""

    impl, cache_ok = NullType, True

    def process_result_value(self, value: Any, dialect: sqlalchemy.Dialect) -> str | None:
        return (packing.salvaged(value) or _LOST_TEXT) if isinstance(value, bytes) else value


def stored_tables(connection: Connection) -> list[Table]:
    """Each comes after those that it refers to. The search index is left out: it is made from the messages."""
    metadata = MetaData()
    left_out = (VERSION_TABLE, CUSTOM_VERSION_TABLE, "search")
    metadata.reflect(connection, only=lambda name, _: not name.startswith(left_out))
    return metadata.sorted_tables


def parts_of(connection: Connection, table: Table) -> Iterator[bytes]:
    """Each part's first line names the columns, and each later one is a row."""
    stored = [column for column in table.c if column.computed is None]
    query = select(*map(_as_dumped, stored))
    needs_converting = any(portable.reader_for(column.type) for column in stored)
    heading, part = _line([column.name for column in stored]), bytearray()
    with connection.execute(query.execution_options(yield_per=100)) as rows:
        for row in rows:
            part += _line(tuple(map(portable.to_portable, row) if needs_converting else row))
            if len(part) >= _PART_BYTES:
                yield heading + part
                part.clear()
    if part:
        yield heading + part


def _as_dumped(column: Column[Any]) -> sqlalchemy.ColumnElement[Any]:
    # A secret is dumped decrypted, so that it can be restored on either engine and under a later key.
    if secret := declared_type(column):
        return type_coerce(column, secret)
    if isinstance(column.type, packing.PackedText):
        return type_coerce(column, _Salvaged)
    # A JSON column is dumped as text, so that JSON's `null` stays distinct from SQL's NULL.
    return cast(column, Text) if isinstance(column.type, JSON) else column


def load(connection: Connection, table: Table, part: bytes) -> None:
    names, *rows = map(pydantic_core.from_json, part.splitlines())
    columns = [table.c[name] for name in names]
    for place, column in enumerate(columns):
        if read := portable.reader_for(column.type):
            for row in rows:
                row[place] = None if row[place] is None else read(row[place])
    # A JSON column is given no type here, so that its text goes in as it is.
    typed = (
        sqlalchemy.column(each.name, None if isinstance(each.type, JSON) else declared_type(each) or each.type)
        for each in columns
    )
    insert = sqlalchemy.table(table.name, *typed).insert()
    connection.execute(insert, [dict(zip(names, row, strict=True)) for row in rows])


@contextmanager
def loading(connection: Connection) -> Iterator[dict[str, Table]]:
    """The tables by name, made ready for `load`. Waypost's own need nothing; custom ones may."""
    tables = stored_tables(connection)
    custom = [table for table in tables if table.name.startswith(CUSTOM_PREFIX)]
    is_postgres = connection.dialect.name == "postgresql"
    # A row may refer to one that is loaded later, so PostgreSQL's foreign keys are dropped until all are in.
    keys = [key for table in custom for key in table.foreign_key_constraints if is_postgres]
    for key in keys:
        connection.execute(DropConstraint(key))
    # A migration may have inserted rows. The backup holds those too, so they would be doubled.
    for table in custom:
        connection.execute(table.delete())
    yield {table.name: table for table in tables}
    for key in keys:
        connection.execute(AddConstraint(key))
    for table in custom:
        # Move the key's sequence past the loaded rows, or PostgreSQL would hand out 1 again.
        if is_postgres and (counted := table.autoincrement_column) is not None:
            quoted = connection.dialect.identifier_preparer.format_table(table)
            connection.execute(
                select(func.setval(func.pg_get_serial_sequence(quoted, counted.name), func.max(counted)))
            )


def _line(values: object) -> bytes:
    return pydantic_core.to_json(values) + b"\n"
