"""The copies of secrets that Waypost 0.1.0 really left behind can all be removed."""

import json
import sqlite3
import tarfile
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.released.make_leftovers import ARCHIVE, key
from tests.support.data import Place
from tests.support.markers import traces_of
from tests.support.process import ServerProcess, wait_until
from tests.support.wire import bearer, http, over_http
from waypost.client.listener.store import Store


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def old(folder):
    ids = json.loads((folder / "ids.json").read_text())
    with ServerProcess(folder / "data") as server:
        yield SimpleNamespace(
            ids=ids,
            server=server,
            call=lambda operation, **fields: over_http(server.url, ids["token"], operation, fields),
            download=lambda blob_id: http.get(f"{server.url}/v0/blobs/{blob_id}/content", headers=bearer(ids["token"])),
            erase=lambda **target: over_http(
                server.url, server.secret, "erase", {"space_id": ids["space_id"], "reason": "A leak", **target}
            ),
        )


def test_erase_reaches_the_originals_and_the_manifests(old):
    targets = {name: {"message_id": old.ids[name]} for name in ("original", "name", "oldrule", "erasedcopy")}
    targets |= {name: {"blob_id": old.ids[f"{name}.md"]} for name in ("note", "erasednote")}
    for name, target in (targets | {"blocked": {"blob_id": old.ids["blocked"]}}).items():
        assert Place.of(old.server).files_with(key(name)), name
        old.erase(**target)
        assert Place.of(old.server).files_with(key(name)) == [], name

    assert old.ids["shared"] in old.erase(message_id=old.ids["resent"]).note
    assert [old.download(old.ids[name]).status_code for name in ("shared", "unrelated", "unsent")] == [200] * 3
    wait_until(lambda: not traces_of("correcthorsebattery", old.server))
    Place.of(old.server).succeeds("check")


def test_a_note_that_was_erased_then_names_a_short_file_now(old):
    [item] = old.call("memory.read", collection_id=old.ids["collection_id"], path="erasednote.md").items
    assert "erased" in old.download(item.blob_id).text


def test_a_redacted_name_leaves_the_copy_from_before_the_upgrade_which_stays(old):
    [copy] = old.server.folder.path.glob("before-upgrade-*")
    assert copy.name in Place.of(old.server).files_with(key("unsent"))
    old.call("message.send", subject="Keys", body={"text": "Here."}, attachment_ids=[old.ids["unsent"]])
    assert Place.of(old.server).files_with(key("unsent")) == []
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT count(*) FROM messages").fetchone() == (7,)


def test_a_listeners_file_loses_its_subjects_and_keeps_its_pending_mail(folder):
    assert key("subject").encode() in (folder / "listener.sqlite").read_bytes()
    with Store(folder) as store:
        assert len(store.pending()) == 7
    assert key("subject").encode() not in (folder / "listener.sqlite").read_bytes()
