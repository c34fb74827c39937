"""The upgrade from 0.1.0 rewrites the largest tables, and then the whole file. It may be killed at any point."""

import shutil
import signal
import tarfile
from contextlib import closing
from types import SimpleNamespace

import apsw
import pytest

from tests.released.test_released_stores import assert_whole
from tests.released.test_search_upgrade import CRASHING, SAMPLE
from tests.support import forking
from tests.support.data import Place
from tests.support.process import environment
from waypost.maintenance.restore import restore
from waypost.settings import Settings, SetupError
from waypost.store import backup_file, migrations
from waypost.store.encryption import keys
from waypost.store.opening import open_database
from waypost.store.sql import dumps


@pytest.fixture
def old(tmp_path):
    with tarfile.open(SAMPLE / "data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Place(tmp_path / "data")


def kill(place, step):
    command = [*CRASHING, "serve", "--data", place.folder, "--listen", "127.0.0.1:0"]
    killed = forking.run(command, env=environment(CRASH_AT=step, **place.settings), text=True, timeout=120)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    return killed.stdout + killed.stderr


def upgrade(place):
    upkeep = open_database(Settings(data=place.folder), exclusive=True)
    with closing(upkeep.engine):
        migrations.upgrade(upkeep)


@pytest.mark.slow
def test_a_sqlite_store_that_is_killed_at_each_step_ends_up_whole_and_compact(old):
    assert "submissions rewritten" in kill(old, "halfway through the migrations")
    assert old.sql("SELECT version_num FROM alembic_version") == [("0001",)]
    assert "messages rewritten" in kill(old, "before compacting")
    assert old.sql("PRAGMA auto_vacuum") == [(0,)]

    assert_whole(SAMPLE, old.folder)
    assert old.sql("PRAGMA auto_vacuum") == [(2,)]
    assert [copy.name for copy in old.folder.glob("before-*")] == ["before-upgrade-0001.db"]


@pytest.mark.slow
@pytest.mark.postgres
def test_a_postgres_store_that_is_killed_halfway_ends_up_whole(old, postgres):
    (old.folder / "waypost.db").unlink()
    place = Place(old.folder, database_url=postgres.new_database())
    upkeep = open_database(Settings(data=old.folder, **place.settings), exclusive=True)
    with closing(upkeep.engine), upkeep.overhaul() as connection, (SAMPLE / "backup.tar.gz").open("rb") as backup:
        migrations.migrate(connection, "0001")
        with dumps.loading(connection) as tables:
            for name, chunks in backup_file.members(backup):
                if name.startswith("tables/"):
                    dumps.load(connection, tables[name.split("/")[1]], b"".join(chunks))

    kill(place, "halfway through the migrations")
    assert place.sql("SELECT version_num FROM alembic_version") == [("0001",)]
    assert_whole(SAMPLE, place.folder, **place.settings)


def test_an_upgrade_packs_old_rows_and_keeps_nothing_of_deleted_ones(old):
    short, long = "Some  words.\n" * 80, "许多 words " * 400
    for text, which in ((short, "min"), (long, "max")):
        old.sql(f"UPDATE messages SET body = '{text}' WHERE position = (SELECT {which}(position) FROM messages)")
    with closing(old.connect()) as database:
        database.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE gone AS SELECT 'left-behind', zeroblob(9999); DROP TABLE gone"
        )
    assert old.files_with("left-behind") == ["waypost.db"]

    upgrade(old)
    assert old.files_with("left-behind") == []
    assert old.sql("PRAGMA freelist_count") == [(0,)]
    assert old.sql("SELECT body_start FROM messages WHERE typeof(body) = 'blob'") == [(None,), (long[:320],)]
    [(shortest,)] = old.sql("SELECT min(length(outcome)) FROM submissions WHERE operation = 'message.send'")
    assert shortest < 100


def test_an_upgrade_without_the_room_for_it_says_so_and_changes_nothing(old, monkeypatch):
    size = (old.folder / "waypost.db").stat().st_size
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=size * 3 // 2))
    with pytest.raises(SetupError, match=r"Nothing was changed: the upgrade needs .* MB free"):
        upgrade(old)
    assert old.sql("SELECT version_num FROM alembic_version") == [("0001",)]
    assert list(old.folder.glob("before-*")) == []


def test_a_new_store_can_give_room_back(server):
    assert Place.of(server).sql("PRAGMA auto_vacuum") == [(2,)]


@pytest.mark.slow
def test_restoring_a_released_backup_with_a_key_does_not_hold_the_mail_in_memory(old, tmp_path):
    """With a key, SQLite's temporary data stays in memory."""
    copies, body = 400, "0" * 200_000
    with closing(apsw.Connection(str(old.folder / "waypost.db"))) as database, database:
        database.execute("CREATE TEMP TABLE one AS SELECT * FROM messages LIMIT 1")
        database.executemany(
            "UPDATE one SET position = ?, message_id = ?, body = ?; INSERT INTO messages SELECT * FROM one",
            [(10_000 + number, f"msg_{number:024x}", body) for number in range(copies)],
        )
    old.succeeds("backup", backup := tmp_path / "backup")
    settings = Settings(data=tmp_path / "restored", key_file=keys.add_key(tmp_path / "key").path)
    apsw.memory_high_water(reset=True)
    before = apsw.memory_used()
    restore(settings, backup, keep_tokens=True)
    assert 0 < apsw.memory_high_water() - before < copies * len(body) / 2
