"""`waypost encrypt`, and what each command says to a key that doesn't go with the store."""

import itertools
import os
import shlex
import shutil
import signal
import stat
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.released.test_released_stores import assert_whole
from tests.released.test_search_upgrade import SAMPLE
from tests.support import forking
from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.process import ServerProcess, environment
from waypost.maintenance.encrypt import encrypt
from waypost.settings import Settings, SetupError
from waypost.store import migrations
from waypost.store.encryption import keys
from waypost.store.opening import open_database

DYING = Path(__file__).with_name("dying.py")
CONTENTS = [b"readable small", b"readable large" + os.urandom(600_000), b"readable other" + os.urandom(100_000)]


def filled(server):
    alice = Owner(server).add("alice")
    blob_ids = [alice.upload(content).blob_id for content in CONTENTS]
    alice.send(text="readable words", attachment_ids=blob_ids)
    return alice, blob_ids


def with_key(place, key_file):
    return Place(place.folder, **place.settings | {"key_file": key_file})


def state_of(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def one_sentence(place, *words):
    said = place.refuses(*words).strip()
    assert "\n" not in said and ". " not in said, said
    return said


@pytest.mark.slow
@pytest.mark.both_engines
def test_a_missing_or_wrong_key_gets_one_sentence_and_changes_nothing(start_server, key, key_file, tmp_path):
    server = start_server(key_file=key_file)
    alice, blob_ids = filled(server)
    place = Place.of(server)
    place.succeeds("backup", backup := tmp_path / "backup")
    # With its log still full, which a connection with another key must not touch.
    server.kill()
    keys.add_key(tmp_path / "other")
    (tmp_path / "garbage").write_bytes(os.urandom(32))
    before = state_of(place.folder), state_of(tmp_path)
    cases = {
        "": "is encrypted: set WAYPOST_KEY_FILE",
        tmp_path / "other": "other is not this",
        tmp_path / "garbage": "is not a key file",
        tmp_path / "absent": "put the key there, or, if nothing is encrypted yet",
        tmp_path: "Can't read the key file",
    }
    # The last three are refused before any database is opened.
    for given, sentence in list(cases.items())[: 2 if "database_url" in place.settings else None]:
        wrong = with_key(place, given)
        for words in (["serve", "--listen", "127.0.0.1:0"], ["check"], ["backup", backup]):
            assert sentence in one_sentence(wrong, *words)
        assert sentence in one_sentence(Place(tmp_path / "restored", key_file=given), "restore", backup)
        one_sentence(wrong, "encrypt", "--new-key")
    assert (state_of(place.folder), state_of(tmp_path)) == before
    assert not (tmp_path / "restored").exists()
    server.start()
    assert [alice.download(blob_id) for blob_id in blob_ids] == CONTENTS


@pytest.mark.slow
@pytest.mark.both_engines
def test_a_store_is_encrypted_and_its_key_is_changed(start_server, key_file, tmp_path):
    server = start_server()
    alice, blob_ids = filled(server)
    place = with_key(Place.of(server), key_file)
    assert "stop" in one_sentence(place, "encrypt")
    assert not key_file.exists()
    server.stop()

    keys.add_key(tmp_path / "unused")
    for words in (["serve", "--listen", "127.0.0.1:0"], ["check"], ["backup", tmp_path / "never"]):
        assert "this store is not encrypted" in one_sentence(with_key(place, tmp_path / "unused"), *words)
    if "blob_url" in place.settings:
        assert "files are not in" in one_sentence(Place(place.folder, **place.settings | {"blob_url": ""}), "encrypt")

    assert "Made a key" in place.succeeds("encrypt")
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert "already encrypted" in place.succeeds("encrypt")
    assert "It is encrypted" in place.succeeds("backup", tmp_path / "older")
    leaked = Path(shutil.copy(key_file, tmp_path / "leaked"))

    place.succeeds("backup", tmp_path / "deleted")
    (tmp_path / "deleted").unlink()
    said = place.succeeds("encrypt", "--new-key")
    assert ("Changed the key" in said, said.count("From before now"), f"{tmp_path}/older" in said) == (True, 1, True)
    place.succeeds("backup", tmp_path / "newer")
    assert "is not this store's" in one_sentence(with_key(place, leaked), "check")
    assert "is not this backup's" in one_sentence(Place(tmp_path / "a", key_file=leaked), "restore", tmp_path / "newer")
    for name, opener in (("with the old", leaked), ("with the new", key_file)):
        said = Place(tmp_path / name, key_file=opener).succeeds("restore", tmp_path / "older")
        assert f"Start it with: WAYPOST_KEY_FILE={shlex.quote(str(opener))} waypost serve" in said
        assert "erase it again" in said and "holds no settings" in said
        Place(tmp_path / name, key_file=opener).succeeds("check")
    server.start(key_file=key_file)
    assert [alice.download(blob_id) for blob_id in blob_ids] == CONTENTS
    assert len(alice.mail(box="all", query="readable words").items) == 1


@pytest.mark.slow
@pytest.mark.both_engines
def test_encrypting_goes_on_after_a_kill_at_any_step(start_server, key_file):
    server = start_server()
    alice, blob_ids = filled(server)
    server.kill()
    place = with_key(Place.of(server), key_file)
    for flags, key_count, advice in (([], 1, "Keep a copy of"), (["--new-key"], 2, "Replace your copy of")):
        # Each run is killed one step later than the last, on what that one left.
        for step in itertools.count(1):
            command = [sys.executable, DYING, "encrypt", *flags, "--data", place.folder]
            done = forking.run(command, env=environment(**place.settings, DIE_AT=step), text=True)
            if done.returncode != -signal.SIGKILL:
                break
            if step > 2:
                assert "waypost encrypt" in one_sentence(place, "check")
        assert (done.returncode, step > 3) == (0, True), done.stderr
        assert f"{advice} {key_file}" in done.stdout
        assert key_file.read_text().count('"keyId"') == key_count
        place.succeeds("check")
        assert place.files_with("readable") == []
    server.start(key_file=key_file)
    assert [alice.download(blob_id) for blob_id in blob_ids] == CONTENTS


@pytest.mark.slow
def test_no_step_of_encrypting_is_a_point_of_no_return(start_server, tmp_path):
    """Each kill meets the store as it first was, so that every step is met."""
    server = start_server()
    filled(server)
    server.kill()
    for step in itertools.count(1):
        place = Place(shutil.copytree(server.folder.path, tmp_path / f"data{step}"), key_file=tmp_path / f"key{step}")
        command = [sys.executable, DYING, "encrypt", "--data", place.folder]
        if forking.run(command, env=environment(**place.settings, DIE_AT=step)).returncode != -signal.SIGKILL:
            break
        place.succeeds("encrypt")
        assert "1 message and 3 files" in place.succeeds("check")
        assert place.files_with("readable") == []
    assert step > 8


@pytest.mark.slow
@pytest.mark.parametrize("upgraded_first", [False, True])
def test_a_released_store_is_encrypted_with_every_answer(upgraded_first, key_file, tmp_path):
    with tarfile.open(SAMPLE / "data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    place = Place(tmp_path / "data", key_file=key_file)
    if upgraded_first:
        ServerProcess(place.folder).stop()
    assert place.files_with("CREATE TABLE")
    place.succeeds("encrypt")
    assert ("not built yet" in place.succeeds("check")) != upgraded_first
    # As `assert_whole` passes no settings.
    (place.folder / ".env").write_text(f"WAYPOST_KEY_FILE='{key_file}'\n")
    assert_whole(SAMPLE, place.folder)
    assert list(place.folder.glob("before-upgrade-*.db"))
    assert place.files_with("CREATE TABLE") == []


@pytest.mark.parametrize("since", ["an empty file comes first", "an upgrade that no start followed"])
def test_a_store_that_has_no_record_of_its_files_place_is_not_encrypted_without_them(since, key_file, tmp_path):
    """Files that were left out would stay plain, and the store could no longer read them."""
    with tarfile.open(SAMPLE / "data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "data"
    if since == "an empty file comes first":
        Place(folder).sql("UPDATE blobs SET size_bytes = 0")
    else:
        upkeep = open_database(Settings(data=folder), exclusive=True)
        with closing(upkeep.engine):
            migrations.upgrade(upkeep)
    (folder / "blobs").rename(tmp_path / "elsewhere")
    with pytest.raises(SetupError, match="files are not in"):
        encrypt(Settings(data=folder, key_file=key_file))
    assert not key_file.exists()


@pytest.mark.slow
def test_a_released_store_is_upgraded_before_it_has_a_key(key_file, tmp_path):
    """Afterwards the rewrite would need the database's size in memory."""
    with tarfile.open(SAMPLE / "data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    place, logged = Place(tmp_path / "data", key_file=key_file), ""
    for step in itertools.count(1):
        command = [sys.executable, DYING, "encrypt", "--data", place.folder]
        killed = forking.run(command, env=environment(**place.settings, DIE_AT=step), text=True)
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        logged += killed.stderr
        if key_file.exists():
            break
    assert "giving back the room" in logged and place.files_with("CREATE TABLE")
    place.succeeds("encrypt")
    (place.folder / ".env").write_text(f"WAYPOST_KEY_FILE='{key_file}'\n")
    assert_whole(SAMPLE, place.folder)
    assert place.files_with("CREATE TABLE") == []


@pytest.mark.slow
def test_a_damaged_file_is_named_and_the_rest_is_kept(start_server, key, key_file, tmp_path):
    server = start_server(key_file=key_file)
    _, blob_ids = filled(server)
    server.stop()
    place = Place.of(server)
    largest = max(place.folder.glob("blobs/*/blb_*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-20] + bytes(20))
    assert f"{blob_ids[1]} does not have its SHA-256" in place.refuses("check")
    assert "1 file missing or damaged" in place.refuses("backup", tmp_path / "backup")
    assert "1 damaged file" in place.refuses("encrypt", "--new-key")
    assert "Found 1 fault" in place.refuses("check")

    whole = (tmp_path / "backup").read_bytes()
    restored = Place(tmp_path / "restored", key_file=key_file)
    for broken in (whole[:-1], whole[:30], whole[:44], whole[:500] + bytes(8) + whole[508:], whole + b"\0"):
        (tmp_path / "broken").write_bytes(broken)
        assert "not a whole Waypost backup" in restored.refuses("restore", tmp_path / "broken")
    restored.succeeds("restore", tmp_path / "backup")


def test_with_no_store_yet_only_the_key_is_made(key_file, tmp_path):
    assert "Set WAYPOST_KEY_FILE" in one_sentence(Place(tmp_path / "data"), "encrypt")
    assert "There is no store" in Place(tmp_path / "data", key_file=key_file).succeeds("encrypt")
    assert key_file.exists() and not (tmp_path / "data").exists()
    assert "inside the data folder" in Place(tmp_path, key_file=tmp_path / "key").waypost("encrypt").stderr
