"""Which rows of each table are a Space's, or a Collection's. It follows from the columns, so no table is forgotten."""

from functools import cache, partial
from typing import Any

from sqlalchemy import ColumnElement, Delete, Select, Table, and_, bindparam, delete, select

from waypost.core.feed import positions
from waypost.core.removing import under_way
from waypost.core.search import common_words
from waypost.store.sql.transaction import Transaction
from waypost.store.sql.walking import chunks
from waypost.store.store import Store
from waypost.store.tables import metadata
from waypost.store.tables.base import CUSTOM_PREFIX
from waypost.store.tables.identity import Removal

_KEYS_IN_A_READ, _ROWS_IN_A_STEP = 20_000, 200

# What the server keeps for all Spaces, and the notes of work that outlasts a Space's rows.
_OF_THE_SERVER = {
    *("admin_sessions", "backups", "facts", "oauth_clients", "people", "sign_in_links"),
    *("dropped_files", "removals", "search_builds"),
}
# A file's searched text goes with its bytes.
_FREED_WITH_FILES = {"search_texts"}
# By column: the table whose row it names. Each of those has a `space_id`, and comes before any that it refers to.
_PARENTS = {
    "subscription_id": "subscriptions",
    "link_id": "links",
    "collection_id": "collections",
    "token_id": "tokens",
    "consumer_id": "consumers",
    "actor_id": "actors",
    "group_id": "actors",
}


def _is_the_spaces(table: Table) -> ColumnElement[bool]:
    columns = table.c
    for name in ("space_id", "space_number"):
        if name in columns:
            return columns[name] == bindparam(name)
    for name in ("position", "key"):
        if name in columns and columns[name].primary_key:
            return positions.between_bounds(columns[name])
    if "stretch" in columns:
        return and_(columns.stretch >= bindparam("first_stretch"), columns.stretch < bindparam("next_stretch"))
    # Try `_PARENTS` from its end: an OAuth grant has a `consumer_id` while its `token_id` is still empty.
    for name, parent_name in reversed(_PARENTS.items()):
        if name in columns:
            parent = metadata.tables[parent_name]
            return columns[name].in_(select(*parent.primary_key).where(parent.c.space_id == bindparam("space_id")))
    raise TypeError(
        f"Nothing says which Space a row of {table.name} is in. Give it `space_id`, or list it in {__name__}."
    )


def _own_tables() -> list[Table]:
    """Each comes before those whose rows it names."""
    last = [*dict.fromkeys(_PARENTS.values()), "spaces"]
    left_out = _OF_THE_SERVER | _FREED_WITH_FILES
    own = [
        each for name, each in metadata.tables.items() if name not in left_out and not name.startswith(CUSTOM_PREFIX)
    ]
    return sorted(own, key=lambda table: last.index(table.name) if table.name in last else -1)


@cache
def of_space() -> dict[str, Select[Any]]:
    """By table: the keys of a Space's rows."""
    return {table.name: select(*table.primary_key).where(_is_the_spaces(table)) for table in _own_tables()}


@cache
def of_collection() -> dict[str, Select[Any]]:
    return {
        table.name: select(*table.primary_key).where(table.c.collection_id == bindparam("collection_id"))
        for table in _own_tables()
        if "collection_id" in table.c
    }


@cache
def _some(keys: Select[Any]) -> Select[Any]:
    return keys.limit(_KEYS_IN_A_READ)


@cache
def _deletion(name: str) -> Delete:
    table = metadata.tables[name]
    return delete(table).where(*(column == bindparam(column.name) for column in table.primary_key))


def keys_in(tx: Transaction, removal: Removal, keys: Select[Any]) -> list[dict[str, Any]]:
    bounds = positions.bounds(removal.space_number)
    first_stretch, next_stretch = map(common_words.stretch_of, bounds.values())
    values = {"space_id": removal.space_id, "space_number": removal.space_number, "collection_id": removal.removed_id}
    rows = tx.rows(_some(keys), **values, **bounds, first_stretch=first_stretch, next_stretch=next_stretch)
    return [row._asdict() for row in rows]


def delete_keys(tx: Transaction, removal: Removal, name: str, keys: list[dict[str, Any]]) -> bool:
    """Returns False if the removal has ended."""
    if (is_left := under_way.is_left(tx, removal)) and keys:
        tx.run_many(_deletion(name), keys)
    return is_left


async def delete_all(store: Store, removal: Removal, tables: dict[str, Select[Any]]) -> None:
    """A reader finds the rows, since not every table has an index for that. The writer deletes them by key."""
    for name, statement in tables.items():
        while keys := await store.read(partial(keys_in, removal=removal, keys=statement)):
            for some in chunks(keys, _ROWS_IN_A_STEP):
                step = partial(delete_keys, removal=removal, name=name, keys=some)
                if not await store.write(step, removal.space_id, alone=True):
                    return
