"""Equal bytes are kept once in a Space, go with their last file, and tell no agent what another has."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.cast import Owner, large
from tests.support.data import Place
from tests.support.markers import PATTERN, marker, traces_of
from tests.support.wire import refused
from waypost.maintenance.backup import back_up
from waypost.maintenance.check import check
from waypost.maintenance.restore import restore
from waypost.settings import Settings
from waypost.store.opening import open_blobs

each_size = pytest.mark.parametrize("sized", [str, large], ids=["small", "large"])


@pytest.fixture
def transport():
    return "http"


@pytest.fixture(autouse=True)
def keys_of_the_object_store(server, monkeypatch):
    """The tests open the blob store too. With no keys, its client would look for a cloud's metadata service."""
    for name, value in Place.of(server).settings.items():
        if name.startswith("AWS_"):
            monkeypatch.setenv(name, value)


def settings_of(server):
    given = Place.of(server).settings
    assert not given.get("blob_url") or {"AWS_ENDPOINT_URL", "AWS_SECRET_ACCESS_KEY"} <= os.environ.keys()
    return Settings(data=server.folder.path, database_url=given.get("database_url"), blob_url=given.get("blob_url"))


def copies(owner):
    """How many contents its Space has in the database, in the blob store, and as searched text."""
    sql, in_space = Place.of(owner.server).sql, f"WHERE space_id = '{owner.space_id}'"
    ids = {blob_id for (blob_id,) in sql(f"SELECT blob_id FROM blobs {in_space}")}
    stored = ids.intersection(open_blobs(settings_of(owner.server)).ids())
    texts = ids.intersection(stored_id for (stored_id,) in sql("SELECT stored_id FROM search_texts"))
    return len(sql(f"SELECT sha256 FROM small_files {in_space}")), len(stored), len(texts)


def once(sized):
    return (0, 1, 1) if sized is large else (1, 0, 0)


def attach(sender, text, *, times=1):
    files = [{"filename": f"{number}.txt", "text": text} for number in range(times)]
    return sender.get(sender.send("bob", attachments=files)).attachment_ids


@each_size
def test_equal_bytes_are_kept_once_however_they_come_and_are_erased_together(server, owner, alice, bob, sized):
    text = sized(word := marker())
    uploaded = alice.upload(text.encode()).blob_id
    alice.send("bob", attachment_ids=[uploaded])
    bob.publish(0, {"note.md": text})
    [note] = bob.memory().items
    ids = [uploaded, note.blob_id, bob.upload(text.encode()).blob_id, *attach(alice, text, times=2)]
    bob.put(unsealed := bob.prepare(text.encode()), text.encode())
    assert copies(owner) == once(sized)
    assert {owner.request("GET", f"S/blobs/{each}/content").text for each in ids} == {text}
    assert (len(bob.mail(query=word).items), len(bob.memory(query=word).items)) == (2, 1)

    erased = owner.call("erase", blob_id=ids[-1], reason="A leak")
    assert sorted(erased.blob_ids) == sorted([*ids, unsealed.blob_id])
    assert (copies(owner), traces_of(word, server)) == ((0, 0, 0), [])

    [later] = attach(alice, text)
    assert owner.call("erase", blob_id=uploaded, reason="Is it done?").blob_ids == [uploaded]
    assert bob.download(later) == text.encode()


@each_size
def test_another_space_has_its_own_copy(server, owner, alice, sized):
    content, stranger = sized(uuid.uuid4().hex).encode(), Owner(server).add("stranger")
    ours, theirs = alice.upload(content).blob_id, stranger.upload(content).blob_id
    assert owner.call("erase", blob_id=ours, reason="A leak").blob_ids == [ours]
    assert stranger.download(theirs) == content


