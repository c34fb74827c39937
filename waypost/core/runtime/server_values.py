"""Single values that the store keeps for the whole server."""

import secrets

from sqlalchemy import bindparam, select

from waypost.store.sql.transaction import Transaction
from waypost.store.tables.server import ServerValue, server_values

CURSOR_KEY = "cursor_key"
# A restore from backup changes it, which expires every cursor.
CURSOR_EPOCH = "cursor_epoch"
PASSWORD = "password"

_STARTING_WITH = select(server_values).where(server_values.c.name.between(bindparam("first"), bindparam("last")))


def get(tx: Transaction, name: str) -> str | None:
    fact = tx.get(ServerValue, name=name)
    return fact.value if fact else None


def starting_with(tx: Transaction, prefix: str) -> dict[str, str]:
    return dict(tx.rows(_STARTING_WITH, first=prefix, last=f"{prefix}~"))


def put(tx: Transaction, name: str, value: str | None) -> None:
    if value is None:
        tx.delete(ServerValue, name=name)
    else:
        tx.upsert(ServerValue, {"name": name}, value=value)


def ensure_keys(tx: Transaction) -> None:
    for name, size in ((CURSOR_KEY, 32), (CURSOR_EPOCH, 4)):
        if get(tx, name) is None:
            put(tx, name, secrets.token_hex(size))
