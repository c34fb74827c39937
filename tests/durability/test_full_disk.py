import itertools
import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.engines import require
from tests.support.process import ServerProcess, wait_until
from tests.support.wire import http, refused
from waypost.contract.errors import WaypostError

# Mounting a disk needs root, which the quick tier does without.
pytestmark = pytest.mark.slow


@pytest.fixture
def small_disk(tmp_path):
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", tmp_path], capture_output=True)
    require(mounted.returncode == 0, "mounting a small tmpfs needs root on Linux")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def fill(disk, leaving=0):
    ballast = disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(disk).free - leaving))
    return ballast


def test_on_a_full_disk_writes_are_refused_reads_go_on_and_writes_resume(small_disk):
    with ServerProcess(small_disk / "data", min_free_mb=0) as server:
        owner = Owner(server)
        alice, bob = owner.add("alice", memory=True), owner.add("bob")
        file, prepared = alice.upload(b"Stored before"), alice.prepare(bytes(500_000))
        ballast, confirmed = fill(small_disk, leaving=1 << 20), []

        def send(key):
            return alice.send("bob", subject=key, text="Filling up. " * 2000, request_id=key)

        with refused("STORAGE_UNAVAILABLE", "full"):
            for key in map(str, itertools.count()):
                send(key)
                confirmed.append(key)
        with suppress(OSError), ballast.open("ab", buffering=0) as more:
            more.write(bytes(1 << 20))
        for write in (
            lambda: alice.put(prepared, bytes(500_000)),
            lambda: alice.publish(0, {"plan.md": "Soon. " * 9000}, request_id="plan"),
            lambda: send(key),
        ):
            with refused("STORAGE_UNAVAILABLE"):
                write()

        assert confirmed
        assert bob.subjects() == bob.subjects(query="filling")[::-1] == confirmed
        assert alice.download(file.blob_id) == b"Stored before"
        assert send(confirmed[0]).message_id == bob.mail().items[0].message_id
        assert owner.call("overview")

        ballast.unlink()
        send(key)
        alice.put(prepared, bytes(500_000))
        assert alice.publish(0, {"plan.md": "Soon. " * 9000}, request_id="plan").revision == 1
        assert bob.subjects() == [*confirmed, key]
        assert "Traceback" not in server.log
        Place.of(server).succeeds("check")


def test_below_the_floor_agents_are_refused_and_the_owner_is_told_and_can_still_act(small_disk):
    with ServerProcess(small_disk / "data", min_free_mb=8) as server:
        owner = Owner(server)
        alice, bob = owner.add("alice"), owner.add("bob")
        sent, large = alice.send("bob", request_id="before"), os.urandom(17 << 20)
        with refused("STORAGE_UNAVAILABLE", "nearly full"):
            alice.upload(large)

        ballast = fill(small_disk, leaving=6 << 20)
        [notice] = wait_until(lambda: owner.inspect("inbox"))
        assert notice.metadata.notice == "low_space"
        with refused("STORAGE_UNAVAILABLE", "nearly full"):
            alice.send("bob")
        assert http.get(f"{server.url}/ready").status_code == 503
        assert alice.send("bob", request_id="before") == sent
        assert bob.open(sent).subject == "Plan"
        assert owner.call("sign_in_link.create").url
        owner.revoke(bob)
        with refused("UNAUTHENTICATED"):
            bob.mail()

        ballast.unlink()

        def sends():
            with suppress(WaypostError):
                return alice.send("bob", request_id="after")

        wait_until(sends)
        assert len(owner.inspect("inbox")) == 1


def test_a_backup_onto_a_full_disk_is_refused_and_leaves_no_part_behind(small_disk, server, alice):
    path, place = small_disk / "backup.tar.gz", Place.of(server)
    path.touch()
    alice.upload(os.urandom(200_000))
    fill(small_disk, leaving=100_000)
    assert "No space left" in place.refuses("backup", path)
    assert sorted(each.name for each in small_disk.iterdir()) == ["backup.tar.gz", "ballast"]
    assert path.read_bytes() == b""
