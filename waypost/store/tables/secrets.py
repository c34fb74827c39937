"""Column types for what is encrypted even where the other rows are not: on PostgreSQL, with a key.

A value is different each time that it is written, so never compare such a column in SQL.
"""

import base64
from collections.abc import Callable
from typing import Any

from sqlalchemy import Column, Dialect, LargeBinary, Text, TypeDecorator
from sqlmodel import SQLModel

from waypost.store.encryption.keys import Key

_CONTEXT = "a stored secret"
_MARK = "waypost-encrypted:"


def give_key(dialect: Dialect, key: Key | None) -> None:
    """Statements that this dialect compiles from now on encrypt and decrypt these columns."""
    vars(dialect)["secrets_key"] = key


class Secret(TypeDecorator[Any]):
    def encrypt(self, key: Key, value: Any) -> Any:
        raise NotImplementedError

    def decrypt(self, key: Key, stored: Any) -> Any:
        """A value without the mark, as a migration may write one, is taken as it is."""
        raise NotImplementedError

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return _with_key(self.encrypt, value, dialect)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return _with_key(self.decrypt, value, dialect)


class SecretText(Secret):
    impl = Text
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> Any:
        return Text(collation="C" if dialect.name == "postgresql" else None)

    def encrypt(self, key: Key, value: str) -> str:
        return _MARK + base64.b64encode(key.encrypt(value.encode(), _CONTEXT)).decode()

    def decrypt(self, key: Key, stored: str) -> str:
        if not stored.startswith(_MARK):
            return stored
        return key.decrypt(base64.b64decode(stored.removeprefix(_MARK)), _CONTEXT).decode()


class SecretBytes(Secret):
    impl = LargeBinary
    cache_ok = True

    def encrypt(self, key: Key, value: bytes) -> bytes:
        return _MARK.encode() + key.encrypt(value, _CONTEXT)

    def decrypt(self, key: Key, stored: bytes) -> bytes:
        return key.decrypt(stored[len(_MARK) :], _CONTEXT) if stored.startswith(_MARK.encode()) else stored


def declared_type(column: Column[Any]) -> Secret | None:
    """For a column that was reflected from a database, which doesn't know that it is a secret."""
    table = SQLModel.metadata.tables.get(column.table.name)
    declared = None if table is None else table.c.get(column.name)
    return declared.type if declared is not None and isinstance(declared.type, Secret) else None


def _with_key(convert: Callable[[Key, Any], Any], value: Any, dialect: Dialect) -> Any:
    key = vars(dialect).get("secrets_key")
    return value if key is None or value is None else convert(key, value)
