"""Bringing a store's schema up to this version's.

Custom tables have a history of their own, with its own folder and version table, so that it never meets Waypost's.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect

from waypost.settings import SetupError
from waypost.store.tables.base import CUSTOM_PREFIX
from waypost.store.upkeep import Upkeep

_PACKAGE = Path(__file__).parent.parent
_SHIPPED = _PACKAGE / "_migrations"
SCRIPTS = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parent / "alembic"
VERSION_TABLE = "alembic_version"
CUSTOM_VERSION_TABLE = f"{CUSTOM_PREFIX}alembic_version"


def config_for(connection: Connection | None, *, custom: bool = False) -> Config:
    config = Config(attributes={"connection": connection, "custom": custom})
    folders = {"script_location": SCRIPTS, "version_locations": SCRIPTS / ("custom" if custom else "versions")}
    for option, folder in folders.items():
        config.set_main_option(option, str(folder).replace("%", "%%"))
    config.set_main_option("path_separator", "newline")
    return config


def known_revisions(*, custom: bool = False) -> list[str]:
    """The newest first."""
    scripts = ScriptDirectory.from_config(config_for(None, custom=custom))
    if len(heads := scripts.get_heads()) > 1:
        raise SetupError(
            f"The migrations {' and '.join(sorted(heads))} in {scripts.versions} both come last. "
            "Set the `down_revision` of one to the other."
        )
    return [script.revision for script in scripts.walk_revisions()]


def revision_of(connection: Connection) -> str | None:
    """None where there is no store yet. A store newer than the code is refused."""
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in known_revisions():
        raise SetupError("This store was made by a newer Waypost: upgrade Waypost to open it.")
    return revision


def custom_revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection, opts={"version_table": CUSTOM_VERSION_TABLE}).get_current_revision()


def table_names(connection: Connection) -> set[str]:
    return set(inspect(connection).get_table_names())


def migrate(connection: Connection, revision: str = "head") -> None:
    command.upgrade(config_for(connection), revision)


def migrate_custom(connection: Connection, revision: str = "head") -> None:
    """Refuses what would stand in the way of Waypost's own later migrations, or of its deleting a row."""
    if not known_revisions(custom=True):
        return
    before = table_names(connection)
    command.upgrade(config_for(connection, custom=True), revision)
    inspector = inspect(connection)
    for table in inspector.get_table_names():
        if table.startswith(CUSTOM_PREFIX):
            for key in inspector.get_foreign_keys(table):
                if not key["referred_table"].startswith(CUSTOM_PREFIX):
                    raise SetupError(
                        f"Nothing was changed: {table} has a foreign key to Waypost's table {key['referred_table']}. "
                        "Keep that id in a plain column."
                    )
            for name in (index["name"] or "" for index in inspector.get_indexes(table)):
                if CUSTOM_PREFIX not in name:
                    raise SetupError(f"Nothing was changed: name the index {name} as {CUSTOM_PREFIX}{name}.")
        elif table not in before:
            raise SetupError(f"Nothing was changed: name the table {table} as {CUSTOM_PREFIX}{table}.")


def _lacks_custom_migrations(connection: Connection) -> bool:
    """A Waypost that has no custom migrations at all leaves the custom tables as they are."""
    known, revision = known_revisions(custom=True), custom_revision_of(connection)
    if known and revision and revision not in known:
        raise SetupError(f"This store has had the custom migration {revision}, which is not in alembic/custom/.")
    return bool(known) and revision != known[0]


def upgrade(upkeep: Upkeep) -> None:
    with upkeep.snapshot() as connection:
        revision, lacks_custom = revision_of(connection), _lacks_custom_migrations(connection)
    if revision != known_revisions()[0] or lacks_custom:
        if revision:
            upkeep.copy_before_migration(revision)
        # Of servers that start at once, the later ones wait here, and then find nothing left to do.
        with upkeep.overhaul() as connection:
            migrate(connection)
            migrate_custom(connection)
    # Also when the schema is up to date, since the last start may have been killed just here.
    upkeep.compact()
