"""The search index is built from what 0.1.0 stored, which had no index of files or notes."""

import json
import signal
import sys
import tarfile
from pathlib import Path

import pytest

from tests.released.make_sample import SECRET
from tests.support import forking
from tests.support.data import Place
from tests.support.process import ServerProcess, environment
from tests.support.wire import over_http

SAMPLE = Path(__file__).with_name("0.1.0")
CRASHING = [sys.executable, Path(__file__).parent.parent / "durability" / "crashing.py"]


def assert_searchable(place):
    answers = json.loads((SAMPLE / "answers.json").read_text("utf-8"))
    [space_id] = [fields["space_id"] for _, _, fields, _ in answers if fields.get("kind") == "blobs"]
    with ServerProcess(place.folder, admin_secret=SECRET, **place.settings) as server:

        def found(operation, **fields):
            return over_http(server.url, SECRET, operation, {"space_id": space_id, **fields}).items

        assert [row.found_in.filename for row in found("inspect", kind="messages", query="第一行")] == [
            "报告 (最终).txt"
        ]
        assert [hit.path for hit in found("collection.search", query="two")] == ["notes/a.md"]
        assert found("collection.search", query="one") == found("inspect", kind="messages", query="slip") == []
        assert [row.filename for row in found("inspect", kind="blobs", query="result")] == ["result.bin"]
    place.succeeds("check")
    return server.log


@pytest.mark.parametrize("step", ["the index's first files", "the index's first batch"])
def test_an_upgrade_that_is_killed_goes_on_where_it_was(tmp_path, step):
    with tarfile.open(SAMPLE / "data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    place = Place(tmp_path / "data")
    command = [*CRASHING, "serve", "--data", place.folder, "--listen", "127.0.0.1:0"]
    killed = forking.run(command, env=environment(CRASH_AT=step), text=True)
    assert killed.returncode == -signal.SIGKILL
    assert "Building the search index: reading file" in killed.stdout + killed.stderr
    assert "not built yet" in place.succeeds("check")

    log = assert_searchable(place)
    assert "reading file" not in log
    assert "The search index is built." in log


@pytest.mark.both_engines
def test_a_restored_backup_is_searchable(new_store, tmp_path):
    place = Place(tmp_path / "data", **new_store())
    place.succeeds("restore", SAMPLE / "backup.tar.gz")
    assert "Building" not in assert_searchable(place)
