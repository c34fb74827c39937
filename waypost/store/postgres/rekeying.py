"""Putting PostgreSQL's stored secrets under another key, in the caller's transaction."""

from typing import Any

from sqlalchemy import Column, Connection, bindparam, select, update

from waypost.store.encryption import record
from waypost.store.encryption.keys import Key
from waypost.store.sql import dumps
from waypost.store.tables.secrets import Secret, declared_type


def rewrite_secrets(connection: Connection, old: Key | None, new: Key) -> None:
    """It goes by the tables that the store has, which may be an older version's."""
    unfinished = record.get(connection, record.UNFINISHED)
    for table in dumps.stored_tables(connection):
        for column in table.c:
            if secret := declared_type(column):
                _rewrite(connection, column, secret, old, new)
    record.put(connection, record.UNFINISHED, unfinished)
    record.put(connection, record.KEY_ID, new.id)


def _rewrite(connection: Connection, column: Column[Any], secret: Secret, old: Key | None, new: Key) -> None:
    table = column.table
    is_the_row = [part == bindparam(f"key_{part.name}") for part in table.primary_key]
    change = update(table).where(*is_the_row).values({column.name: bindparam("new_value")})
    query = select(column, *table.primary_key).where(column.is_not(None)).execution_options(yield_per=100)
    with connection.execute(query) as rows:
        for batch in rows.partitions():
            changes = [
                {f"key_{part.name}": value for part, value in zip(table.primary_key, key, strict=True)}
                | {"new_value": secret.encrypt(new, secret.decrypt(old, stored) if old else stored)}
                for stored, *key in batch
            ]
            connection.execute(change, changes)
    # The planner's statistics hold sample values.
    connection.exec_driver_sql(f"ANALYZE {connection.dialect.identifier_preparer.format_table(table)}")
