"""`python -m waypost.custom "What changed"` writes the migration that brings a store up to the tables declared here."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from alembic import command

from waypost.data_folder import DataFolder
from waypost.store import migrations
from waypost.store.sqlite.upkeep import SqliteUpkeep
from waypost.store.tables import metadata
from waypost.store.tables.base import CUSTOM_PREFIX

if len(sys.argv) != 2:
    sys.exit('Say what changed: python -m waypost.custom "Add project notes"')

# The tables are compared with a scratch store that has had the migrations so far.
with tempfile.TemporaryDirectory() as folder:
    upkeep = SqliteUpkeep(DataFolder(Path(folder)), exclusive=True)
    with closing(upkeep.engine), upkeep.overhaul() as connection:
        migrations.migrate(connection)
        for name in sorted(set(metadata.tables) - migrations.table_names(connection)):
            if not name.startswith(CUSTOM_PREFIX):
                sys.exit(f'Name the table "{CUSTOM_PREFIX}{name}", so that no later Waypost takes its name.')
        migrations.migrate_custom(connection)
        command.revision(migrations.config_for(connection, custom=True), sys.argv[1], autogenerate=True)
