import os

import httpx
import pytest

from tests.support.cast import Owner
from tests.support.process import wait_until
from tests.support.wire import bearer, http


@pytest.mark.slow
def test_a_download_that_cannot_go_on_breaks_off_and_logs_no_traceback(start_server):
    owner = Owner(server := start_server())
    alice = owner.add("alice", memory=True)
    # The first is more than the connection's buffers hold, so the second is not opened until it is asked for.
    first, second = (alice.upload(os.urandom(size)).blob_id for size in (24 << 20, 100_000))
    for revision, blob_id in enumerate((first, second)):
        alice.publish(revision, items=[{"path": f"{revision}.bin", "blob_id": blob_id}])
    url = f"{alice.url}/v0/memory/collections/{alice.collection_id}/export"

    with http.stream("GET", url, headers=bearer(alice.token)) as download:
        assert download.status_code == 200
        owner.call("erase", blob_id=second, reason="A leak")
        with pytest.raises(httpx.TransportError):
            download.read()
    wait_until(lambda: "A download broke off" in server.log or "WaypostError" in server.log)
    assert 'File "' not in server.log
