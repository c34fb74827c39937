"""Bringing a store's schema up to this version's."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from waypost.settings import SetupError
from waypost.store.engine import Engine

_PACKAGE = Path(__file__).parent.parent
_SHIPPED = _PACKAGE / "_migrations"
SCRIPTS = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parent / "alembic"


def config_for(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    return config


def upgrade(engine: Engine) -> None:
    with engine.for_migrations().begin() as connection:
        config = config_for(connection)
        scripts = ScriptDirectory.from_config(config)
        current = MigrationContext.configure(connection).get_current_revision()
        if current == scripts.get_current_head():
            return
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise SetupError("This store was made by a newer Waypost: upgrade Waypost to open it.")
        command.upgrade(config, "head")
