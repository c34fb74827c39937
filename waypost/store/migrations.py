"""Bringing a store's schema up to this version's."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from waypost.settings import SetupError
from waypost.store.upkeep import Upkeep

_PACKAGE = Path(__file__).parent.parent
_SHIPPED = _PACKAGE / "_migrations"
SCRIPTS = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parent / "alembic"


def config_for(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    return config


def known_revisions() -> list[str]:
    """The newest first."""
    return [script.revision for script in ScriptDirectory(SCRIPTS).walk_revisions()]


def revision_of(connection: Connection) -> str | None:
    """None where there is no store yet. A store newer than the code is refused."""
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in known_revisions():
        raise SetupError("This store was made by a newer Waypost: upgrade Waypost to open it.")
    return revision


def migrate(connection: Connection, revision: str = "head") -> None:
    command.upgrade(config_for(connection), revision)


def upgrade(upkeep: Upkeep) -> None:
    with upkeep.snapshot() as connection:
        revision = revision_of(connection)
    if revision == known_revisions()[0]:
        return
    if revision:
        upkeep.copy_before_migration(revision)
    # Of servers that start at once, the later ones wait here, and then find nothing left to do.
    with upkeep.overhaul() as connection:
        migrate(connection)
