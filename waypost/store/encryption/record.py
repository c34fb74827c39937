"""What a store says of its own encryption, and the refusal of settings that don't go with it."""

from sqlalchemy import Connection, column, delete, insert, inspect, select, table

from waypost.settings import SetupError
from waypost.store.encryption.keys import Key, Keys

# On PostgreSQL. A SQLite file begins with its key's id.
KEY_ID = "encryption_key_id"
# There from the first step of `waypost encrypt` to its last. It says how the store was when that began, "plain" or
# "encrypted", and so whether a file that no key opens is still plain or is damaged.
UNFINISHED = "encryption_unfinished"

# Without the declared types, because these two values must be readable with no key.
_facts = table("facts", column("name"), column("value"))


def has_store(connection: Connection) -> bool:
    return inspect(connection).has_table(_facts.name)


def get(connection: Connection, name: str) -> str | None:
    return connection.scalar(select(_facts.c.value).where(_facts.c.name == name)) if has_store(connection) else None


def put(connection: Connection, name: str, value: str | None) -> None:
    if has_store(connection):
        connection.execute(delete(_facts).where(_facts.c.name == name))
        if value is not None:
            connection.execute(insert(_facts).values(name=name, value=value))


def key_named(key_id: str, keys: Keys | None, what: str) -> Key:
    """`what` is "store" or "backup"."""
    if keys is None:
        raise SetupError(f"This {what} is encrypted: set WAYPOST_KEY_FILE to its key file.")
    if key_id not in keys.by_id:
        raise SetupError(f"The key in {keys.path} is not this {what}'s: set WAYPOST_KEY_FILE to its own key file.")
    return keys.by_id[key_id]


def require_current(key_id: str | None, keys: Keys | None) -> None:
    """For a store that exists, and is encrypted with this key or with none."""
    if key_id is None and keys:
        raise SetupError(
            "WAYPOST_KEY_FILE is set, but this store is not encrypted: stop the server and run `waypost encrypt`, "
            "or remove the setting."
        )
    if key_id and key_named(key_id, keys, "store") is not (keys and keys.current):
        raise SetupError("The key file has a newer key than this store: run `waypost encrypt` to change over to it.")


def require_finished(connection: Connection) -> None:
    if get(connection, UNFINISHED):
        raise SetupError("`waypost encrypt` has not finished with this store: run it again.")
