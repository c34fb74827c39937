"""Bringing a store's schema up to this version's.

Custom tables have a history of their own, with its own folder and version table, so that it never meets Waypost's.
"""

import logging
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect

from waypost.settings import SetupError
from waypost.store.tables import metadata
from waypost.store.tables.base import CUSTOM_PREFIX
from waypost.store.upkeep import Upkeep

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parent.parent
_SHIPPED = _PACKAGE / "_migrations"
SCRIPTS = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parent / "alembic"
VERSION_TABLE = "alembic_version"
CUSTOM_VERSION_TABLE = f"{CUSTOM_PREFIX}alembic_version"
# The schema of 0.1.0, which had one history: a team's own migrations followed this one in it.
FIRST_REVISION = "0001"
_HOW_TO_MOVE = 'as docs/extending.md says under "Tables added to 0.1.0"'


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
    try:
        heads = scripts.get_heads()
    except KeyError as missing:
        raise SetupError(
            f"A migration in {scripts.versions} follows {missing}, which is not in that folder. "
            "Correct its `down_revision`: the first one's is None."
        ) from None
    if len(heads) > 1:
        advice = (
            "Set the `down_revision` of one to the other."
            if custom
            else f"That folder is Waypost's: move your own to alembic/custom/, {_HOW_TO_MOVE}."
        )
        raise SetupError(f"The migrations {' and '.join(sorted(heads))} in {scripts.versions} both come last. {advice}")
    return [script.revision for script in scripts.walk_revisions()]


def revision_of(connection: Connection) -> str | None:
    """None where there is no store yet. A store newer than the code is refused."""
    if own := _own_revision_from_first_release(connection):
        raise SetupError(
            f"This store has had your own migration {own}, under Waypost 0.1.0. "
            f"Move your migrations to alembic/custom/, {_HOW_TO_MOVE}, and start the server."
        )
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in known_revisions():
        raise SetupError("This store was made by a newer Waypost: upgrade Waypost to open it.")
    return revision


def _own_revision_from_first_release(connection: Connection) -> str | None:
    """Waypost may since have used the same name, such as 0002, so only the columns can tell them apart."""
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision in (None, FIRST_REVISION):
        return None
    is_first_schema = "preview" in _columns(connection, "messages") and "replaced_by_id" not in _columns(
        connection, "blobs"
    )
    return revision if is_first_schema else None


def _columns(connection: Connection, table: str) -> set[str]:
    inspector = inspect(connection)
    return {column["name"] for column in inspector.get_columns(table)} if inspector.has_table(table) else set()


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
    # A restore stops at the backup's revision first, and a later migration may yet give a table its proper name.
    if revision != "head":
        return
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
        raise SetupError(
            f"This store has had the custom migration {revision}, which is not in alembic/custom/. "
            "Put its file back. To undo it, write another migration."
        )
    return bool(known) and revision != known[0]


def _moved_revision(connection: Connection) -> str | None:
    """The last migration that a team gave its store under 0.1.0, if that is now among the custom ones."""
    own = _own_revision_from_first_release(connection)
    return own if own and own in known_revisions(custom=True) else None


def _part_the_histories(connection: Connection, moved: str) -> None:
    command.stamp(config_for(connection), FIRST_REVISION, purge=True)
    command.stamp(config_for(connection, custom=True), moved)
    # The team's migrations go first, since they rename tables whose names Waypost may be about to take.
    migrate_custom(connection)


def _warn_of_missing_migrations(connection: Connection) -> None:
    """The page that needs the column would fail with a database error, whose text is kept out of the log."""
    for name, table in metadata.tables.items():
        if name.startswith(CUSTOM_PREFIX) and (missing := set(table.columns.keys()) - _columns(connection, name)):
            log.warning(
                'No migration has given %s its %s. Run `python -m waypost.custom "What changed"`, and start again.',
                name,
                ", ".join(sorted(missing)),
            )


def upgrade(upkeep: Upkeep) -> None:
    with upkeep.snapshot() as connection:
        revision = FIRST_REVISION if _moved_revision(connection) else revision_of(connection)
        lacks_custom = _lacks_custom_migrations(connection)
    if revision != known_revisions()[0] or lacks_custom:
        if revision:
            upkeep.copy_before_migration(revision)
        # Of servers that start at once, the later ones wait here, and then find nothing left to do.
        with upkeep.overhaul() as connection:
            if moved := _moved_revision(connection):
                _part_the_histories(connection, moved)
            migrate(connection)
            migrate_custom(connection)
    # Also when the schema is up to date, since the last start may have been killed just here.
    upkeep.compact()
    with upkeep.snapshot() as connection:
        _warn_of_missing_migrations(connection)
