"""Servers of one database must keep their files in one place."""

import asyncio
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.process import WAYPOST, ServerProcess, environment, wait_until
from tests.support.storage_servers import free_ports
from waypost.core.identity import spaces
from waypost.maintenance.backup import back_up
from waypost.maintenance.restore import restore
from waypost.settings import Settings, SetupError
from waypost.store.store import Store
from waypost.store.tables.blobs import Blob
from waypost.store.tables.identity import Space


@pytest.fixture
def at(postgres, object_store, tmp_path, monkeypatch):
    """Gives the settings of a server on one database."""
    for name, value in object_store.variables.items():
        monkeypatch.setenv(name, value)
    url = postgres.new_database()
    return lambda folder, **more: Settings(data=tmp_path / folder, **{"database_url": url} | more)


class Running:
    def __init__(self, settings):
        self.store = Store(settings)

    def add_file(self, blob_id):
        self.store.blobs.save(blob_id, b"x")
        row = {"actor_id": "a", "size_bytes": 1, "sha256": "", "content_type": "", "created_at": ""}
        row["stored_id"] = blob_id
        with self.store.upkeep.overhaul() as connection:
            tx = self.store.upkeep.transaction(connection, self.store.settings)
            spaces.prepare_store(tx)
            [space] = tx.find(Space)
            tx.insert(Blob, blob_id=blob_id, space_id=space.space_id, state="sealed", filename=None, **row)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        asyncio.run(self.store.close())


def start_and_stop(settings, *blob_ids):
    with Running(settings) as running:
        for blob_id in blob_ids:
            running.add_file(blob_id)


def refusal(settings):
    with pytest.raises(SetupError) as raised:
        start_and_stop(settings)
    return str(raised.value)


def test_a_second_server_with_its_own_folder_refuses_to_start_also_after_an_outage(postgres, tmp_path):
    url = postgres.new_database()
    place = Place(tmp_path / "first", database_url=url)
    with ServerProcess(place.folder, database_url=url) as first:
        listeners = "FROM pg_stat_activity WHERE datname = current_database() AND query = 'SELECT space_id FROM spaces'"
        [(cut_off, _)] = wait_until(lambda: place.sql(f"SELECT pid, pg_terminate_backend(pid) {listeners}"))
        wait_until(lambda: place.sql(f"SELECT pid {listeners} AND pid <> {cut_off}"))
        command = [WAYPOST, "serve", "--data", tmp_path / "second", "--listen", "127.0.0.1:0"]
        second = subprocess.run(command, env=environment(database_url=url), capture_output=True, text=True, timeout=60)
        assert second.returncode == 1
        assert str(first.folder.blobs) in second.stderr
        assert "same WAYPOST_BLOB_URL" in second.stderr
        assert "Traceback" not in second.stderr
        assert Owner(first).add("alice").upload(b"Still served").blob_id


def test_of_servers_that_start_at_once_on_a_new_database_one_runs(at):
    start_and_stop(at("schema"))
    Place("", database_url=at("").database_url).sql("DELETE FROM facts")
    with ThreadPoolExecutor(3) as threads, ExitStack() as servers:
        starts = [threads.submit(Running, at(folder)) for folder in "abc"]
        assert sorted(isinstance(start.exception(), SetupError) for start in starts) == [False, True, True]
        servers.enter_context(next(start for start in starts if not start.exception()).result())


def test_beside_a_running_server_only_the_very_same_place_will_do(at, object_store):
    url = object_store.new_url()
    with Running(at("first", blob_url=url)):
        start_and_stop(at("second", blob_url=f"{url}/"))
        assert "another server is running" in refusal(at("second", blob_url=f"{url}-other"))
        assert url in refusal(at("second"))


def test_a_copy_of_the_folder_is_refused_while_the_original_runs_and_a_link_to_it_is_not(at, tmp_path):
    with Running(at("first")):
        shutil.copytree(tmp_path / "first", tmp_path / "copy")
        assert "another server is running" in refusal(at("copy"))
        (tmp_path / "link").symlink_to(tmp_path / "first")
        start_and_stop(at("link"))


def test_an_empty_folder_at_the_same_path_is_another_place(at, tmp_path):
    """As in two containers, each with its own volume at /data."""
    with Running(at("data")) as first:
        first.add_file("blb_01")
        (tmp_path / "data").rename(tmp_path / "volume")
        assert "another place of that name, and another server is running" in refusal(at("data"))
    assert "lacks 1 of them" in refusal(at("data"))


def test_files_may_be_moved_while_no_server_runs_but_only_all_of_them(at, tmp_path):
    start_and_stop(at("old"), "blb_01", "blb_02")
    shutil.copytree(tmp_path / "old", tmp_path / "new", ignore=shutil.ignore_patterns("blb_02"))
    assert "lacks 1 of them" in refusal(at("new"))
    shutil.copytree(tmp_path / "old", tmp_path / "new", dirs_exist_ok=True)
    start_and_stop(at("new"), "blb_03")
    assert str(tmp_path / "new") in refusal(at("old"))


def test_a_sqlite_store_moves_with_its_folder_but_not_by_a_changed_setting(at, object_store, tmp_path):
    start_and_stop(at("old", database_url=None), "blb_01")
    (tmp_path / "old").rename(tmp_path / "new")
    start_and_stop(at("new", database_url=None))
    assert "lacks 1 of them" in refusal(at("new", database_url=None, blob_url=object_store.new_url()))


def test_a_store_with_no_recorded_place_goes_to_the_server_that_has_its_files(at):
    """As release 0.1.0 left it."""
    start_and_stop(at("full"), "blb_01")
    Place("", database_url=at("").database_url).sql("DELETE FROM facts")
    assert "None of this database's files" in refusal(at("empty"))
    with Running(at("full")):
        assert "another server is running" in refusal(at("empty"))


def test_a_restore_records_its_own_place_and_is_the_way_on_when_files_are_lost(at, postgres, tmp_path):
    start_and_stop(at("old"), "blb_01")
    shutil.rmtree(tmp_path / "old" / "blobs")
    assert "`waypost restore`" in refusal(at("old"))
    assert back_up(at("old"), tmp_path / "backup").damaged_blob_ids == ["blb_01"]
    url = postgres.new_database()
    restore(at("new", database_url=url), tmp_path / "backup", keep_tokens=True)
    assert str(tmp_path / "new") in refusal(at("other", database_url=url))
    start_and_stop(at("new", database_url=url))


def test_an_outage_of_the_object_store_stops_only_a_server_that_is_set_to_another_place(at, object_store, monkeypatch):
    url = object_store.new_url()
    start_and_stop(at("data", blob_url=url), "blb_01")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:{}".format(*free_ports(1)))
    start_and_stop(at("data", blob_url=url))
    assert "Can't tell whether the files were moved" in refusal(at("data", blob_url=f"{url}-other"))