@each_size
def test_knowing_a_digest_gives_nothing_of_anothers_file(alice, bob, sized):
    content = sized(uuid.uuid4().hex).encode()
    alice.send("owner", attachment_ids=[alice.upload(content).blob_id])
    prepared = bob.prepare(content)
    with refused("BLOB_NOT_SEALED"):
        bob.call("blob.commit", upload_id=prepared.upload_id)
    with refused("BLOB_NOT_SEALED"):
        bob.download(prepared.blob_id)
    with refused("CHECKSUM_MISMATCH"):
        bob.put(prepared, content[::-1])
    assert not bob.put(prepared, content).already_uploaded


@each_size
def test_bytes_outlive_their_first_file_and_go_with_their_last(server, owner, alice, bob, sized):
    content = sized(word := marker()).encode()
    first, last = alice.upload(content).blob_id, bob.upload(content).blob_id
    owner.set_privacy(("regex", PATTERN))
    alice.send("bob", attachment_ids=[first])
    assert (word.encode() in alice.download(first), bob.download(last)) == (False, content)
    bob.send("alice", attachment_ids=[last])
    assert traces_of(word, server) == []


def test_uploads_at_the_same_moment_leave_one_copy(owner, alice):
    content = large(uuid.uuid4().hex).encode()
    with ThreadPoolExecutor(6) as threads:
        sealed = list(threads.map(alice.upload, [content] * 6))
    assert {alice.download(each.blob_id) for each in sealed} == {content}
    assert copies(owner) == (0, 1, 0)


def test_empty_files_are_not_erased_together(owner, alice, bob):
    one, other = alice.upload(b"").blob_id, bob.upload(b"").blob_id
    assert (owner.call("erase", blob_id=one, reason="Its name").blob_ids, bob.download(other)) == ([one], b"")


def test_a_damaged_copy_is_not_shared_and_a_restore_joins_copies_that_were_apart(start_server, tmp_path):
    alice = (owner := Owner(server := start_server())).add("alice")
    owner.add("bob")
    text, blob_store = large("The report"), open_blobs(settings_of(server))

    def overwrite(blob_id, content):
        blob_store.delete(blob_id)
        blob_store.save(blob_id, content)

    first, second = (alice.upload(text.encode()).blob_id for _ in range(2))
    overwrite(first, text.swapcase().encode())
    later = [alice.upload(text.encode()).blob_id, *attach(alice, text)]
    assert ({alice.download(each) for each in later}, copies(owner)) == ({text.encode()}, (0, 2, 1))
    assert sorted(back_up(settings_of(server), tmp_path / "backup").damaged_blob_ids) == [first, second]

    overwrite(first, text.encode())
    assert back_up(settings_of(server), tmp_path / "backup").files == 4
    restored = Settings(data=tmp_path / "data", database_url=None, blob_url=None)
    assert restore(restored, tmp_path / "backup", keep_tokens=True).files == 4
    assert (len(list(open_blobs(restored).ids())), check(restored).faults) == (1, [])


def test_the_small_files_of_a_released_backup_move_into_the_database(tmp_path):
    restored = Settings(data=tmp_path / "data", database_url=None, blob_url=None)
    assert restore(restored, Path(__file__).parents[2] / "released/0.1.0/backup.tar.gz", keep_tokens=True).files == 5
    assert (list(open_blobs(restored).ids()), check(restored).faults) == ([], [])


def test_a_small_upload_that_a_rule_removes_leaves_the_copy_from_before_an_upgrade(start_server):
    owner = Owner(server := start_server(database_url="", blob_url=""))
    alice, word = owner.add("alice"), marker()
    leak, copy = alice.upload(word.encode()).blob_id, server.folder.path / "before-upgrade-test.db"
    Place.of(server).sql(f"VACUUM INTO '{copy}'")
    assert copy.name in Place.of(server).files_with(word)
    owner.set_privacy(("regex", PATTERN))
    alice.send(attachment_ids=[leak])
    assert (copy.exists(), Place.of(server).files_with(word)) == (True, [])
