"""Alembic's entry point. Waypost builds the configuration in code, and hands over an open connection."""

from typing import Any

from alembic import context

from waypost.store.tables import metadata


def is_declared(name: str | None, kind: str, _parents: Any) -> bool:
    """The search index differs between engines, so the migrations alone describe it."""
    return not (kind == "table" and name and name.startswith("search"))


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    include_name=is_declared,
    render_as_batch=context.config.attributes["connection"].dialect.name == "sqlite",
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
