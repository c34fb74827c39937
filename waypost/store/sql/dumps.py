"""Tables as JSON lines, the same from either engine.

It walks the tables that the store has, so a new one comes along by itself, and so does an older schema.
"""

from collections.abc import Iterator

import pydantic_core
from sqlalchemy import Connection, MetaData, Table, select

# A tar member's size must be known before its bytes, so a table goes in parts of about this size.
_PART_BYTES = 1 << 20


def stored_tables(connection: Connection) -> list[Table]:
    """Each comes after those that it refers to. The search index is left out: it is made from the messages."""
    metadata = MetaData()
    metadata.reflect(connection, only=lambda name, _: name != "alembic_version" and not name.startswith("search"))
    return metadata.sorted_tables


def parts_of(connection: Connection, table: Table) -> Iterator[bytes]:
    """Each part's first line names the columns, and each later one is a row."""
    heading, part = _line(table.c.keys()), bytearray()
    with connection.execute(select(table).execution_options(yield_per=100)) as rows:
        for row in rows:
            part += _line(tuple(row))
            if len(part) >= _PART_BYTES:
                yield heading + part
                part.clear()
    if part:
        yield heading + part


def load(connection: Connection, table: Table, part: bytes) -> None:
    names, *rows = map(pydantic_core.from_json, part.splitlines())
    connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])


def _line(values: object) -> bytes:
    return pydantic_core.to_json(values) + b"\n"
