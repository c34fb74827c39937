"""`python -m waypost.custom "What changed"` writes the migration that brings a store up to the tables declared here."""

import argparse
import sys
import tempfile
from contextlib import closing
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any

from alembic import command
from alembic.autogenerate import renderers
from alembic.operations.ops import AddColumnOp, DropColumnOp, DropTableOp, MigrateOperation, ModifyTableOps
from alembic.runtime.migration import MigrationContext
from sqlalchemy import Column, DefaultClause, Dialect, types

from waypost.data_folder import DataFolder
from waypost.settings import SetupError
from waypost.store import migrations
from waypost.store.sqlite.upkeep import SqliteUpkeep
from waypost.store.tables import metadata
from waypost.store.tables.base import CUSTOM_PREFIX


class _CreateEnum(MigrateOperation):
    """On PostgreSQL an enum is a type of its own, which Alembic creates for a new table but not for a new column."""

    def __init__(self, enum: types.Enum) -> None:
        self.enum = enum


@renderers.dispatch_for(_CreateEnum)
def _render(_context: Any, step: _CreateEnum) -> str:
    return f"sa.{step.enum!r}.create(op.get_bind(), checkfirst=True)"


def _give_stored_rows_a_value(column: Column[Any], dialect: Dialect) -> None:
    """Alembic leaves out a field's default, and a required column without one can't be added to a table with rows."""
    if column.nullable or column.server_default is not None:
        return
    default = getattr(column.default, "arg", None)
    if not isinstance(default, str | int | float | Decimal | Enum):
        sys.exit(
            f"Nothing was written: the rows already in {column.table.name} need a value for `{column.name}`. "
            "Make it optional, or give it a default that is a text, a number, a boolean or an enum's member."
        )
    as_stored = column.type.dialect_impl(dialect).bind_processor(dialect)
    column.server_default = DefaultClause(str(as_stored(default) if as_stored else default))


def _warn_of_losses(steps: list[MigrateOperation]) -> None:
    """Alembic takes a new name for a drop and an addition."""
    for step in steps:
        if isinstance(step, ModifyTableOps):
            _warn_of_losses(step.ops)
        elif isinstance(step, DropTableOp | DropColumnOp):
            name = f"{step.table_name}.{step.column_name}" if isinstance(step, DropColumnOp) else step.table_name
            print(f"This migration deletes {name} and all that it holds. To rename it instead, edit the migration.")


def _review(context: MigrationContext, _revision: Any, scripts: list[Any]) -> None:
    changes = scripts[0].upgrade_ops
    if changes.is_empty() and not arguments.empty:
        print("No change to a table was found, so nothing was written. For steps of your own, add --empty.")
        scripts.clear()
    _warn_of_losses(changes.ops)
    for table in [each for each in changes.ops if isinstance(each, ModifyTableOps)]:
        for column in (step.column for step in table.ops if isinstance(step, AddColumnOp)):
            _give_stored_rows_a_value(column, context.dialect)
            if isinstance(column.type, types.Enum):
                changes.ops.insert(changes.ops.index(table), _CreateEnum(column.type))


def _write_migration(message: str) -> None:
    """The tables are compared with a scratch store that has had the migrations so far."""
    with tempfile.TemporaryDirectory() as folder:
        upkeep = SqliteUpkeep(DataFolder(Path(folder)), exclusive=True)
        with closing(upkeep.engine), upkeep.overhaul() as connection:
            migrations.migrate(connection)
            for name in sorted(set(metadata.tables) - migrations.table_names(connection)):
                if not name.startswith(CUSTOM_PREFIX):
                    sys.exit(f'Name the table "{CUSTOM_PREFIX}{name}", so that no later Waypost takes its name.')
            migrations.migrate_custom(connection)
            config = migrations.config_for(connection, custom=True)
            command.revision(config, message, autogenerate=True, process_revision_directives=_review)


parser = argparse.ArgumentParser("python -m waypost.custom", description="Write a migration for your own tables.")
parser.add_argument("message", help='what changed, such as "Add project notes"')
parser.add_argument("--empty", action="store_true", help="write one even if no table has changed")
arguments = parser.parse_args()
try:
    _write_migration(arguments.message)
except SetupError as refusal:
    sys.exit(str(refusal))
