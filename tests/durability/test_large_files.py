import hashlib
import random
import re
from pathlib import Path

import pytest

from tests.support.cast import Owner
from tests.support.engines import require
from tests.support.wire import bearer, http

MIB = 1 << 20
_BLOCK = random.Random(0).randbytes(MIB - 4)


def chunks(mebibytes):
    return (number.to_bytes(4) + _BLOCK for number in range(mebibytes))


def digest(parts):
    running = hashlib.sha256()
    for part in parts:
        running.update(part)
    return running.hexdigest()


def round_trip(agent, mebibytes, meanwhile):
    sha256 = digest(chunks(mebibytes))
    prepared = agent.prepare(b"", size_bytes=mebibytes * MIB, sha256=sha256)
    agent.put(prepared, meanwhile(chunks(mebibytes)), {"content-length": str(mebibytes * MIB)})
    agent.call("blob.commit", upload_id=prepared.upload_id)
    with http.stream("GET", f"{agent.url}/v0/blobs/{prepared.blob_id}/content", headers=bearer(agent.token)) as answer:
        assert digest(meanwhile(answer.iter_bytes(MIB))) == sha256


@pytest.mark.both_engines
def test_a_256_mib_file_goes_up_and_down_while_the_server_grows_by_less_than_30_mb(start_server):
    server = start_server(fresh=True)
    process, alice = Path(f"/proc/{server.process.pid}"), Owner(server).add("alice")
    require(process.exists(), "measuring a process's memory needs Linux")

    def megabytes(field):
        return int(re.search(rf"{field}:\s+(\d+) kB", (process / "status").read_text())[1]) * 1024 / 1e6

    def with_other_calls(parts):
        for number, part in enumerate(parts):
            if number % 32 == 0:
                alice.send()
            yield part

    # The server loads MCP by itself soon after its start, which must not be counted as the file's memory.
    alice.over("mcp").send()
    round_trip(alice, 1, with_other_calls)
    # This starts the peak anew, so that it is not one of the start-up.
    (process / "clear_refs").write_text("5")
    before = megabytes("VmRSS")
    round_trip(alice, 256, with_other_calls)
    growth = megabytes("VmHWM") - before
    print(f"The peak was {growth:.1f} MB above the start.")
    assert growth < 30
