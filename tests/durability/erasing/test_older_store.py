import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.markers import marker, traces_of
from tests.support.process import ServerProcess

pytestmark = pytest.mark.slow


def test_what_an_older_store_kept_in_its_free_pages_is_gone_by_the_first_erasure(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "released/0.1.0/data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    place, secret = Place(next(tmp_path.rglob("waypost.db")).parent), marker()
    with closing(place.connect()) as connection:
        # More pages than the upgrade uses again.
        connection.executescript(f"""
            PRAGMA secure_delete = OFF;
            CREATE TABLE old AS SELECT replace(hex(zeroblob(100000)), '00', '{secret}');
            DROP TABLE old;
        """)
    assert place.files_with(secret) == ["waypost.db"]

    with ServerProcess(place.folder) as server:
        owner = Owner(server)
        alice = owner.add("alice")
        first, second = alice.send(text=secret), alice.send()
        erase = ["erase", "--space", owner.space_id, "--reason", "A leak"]
        done = place.waypost(*erase, first.message_id, "--yes")
        assert traces_of(secret, server) == []

        # The way back to the older version goes with it, which is said both before and after.
        assert "also deletes before-upgrade-0001.db" in done.stderr
        assert "before-upgrade-0001.db, the database's copy from before an upgrade, is deleted" in done.stdout
        done = place.waypost(*erase, second.message_id, "--yes")
        assert (done.returncode, "before-upgrade" in done.stdout + done.stderr) == (0, False)
