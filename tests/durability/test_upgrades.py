"""Migrations, tried with a made-up next version that changes a table which others refer to."""

import shutil
import sqlite3
import stat
from contextlib import closing

import pytest
from alembic import command

from tests.support.data import Place
from waypost.core.identity import spaces
from waypost.core.memory import items
from waypost.maintenance.backup import back_up
from waypost.maintenance.check import check
from waypost.maintenance.restore import restore
from waypost.settings import Settings, SetupError
from waypost.store import migrations
from waypost.store.opening import open_database

NEXT_VERSION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", "{head}"


def upgrade():
    with op.batch_alter_table("spaces") as spaces:
        spaces.add_column(sa.Column("motto", sa.Text()))
        spaces.alter_column("source_uri", nullable=True)
    op.execute("UPDATE spaces SET motto = display_name || '!'")
    {last_step}
"""


@pytest.fixture
def new_settings(new_store, tmp_path_factory):
    return lambda: Settings(data=tmp_path_factory.mktemp("data"), database_url=new_store().get("database_url"))


@pytest.fixture
def settings(new_settings):
    """Of a store of this version, with its first Space."""
    settings = new_settings()
    upgrade(settings)
    upkeep = open_database(settings, exclusive=True)
    with closing(upkeep.engine), upkeep.overhaul() as connection:
        spaces.prepare_store(upkeep.transaction(connection, settings))
    return settings


@pytest.fixture
def install_next_version(monkeypatch, tmp_path):
    def install(last_step=""):
        scripts = shutil.copytree(migrations.SCRIPTS, tmp_path / "scripts")
        script = NEXT_VERSION.format(head=migrations.known_revisions()[0], last_step=last_step)
        (scripts / "versions" / "next.py").write_text(script)
        monkeypatch.setattr(migrations, "SCRIPTS", scripts)

    return install


def upgrade(settings):
    upkeep = open_database(settings, exclusive=True)
    with closing(upkeep.engine):
        migrations.upgrade(upkeep)


def sql(settings, statement):
    return Place(settings.data, database_url=settings.database_url).sql(statement)


@pytest.mark.both_engines
def test_the_migrations_give_the_declared_tables(settings):
    upkeep = open_database(settings, exclusive=True)
    with closing(upkeep.engine), upkeep.snapshot() as connection:
        command.check(migrations.config_for(connection))


def test_a_sqlite_store_is_copied_before_it_is_migrated(settings, install_next_version):
    head = migrations.known_revisions()[0]
    upgrade(settings)
    assert list(settings.data.glob("before-*")) == []
    install_next_version()
    upgrade(settings)

    assert sql(settings, "SELECT motto FROM spaces") == [("Home!",)]
    [copy] = settings.data.glob("before-*")
    assert (copy.name, stat.S_IMODE(copy.stat().st_mode)) == (f"before-upgrade-{head}.db", 0o600)
    with closing(sqlite3.connect(copy)) as old:
        assert old.execute("SELECT version_num, display_name FROM alembic_version, spaces").fetchall() == [
            (head, "Home")
        ]


@pytest.mark.both_engines
def test_a_migration_that_fails_changes_nothing(settings, install_next_version):
    before = sql(settings, "SELECT * FROM spaces, alembic_version")
    install_next_version("raise ZeroDivisionError")
    with pytest.raises(ZeroDivisionError):
        upgrade(settings)
    assert sql(settings, "SELECT * FROM spaces, alembic_version") == before


@pytest.mark.both_engines
def test_a_store_or_a_backup_newer_than_the_code_is_refused(settings, install_next_version, monkeypatch, tmp_path):
    install_next_version()
    upgrade(settings)
    back_up(settings, tmp_path / "newer")
    monkeypatch.undo()
    for use in (
        upgrade,
        check,
        lambda _: restore(Settings(data=tmp_path / "new"), tmp_path / "newer", keep_tokens=True),
    ):
        with pytest.raises(SetupError, match="newer Waypost"):
            use(settings)
    assert not (tmp_path / "new").exists()


@pytest.mark.both_engines
def test_a_backup_of_an_older_schema_restores_through_the_migrations(
    settings, new_settings, install_next_version, tmp_path
):
    install_next_version()
    assert back_up(settings, tmp_path / "older").manifest.schema_revision != "next"
    restore(target := new_settings(), tmp_path / "older", keep_tokens=False)
    assert sql(target, "SELECT version_num, motto FROM alembic_version, spaces") == [("next", "Home!")]
    assert check(target).faults == []


@pytest.mark.both_engines
def test_an_upgrade_lets_stored_notes_be_found_by_the_names_that_one_sees(new_settings, monkeypatch, tmp_path):
    settings, paths = new_settings(), ["Cafe\u0301", "9.30\u202fAM \u201cx\u2019", "Caf\u00e9", "笔记", "plain"]
    earlier = shutil.copytree(migrations.SCRIPTS, tmp_path / "scripts")
    [first] = earlier.glob("versions/*_look_alike_paths.py")
    for script in [script for script in earlier.glob("versions/*.py") if script >= first]:
        script.unlink()
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "SCRIPTS", earlier)
        upgrade(settings)
    columns = "collection_id, item_id, path, from_revision, deleted, blob_id, sha256, size_bytes, metadata_json"
    rows = ", ".join(f"('col', '{path}', '{path}', 1, true, '', '', 0, '{{}}')" for path in paths)
    sql(settings, f"INSERT INTO item_versions ({columns}) VALUES {rows}")
    upgrade(settings)
    stored = dict(sql(settings, "SELECT path, plain_path_digest FROM item_versions"))
    assert stored == {path: items.plain_path_digest(path) for path in paths}
    assert [bool(stored[path]) for path in paths] == [True, True, False, False, False]
