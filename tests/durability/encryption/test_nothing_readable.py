"""A marker in every field and in every stored secret. With a key none is in any file, and without one all are."""

import gzip
import hashlib
import os
import re
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.durability.test_markers import Markers, publications, write_mail
from tests.integrations.receiver import Receiver
from tests.support.cast import Owner
from tests.support.data import Place, with_inflated
from tests.support.process import wait_until
from waypost.settings import Settings
from waypost.store.encryption import keys
from waypost.store.opening import open_stored_bytes
from waypost.store.sqlite import cipher, spare_room

# Too large for the database, and of several pieces.
FILLING = os.urandom(700_000)
MANUAL = Path(__file__).parents[3] / "docs/encryption.md"
CARD_KEY = b"ES256"
SECRETS = ["notification address", "webhook address", "webhook secret"]


def plant_secrets(owner, agent, mark):
    with closing(Receiver()) as receiver:
        # A marker has 26 letters, so this is the base64 of 24 bytes.
        delivery = {
            "url": f"{receiver.url}/{mark('webhook address')}",
            "secret": f"whsec_{mark('webhook secret')}abcdef",
        }
        agent.call("subscription.upsert", event_types=["waypost.memory.revision.published.v1"], delivery=delivery)
        owner.call("channel.add", url=f"json://127.0.0.1:{receiver.port}/{mark('notification address')}")


def plant_everything(server, mark):
    owner = Owner(server)
    alice, bob = owner.add("alice", memory=True), owner.add("bob")
    write_mail(owner, alice, bob, mark)
    for revision, fields in enumerate(publications(alice, mark)):
        alice.publish(revision, **fields)
    content = FILLING + mark("large file").encode() + FILLING
    large = alice.upload(content)
    alice.send("bob", attachment_ids=[large.blob_id], text=(word := mark("searched word")))
    plant_secrets(owner, owner.token_for(alice, ["memory.read", "event.subscribe"]), mark)
    return bob, large.blob_id, content, word


def files_of(server, monkeypatch):
    """The names and bytes of all that it keeps outside PostgreSQL."""
    found = []
    for path in server.folder.path.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            found += [path.name.encode(), with_inflated(path.read_bytes())]
    settings = Place.of(server).settings
    if "blob_url" in settings:
        for name in filter(str.isupper, settings):
            monkeypatch.setenv(name, settings[name])
        bucket = open_stored_bytes(Settings(data=server.folder.path, blob_url=settings["blob_url"]))
        for name in bucket.ids():
            found += [name.encode(), bucket.read(name, 0, bucket.size_of(name))]
    return b"\n".join([*found, server.log.encode()])


def decrypted_as_the_manual_says(backup, key_file, folder):
    [program] = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    command = [sys.executable, "-c", program, key_file]
    return subprocess.run(command, input=backup, capture_output=True, check=True, cwd=folder, timeout=120).stdout


def rows_of(place):
    """On PostgreSQL, with bytes shown as text."""
    names = [name for (name,) in place.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    return repr([place.sql(f"SELECT * FROM {name}") for name in names]).encode()


@pytest.mark.both_engines
@pytest.mark.parametrize(
    "how",
    [
        "from the start",
        pytest.param("afterwards", marks=pytest.mark.slow),
        pytest.param("never", marks=pytest.mark.slow),
    ],
)
def test_with_a_key_no_marker_is_in_any_file(start_server, key_file, how, tmp_path, monkeypatch):
    if how == "from the start":
        keys.add_key(key_file)
    server = start_server(webhook_allow_hosts="127.0.0.1", key_file=key_file if key_file.exists() else "")
    mark = Markers()
    bob, blob_id, content, word = plant_everything(server, mark)
    if how == "afterwards":
        # Killed, so that the log is still full.
        server.kill()
        Place(server.folder.path, **Place.of(server).settings | {"key_file": key_file}).succeeds("encrypt")
        server.start(key_file=key_file)
    place = Place.of(server)
    on_postgres = "database_url" in place.settings

    assert len(bob.mail(box="all", query=word).items) == 1
    assert bob.download(blob_id) == content
    part = bob.request("GET", f"/v0/blobs/{blob_id}/content", {"Range": "bytes=699990-700040"})
    assert (part.status_code, part.content) == (206, content[699990:700041])
    place.succeeds("check")
    place.succeeds("backup", tmp_path / "backup")
    files, backup = files_of(server, monkeypatch), (tmp_path / "backup").read_bytes()
    rows = rows_of(place) if on_postgres else b""
    everything = sorted(set(mark.values()))

    if how == "never":
        assert mark.found_in(files + rows) == everything
        assert "large file" in mark.found_in(gzip.decompress(backup))
        assert CARD_KEY in files + rows
        return
    assert mark.found_in(files + backup) == []
    # Markers would not show in a plain backup either, since that is compressed.
    assert b"\x1f\x8b\x08\x00" not in backup[:200]
    assert "large file" in mark.found_in(gzip.decompress(decrypted_as_the_manual_says(backup, key_file, tmp_path)))
    digest = hashlib.sha256(content)
    assert digest.hexdigest()[:16].encode() not in files
    assert CARD_KEY not in files + rows
    if on_postgres:
        assert "subject" in mark.found_in(rows)
        assert [field for field in mark.found_in(rows) if field in SECRETS] == []
        assert (small_files := place.sql("SELECT * FROM small_files"))
        assert mark.found_in(repr(small_files).encode()) == []

    restored = Place(tmp_path / "restored", key_file=key_file)
    restored.succeeds("restore", tmp_path / "backup")
    restored.succeeds("check")
    assert mark.found_in(b"".join(path.read_bytes() for path in restored.folder.rglob("*") if path.is_file())) == []


@pytest.mark.slow
def test_what_is_erased_is_gone_even_for_whoever_has_the_key(start_server, key, key_file):
    owner, mark = Owner(start_server(key_file=key_file)), Markers()
    alice = owner.add("alice")
    sent = [alice.send(subject=mark("kept" if number == 7 else "erased")) for number in range(60)]
    for message in sent[:7] + sent[8:]:
        owner.call("erase", reason="A leak", message_id=message.message_id)
    Place.of(owner.server).succeeds("check")
    owner.server.stop()
    with spare_room._file_of(owner.server.folder.database, lambda db: cipher.unlock(db, key)) as (file, size):
        pages = b"".join(file.xRead(size, start) for start in range(0, file.xFileSize(), size))
    assert mark.found_in(pages) == ["kept"]


def open_files_of(server):
    """With those that have no name, as temporary files don't."""
    contents = []
    for link in Path(f"/proc/{server.process.pid}/fd").iterdir():
        with suppress(OSError):
            if link.is_file() and re.search(r"spool|\(deleted\)$", str(link.readlink())):
                contents.append(link.read_bytes())
    return b"".join(contents)


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="It looks at a process's open files")
@pytest.mark.parametrize("has_key", [True, False])
def test_an_upload_on_its_way_in_is_not_readable(start_server, key_file, has_key):
    server = start_server(**({"key_file": keys.add_key(key_file).path} if has_key else {}))
    alice, content, seen = Owner(server).add("alice"), b"a readable line\n" * 200_000, []

    def halting():
        yield content[: 2 << 20]
        seen.append(wait_until(lambda: len(held := open_files_of(server)) > 1 << 20 and held))
        yield content[2 << 20 :]

    alice.put(alice.prepare(content), halting())
    assert (b"a readable line" in seen[0]) is not has_key
