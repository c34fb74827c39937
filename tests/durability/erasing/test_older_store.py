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
        owner.call("erase", message_id=owner.add("alice").send(text=secret).message_id, reason="A leak")
        assert traces_of(secret, server) == []
