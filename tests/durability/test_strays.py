"""Bytes that a crash left without a row are reported, then swept."""

import json
import signal

import httpx
import pytest

from tests.support.cast import Owner, large
from tests.support.data import Place
from tests.support.process import wait_until

FILES = [{"filename": "key.txt", "text": large("correcthorsebattery")}]


@pytest.mark.both_engines
@pytest.mark.parametrize("step", ["prepared", "reserved by a twin, with a file stored", "refused, with a file stored"])
def test_what_a_crashed_send_stored_is_reported_and_swept_and_a_late_retry_still_works(start_server, crashing, step):
    server = start_server(program=crashing, CRASH_AT=step)
    alice, place = Owner(server).add("alice"), Place.of(server)
    with pytest.raises(httpx.TransportError):
        alice.send(attachments=FILES, request_id="once")
    assert server.process.wait(60) == -signal.SIGKILL
    assert "Found 1 stray file of writes that are under way or were cut short" in place.succeeds("check")
    [left] = json.loads(place.succeeds("check", "--json"))["unfinished_blob_ids"]
    assert left.startswith("blb_")

    server.start(CRASH_AT="")
    wait_until(lambda: "stray" not in place.succeeds("check"))
    assert place.holders_of("correcthorsebattery") == []

    [blob_id] = alice.get(alice.send(attachments=FILES, request_id="once")).attachment_ids
    assert alice.download(blob_id) == large(b"correcthorsebattery")
    place.succeeds("check")


def test_a_file_that_the_database_knows_nothing_of_is_reported_and_never_swept(start_server):
    server = start_server()
    owner = Owner(server)
    erased = owner.add("alice").upload(b"Gone").blob_id
    owner.call("erase", blob_id=erased, reason="A slip")
    server.stop()
    foreign, returned = (server.folder.blobs / name[-2:] / name for name in ("blb_0123456789abcdef01234567", erased))
    for path in (foreign, returned):
        path.parent.mkdir(exist_ok=True)
        path.write_text("Gone")
    assert f"{erased} is a stray: it was erased" in Place.of(server).refuses("check")

    server.start()
    wait_until(lambda: not returned.exists())
    assert f"{foreign.name} is a stray: the database knows nothing of it" in Place.of(server).refuses("check")
    assert foreign.exists()
