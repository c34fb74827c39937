"""The backups that a server makes by itself."""

import os
import time
from types import SimpleNamespace

import psutil
import pytest

from tests.support.cast import Owner, large
from tests.support.data import Place
from tests.support.forking import LATE_CLOCK
from tests.support.process import ServerProcess, wait_until
from waypost.core.backups import daily
from waypost.store.encryption import keys

DAY = 24 * 3600


def on_day(number):
    """Settings for a server whose clock says noon on that day from now, so that no test meets a midnight."""
    ahead = (number + 1) * DAY + DAY // 2 - int(time.time()) % DAY
    return {"PYTHONPATH": LATE_CLOCK, "CLOCK_AHEAD_SECONDS": ahead, "TZ": "UTC"}


def made(server):
    wait_until(lambda: "Backed up to" in server.log or "backup failed" in server.log)
    assert "backup failed" not in server.log


def status(owner):
    return owner.call("overview").safekeeping


def notices(owner):
    return [row for row in owner.inspect("messages") if row.subject == "The daily backup failed"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_only_good_backups_push_out_good_ones():
    def surplus(kinds):
        records = [SimpleNamespace(number=n, verified_at=kind == "g") for n, kind in enumerate(kinds)]
        return [record.number for record in daily.surplus(records)]

    assert surplus("ggggggg") == []
    assert surplus("gggggggg-") == [7, 8]
    assert surplus("---ggggggg") == []
    assert surplus("---------gg") == [7, 8]


@pytest.mark.slow
def test_a_server_backs_up_once_a_day_and_keeps_its_last_seven(start_server, tmp_path):
    folder, key_file = tmp_path / "backups [é]", keys.add_key(tmp_path / "key").path
    server = start_server(key_file=key_file, **on_day(0))
    owner = Owner(server)
    alice = owner.add("alice")
    alice.send(attachment_ids=[alice.upload(large(b"A file")).blob_id])
    assert vars(status(owner)) == {
        "last_good_backup_at": None,
        "backs_up_daily": False,
        "backup_fault": None,
        "encrypted": "everything",
    }
    folder.mkdir()
    Place.of(server).succeeds("backup", folder / "waypost-2020-01-01-00000000.tar.gz.enc")
    (folder / "notes.txt").write_text("Mine")
    others, times, every = names_in(folder), [status(owner).last_good_backup_at], []

    # With a gap, as when a laptop was off.
    for day in (1, 2, 3, 5, 6, 7, 8, 9):
        server.restart(backup_dir=folder, **on_day(day))
        made(server)
        times.append(status(owner).last_good_backup_at)
        [new] = set(names_in(folder)) - {*others, *every}
        every.append(new)
    server.restart()
    Place.of(server).succeeds("check")
    assert times == sorted(set(times))
    assert names_in(folder) == sorted(others + every[1:])

    # The store that comes from the newest has that one on record as unfinished, and must not delete it.
    restored = Place(tmp_path / "restored", key_file=key_file)
    assert "1 message and 1 file" in restored.succeeds("restore", folder / every[-1])
    server.stop()
    with ServerProcess(restored.folder, key_file=key_file, backup_dir=folder, **on_day(10)) as again:
        made(again)
    assert every[-1] in names_in(folder)


@pytest.mark.slow
def test_a_failure_gives_one_notice_until_a_backup_succeeds(start_server, tmp_path):
    server = start_server(**on_day(0))
    owner, folder = Owner(server), tmp_path / "drive" / "backups"
    alice = owner.add("alice")
    alice.upload(large(b"A file"))
    for day in (0, 1):
        server.restart(backup_dir=folder, **on_day(day))
        wait_until(lambda: "backup failed" in server.log and status(owner).backup_fault)
    assert (status(owner).last_good_backup_at, len(notices(owner))) == (None, 1)
    assert f"{folder}: No such file" in status(owner).backup_fault
    assert f"The last daily backup failed. {status(owner).backup_fault}" in Place.of(server).succeeds("inbox")

    folder.parent.mkdir()
    server.restart(min_free_mb=1 << 30)
    wait_until(lambda: "too little room" in status(owner).backup_fault)
    server.restart(min_free_mb=1)
    made(server)
    wait_until(lambda: status(owner).backup_fault is None)
    assert Place.of(server).succeeds("inbox").startswith("Nothing needs you.")
    good_at = status(owner).last_good_backup_at
    assert good_at and (len(notices(owner)), len(names_in(folder))) == (1, 1)

    next(server.folder.blobs.glob("*/blb_*")).unlink()
    server.restart(**on_day(2))
    wait_until(lambda: len(notices(owner)) == 2)
    assert "missing or damaged" in status(owner).backup_fault
    assert (status(owner).last_good_backup_at, len(names_in(folder))) == (good_at, 2)


@pytest.mark.slow
@pytest.mark.parametrize("end", ["stop", "kill both"])
def test_sends_go_on_during_a_backup_and_one_cut_short_is_made_at_the_next_start(start_server, tmp_path, end):
    server = start_server(**on_day(0))
    owner, folder = Owner(server), tmp_path / "backups"
    alice = owner.add("alice")
    alice.upload(content := large(b"A file"))
    # The backup waits at this file for ever, in the middle of its snapshot.
    [stored] = server.folder.blobs.glob("*/blb_*")
    stored.unlink()
    os.mkfifo(stored)
    server.restart(backup_dir=folder)
    wait_until(lambda: folder.exists() and names_in(folder))
    [writer] = psutil.Process(server.process.pid).children()
    for _ in range(20):
        alice.send()

    if end == "stop":
        assert server.stop() == 0
    else:
        writer.suspend()
        server.kill()
        writer.kill()
    wait_until(lambda: has_ended(writer))
    stored.unlink()
    stored.write_bytes(content)
    server.start()
    made(server)
    [name] = names_in(folder)
    assert name.endswith(".tar.gz") and notices(owner) == []
    assert Place.of(server).sql("SELECT count(*) FROM backups") == [(1,)]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_on_postgresql_too_a_failed_backup_is_tried_at_the_next_start(start_server, new_shared_store, tmp_path):
    server = start_server(**new_shared_store(), **on_day(0), backup_dir=tmp_path / "drive" / "backups")
    owner = Owner(server)
    wait_until(lambda: status(owner).backup_fault)
    (tmp_path / "drive").mkdir()
    server.restart()
    made(server)


def test_one_of_several_servers_makes_it(start_server, new_shared_store, tmp_path):
    settings = new_shared_store() | on_day(0) | {"backup_dir": tmp_path / "backups"}
    servers = [start_server(**settings) for _ in range(3)]
    wait_until(lambda: any("Backed up to" in server.log for server in servers))
    for server in servers:
        server.stop()
    assert Place.of(servers[0]).sql("SELECT count(*), count(verified_at) FROM backups") == [(1, 1)]
    assert len(names_in(tmp_path / "backups")) == 1
