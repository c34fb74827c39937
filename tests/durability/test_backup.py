import base64
import gzip
import io
import json
import random
import stat
import tarfile
from types import SimpleNamespace

import pytest

from tests.durability.load import Load, on
from tests.support.cast import Owner, every, large
from tests.support.data import Place
from tests.support.process import ServerProcess
from tests.support.wire import http, refused
from waypost.maintenance.backup import back_up
from waypost.maintenance.restore import restore
from waypost.settings import Settings, SetupError
from waypost.store.sqlite.compiler import holds
from waypost.store.sqlite.driver import Dialect
from waypost.store.sqlite.packing import Packed, unpacked
from waypost.store.tables import metadata

AWKWARD = 'Tab\t, CRLF\r\n, \u2028, \x85, "quotes", \\N, %s, 设备清单 and 😀 '


@pytest.fixture(scope="module")
def lived_in(tmp_path_factory):
    """A running server with some of everything, and its backup."""
    with ServerProcess(tmp_path_factory.mktemp("data")) as server:
        owner = Owner(server)
        alice, bob = owner.add("alice", memory=True), owner.add("bob")
        file = alice.upload(random.Random(0).randbytes(300_000), filename="报告 (最终).pdf")
        task = alice.send("bob", kind="task", text=AWKWARD, attachment_ids=[file.blob_id], request_id="task")
        for _ in range(5):
            alice.send("bob", text="More than one part of a table. " * 8000, metadata={"large": 2**70})
        bob.complete(task, result={"filename": "done.txt", "text": "Done."})
        alice.publish(0, {"plan.md": "First", "empty.md": ""})
        alice.publish(1, {"plan.md": "Second"}, mode="snapshot")
        half_done = alice.prepare(b"Not sealed yet")
        alice.put(half_done, b"Not sealed yet")
        cursor = bob.feed(limit=2).next_cursor
        bob.call("receipt.ack", items=[], checkpoint_cursor=cursor)
        link = owner.call("sign_in_link.create").url
        path = tmp_path_factory.mktemp("backups") / "waypost.tar.gz"
        said = Place.of(server).succeeds("backup", path)
        yield SimpleNamespace(**locals())


def rows_of(place):
    """Every declared table but those that a backup or a restore changes. SQLite's 1 equals PostgreSQL's true."""
    kept = set(metadata.tables) - {"facts", "admin_sessions", "sign_in_links", "backups"}

    def rows(table):
        # SQLite stores some columns packed.
        readers = [unpacked if holds(column, Packed, Dialect()) else lambda value: value for column in table.c]
        stored = place.sql(f"SELECT {', '.join(map(json.dumps, table.c.keys()))} FROM {table.name}")
        return {tuple(read(value) for read, value in zip(readers, row, strict=True)) for row in stored}

    return {name: rows(metadata.tables[name]) for name in kept}


def test_a_backup_is_private_and_an_ordinary_archive(lived_in):
    assert "Backed up 7 messages and 6 files" in lived_in.said
    assert stat.S_IMODE(lived_in.path.stat().st_mode) == 0o600
    with tarfile.open(lived_in.path) as archive:
        assert archive.getnames()[0] == "manifest.json"
        assert archive.extractfile(f"files/{lived_in.file.blob_id}").read() == random.Random(0).randbytes(300_000)
        assert base64.b64encode(b"Not sealed yet") in archive.extractfile("tables/small_files/000000.jsonl").read()
    content = gzip.decompress(lived_in.path.read_bytes())
    assert lived_in.server.secret.encode() not in content
    assert lived_in.alice.token.encode() not in content


def test_a_store_moves_to_postgresql_and_s3_and_back_unchanged(lived_in, new_shared_store, tmp_path):
    moved, back = Place(tmp_path / "moved", **new_shared_store()), Place(tmp_path / "back")
    moved.succeeds("restore", lived_in.path, "--keep-tokens")
    moved.succeeds("backup", tmp_path / "again")
    back.succeeds("restore", tmp_path / "again", "--keep-tokens")
    assert rows_of(moved) == rows_of(back)
    assert rows_of(back)["messages"] == rows_of(Place.of(lived_in.server))["messages"]
    assert "7 messages and 6 files" in back.succeeds("check")
    assert "is not empty" in moved.refuses("restore", lived_in.path)


@pytest.mark.both_engines
def test_a_restored_store_goes_on_where_the_backup_left_off(lived_in, new_store, tmp_path):
    place = Place(tmp_path / "data", **new_store())
    place.succeeds("restore", lived_in.path, "--keep-tokens")
    with ServerProcess(place.folder, **place.settings) as server:
        alice, bob = on(server, lived_in.alice), on(server, lived_in.bob)
        assert bob.get(lived_in.task) == lived_in.bob.get(lived_in.task)
        assert bob.download(lived_in.file.blob_id) == lived_in.bob.download(lived_in.file.blob_id)
        assert alice.delivery(lived_in.task) == lived_in.alice.delivery(lived_in.task)
        assert (alice.notes(revision=1), alice.notes()) == ({"plan.md": "First", "empty.md": ""}, {"plan.md": "Second"})
        assert [item.message_id for item in bob.mail(query="设备 报告").items] == [lived_in.task.message_id]
        retry = {"kind": "task", "text": AWKWARD, "attachment_ids": [lived_in.file.blob_id], "request_id": "task"}
        assert alice.send("bob", **retry) == lived_in.task
        assert alice.download(alice.call("blob.commit", upload_id=lived_in.half_done.upload_id).blob_id)

        with refused("CURSOR_EXPIRED"):
            bob.feed(cursor=lived_in.cursor)
        new = alice.send("bob")
        rest = [item.item_id for item in lived_in.bob.feed(cursor=lived_in.cursor).items]
        assert [item.item_id for item in bob.feed(cursor="checkpoint").items] == [*rest, new.message_id]
    place.succeeds("check")


