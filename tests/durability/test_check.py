"""`check` finds each kind of damage, and names it."""

import pytest

from tests.support.cast import Owner, large
from tests.support.data import Place
from tests.support.process import ServerProcess
from waypost.maintenance.backup import back_up
from waypost.maintenance.check import check
from waypost.maintenance.restore import restore
from waypost.settings import Settings

FIRST = "position = (SELECT min(position) FROM messages)"
DAMAGE = {
    "UPDATE actors SET unread_count = unread_count + 1 WHERE handle = 'bob'": "unread count",
    "UPDATE actors SET owed_count = 0": "owed count",
    "UPDATE obligations SET progress = 5 WHERE progress = 4": "receipts give",
    "UPDATE obligations SET progress = 1 WHERE progress = 2": "receipts give",
    "DELETE FROM receipts": "receipts give",
    f"DELETE FROM obligations WHERE {FIRST}": "one obligation for each",
    f"DELETE FROM messages WHERE {FIRST}": "confirmed to its sender",
    "DELETE FROM feed_events WHERE item_type = 'receipt'": "has a gap",
    "UPDATE revisions SET tombstones = 0": "counts of revision 2",
    "DELETE FROM item_versions WHERE path = 'plan.md' AND from_revision = 1": "counts of revision 1",
    "DELETE FROM revisions WHERE revision = 1": "don't run from 1 to 2",
    "DELETE FROM blobs WHERE filename = 'done.txt'": "not sealed",
    f"UPDATE messages SET body = 'Steady?' WHERE {FIRST}": "search index",
    "DELETE FROM search_texts": "lacks the text",
    "UPDATE search_texts SET text = 'First!' WHERE text LIKE 'First%'": "other text",
    "INSERT INTO search_texts VALUES ('blb_gone', 'Secret')": "which nothing may show",
    "DELETE FROM small_files": "is missing",
    "UPDATE small_files SET content = substr(content, 2)": "does not have its SHA-256",
    "INSERT INTO small_files SELECT space_id, 'other', content FROM small_files": "bytes that no file",
    "DELETE FROM search_entries WHERE item_id IS NULL": "lacks the file",
    "DELETE FROM search_entries WHERE from_revision = 2": "lacks a version",
    "UPDATE search_marks SET through = through - 1": "other words",
    "UPDATE blobs SET sha256 = 'other' WHERE filename = 'done.txt'": "SHA-256",
}


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    path = tmp_path_factory.mktemp("backups") / "backup"
    with ServerProcess(tmp_path_factory.mktemp("data")) as server:
        owner = Owner(server)
        alice, bob = owner.add("alice", memory=True), owner.add("bob")
        bob.complete(alice.send("bob", kind="task"), result={"filename": "done.txt", "text": large("Done.")})
        bob.ack(
            alice.send("bob", "owner", kind="question", text="Größe? 设备 " + "x" * 40_000), "received", path="fallback"
        )
        alice.publish(0, {"plan.md": large("First"), "old.md": large("Old")})
        alice.publish(1, {"plan.md": "Second"}, mode="snapshot")
        back_up(Settings(data=server.folder.path), path)
    return path


@pytest.fixture
def place(backup, new_store, tmp_path):
    place = Place(tmp_path / "data", **new_store() | {"blob_url": ""})
    restore(settings_of(place), backup, keep_tokens=False)
    return place


def settings_of(place):
    return Settings(data=place.folder, database_url=place.settings.get("database_url"), blob_url=None)


@pytest.mark.both_engines
def test_a_sound_store_is_sound(place):
    assert "sound: checked 3 messages and 4 files" in place.succeeds("check")


@pytest.mark.both_engines
@pytest.mark.parametrize("statement", DAMAGE)
def test_damage_to_the_tables_is_found(place, statement):
    place.sql(statement)
    assert DAMAGE[statement] in " ".join(check(settings_of(place)).faults)


def test_a_missing_a_changed_and_a_longer_file_are_named(place):
    missing, changed, longer = sorted(place.folder.glob("blobs/*/*"))
    missing.unlink()
    changed.write_bytes(changed.read_bytes().swapcase())
    longer.write_bytes(longer.read_bytes() + b"!")
    said = place.refuses("check")
    assert f"{missing.name} is missing" in said
    assert all(f"{path.name} does not have its SHA-256" in said for path in (changed, longer))
    assert "Found 3 faults" in said


@pytest.mark.parametrize(
    "damaged",
    [
        "substr(body, 1, 40)",
        "substr(body, 2)",
        "CAST(x'01' || substr(body, 2) AS BLOB)",
        "CAST(substr(body, 1, length(body) - 2) || x'0101' AS BLOB)",
        "x''",
    ],
)
def test_a_message_whose_compressed_body_is_damaged_is_named_and_stops_no_backup(place, damaged, tmp_path):
    [(message_id,)] = place.sql("SELECT message_id FROM messages WHERE typeof(body) = 'blob' LIMIT 1")
    place.sql(f"UPDATE messages SET body = {damaged} WHERE message_id = '{message_id}'")
    assert check(settings_of(place)).faults == [f"The body of the message {message_id} is damaged."]

    # A body that has lost only the length after it is saved whole.
    lost = [] if "x'0101'" in damaged else [(message_id,)]
    backup = place.waypost("backup", tmp_path / "backup")
    assert (backup.returncode, backup.stderr.count("1 message with a damaged body")) == (len(lost), len(lost))
    restored = Place(tmp_path / "restored")
    restored.succeeds("restore", tmp_path / "backup")
    restored.succeeds("check")
    assert restored.sql("SELECT message_id FROM messages WHERE body LIKE '[This text was damaged%'") == lost
    assert restored.sql("SELECT count(*) FROM messages") == place.sql("SELECT count(*) FROM messages")


def test_an_emptied_search_index_is_found(place):
    place.sql("INSERT INTO search_mail(search_mail) VALUES ('delete-all')")
    assert "The search index lacks" in check(settings_of(place)).faults[0]


def test_a_damaged_database_file_is_reported_without_a_traceback(place):
    [(page,)] = place.sql("SELECT rootpage FROM sqlite_schema WHERE name = 'messages_by_thread'")
    with (place.folder / "waypost.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    said = place.refuses("check")
    assert "SQLite: " in said or "malformed" in said
