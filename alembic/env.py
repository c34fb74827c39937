"""Alembic's entry point. Waypost builds the configuration in code, and hands over an open connection."""

from typing import Any, Literal

from alembic import context

from waypost.store.migrations import CUSTOM_VERSION_TABLE, VERSION_TABLE
from waypost.store.tables import metadata
from waypost.store.tables.base import CUSTOM_PREFIX

connection, is_custom = context.config.attributes["connection"], context.config.attributes["custom"]


def is_compared(_object: Any, name: str | None, kind: str, *_: Any) -> bool:
    """Each history sees only its own tables. The search index differs between engines, so neither compares it."""
    if kind != "table" or name is None:
        return True
    return name.startswith(CUSTOM_PREFIX) == is_custom and not name.startswith("search")


def render_type(kind: str, item: Any, autogenerating: Any) -> Literal[False]:
    """Alembic writes a type under its module's name, and leaves it to us to import that."""
    if kind == "type" and not type(item).__module__.startswith("sqlalchemy."):
        autogenerating.imports.add(f"import {type(item).__module__}")
    return False


context.configure(
    connection=connection,
    target_metadata=metadata,
    version_table=CUSTOM_VERSION_TABLE if is_custom else VERSION_TABLE,
    include_object=is_compared,
    render_as_batch=connection.dialect.name == "sqlite",
    render_item=render_type,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