def test_a_restore_revokes_tokens_and_ends_sign_ins(lived_in, tmp_path):
    place = Place(tmp_path / "data")
    assert "Revoked 2 tokens" in place.succeeds("restore", lived_in.path)
    with ServerProcess(place.folder, admin_secret=lived_in.server.secret) as server:
        with refused("UNAUTHENTICATED"):
            on(server, lived_in.alice).mail()
        assert "set-cookie" not in http.get(lived_in.link.replace(lived_in.server.url, server.url)).headers
        assert "Another Waypost server" in place.refuses("restore", lived_in.path)
    assert place.sql("SELECT * FROM sign_in_links") == []
    before = rows_of(place)
    assert "is not empty" in place.refuses("restore", lived_in.path)
    assert rows_of(place) == before


@pytest.mark.both_engines
def test_a_backup_taken_under_load_restores_whole(start_server, tmp_path):
    server, place = start_server(send_limit_per_hour=0), Place(tmp_path / "data")
    with Load(server) as load:
        load.advance()
        sent, files, notes = dict(load.sent), dict(load.files), dict(load.notes)
        Place.of(server).succeeds("backup", tmp_path / "backup")
        load.advance()
    place.succeeds("restore", tmp_path / "backup", "--keep-tokens")
    place.succeeds("check")
    with ServerProcess(place.folder) as restored:
        alice, bob = on(restored, load.alice), on(restored, load.bob)
        there, everything = ([item.item_id for item in every(each.feed)] for each in (bob, load.bob))
        assert there == everything[: len(there)]
        assert {each.message_id for each in sent.values()} <= set(there)
        assert all(alice.download(blob_id) == content for blob_id, content in files.items())
        assert notes.items() <= alice.notes().items()


def repacked(whole, change):
    """A sound archive of changed members."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(whole)) as old, tarfile.open(fileobj=packed, mode="w:gz") as new:
        for member, content in change([(member, old.extractfile(member).read()) for member in old]):
            new.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def test_a_damaged_backup_is_refused_and_leaves_the_target_untouched(lived_in, tmp_path):
    whole, chance = lived_in.path.read_bytes(), random.Random(0)
    # Not in gzip's first ten bytes, of which some are only a time and a system's name.
    flips = [0, *chance.sample(range(10, len(whole)), 20), len(whole) - 6, len(whole) - 1]
    damaged = [
        *(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :] for at in flips),
        *(whole[:length] for length in (0, 5, 300, len(whole) // 2, len(whole) - 30, len(whole) - 1)),
        b"Not a backup at all",
        gzip.compress(b"Nor this"),
        repacked(whole, lambda members: members[1:]),
        repacked(whole, lambda members: members[:-1]),
        repacked(whole, lambda members: members[:-2] + members[-1:]),
        repacked(whole, lambda members: [(each, content.replace(b"plan.md", b"PLAN.md")) for each, content in members]),
    ]
    path, target = tmp_path / "damaged", tmp_path / "data"
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(SetupError, match="not a whole Waypost backup"):
            restore(Settings(data=target), path, keep_tokens=False)
        assert not target.exists()
    assert "Nothing was restored" in Place(target).refuses("restore", path)


def test_a_backup_replaces_only_a_backup_and_needs_a_store(lived_in, tmp_path):
    settings = Settings(data=lived_in.server.folder.path)
    for path in (lived_in.server.folder.database, tmp_path, tmp_path / "no-folder" / "backup"):
        with pytest.raises(SetupError, match=r"Give another name|in a folder that exists"):
            back_up(settings, path)
    with pytest.raises(SetupError, match="no store"):
        back_up(Settings(data=tmp_path / "mistyped"), tmp_path / "backup")
    assert list(tmp_path.iterdir()) == []
    assert back_up(settings, tmp_path / "backup").files == back_up(settings, tmp_path / "backup").files == 6


@pytest.mark.slow
def test_a_file_erased_during_a_backup_is_not_in_it_and_a_lost_one_is_reported(start_server, tmp_path):
    server = start_server()
    owner = Owner(server)
    alice = owner.add("alice")
    kept, leak = alice.upload(large(b"Kept")), alice.upload(large(b"Leak"), filename="leaked-name.txt")

    def erase():
        assert not owner.call("erase", blob_id=leak.blob_id, reason="A leak").is_off_disk

    # After the first file is copied.
    erasing = iter([erase])
    made = back_up(Settings(data=server.folder.path), tmp_path / "backup", lambda *_: next(erasing, list)())
    assert (made.files, made.damaged_blob_ids) == (1, [])
    assert b"leaked-name" not in gzip.decompress((tmp_path / "backup").read_bytes())

    next(server.folder.blobs.glob(f"*/{kept.blob_id}")).unlink()
    assert "1 file missing or damaged" in Place.of(server).refuses("backup", tmp_path / "incomplete")
    assert restore(Settings(data=tmp_path / "data"), tmp_path / "incomplete", keep_tokens=False).files == 0
