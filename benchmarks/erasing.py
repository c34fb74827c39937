"""Erasing messages in the largest store, while another agent keeps sending."""

import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks import prose, servers, stores
from benchmarks.report import Row, Run
from benchmarks.wire import Connection

_ONE_BY_ONE, _AT_ONCE = 40, 100
_SECONDS_BETWEEN = 0.2


async def erase(run: Run) -> AsyncIterator[Row]:
    kept, cast = stores.of_size(run.work, run.largest)
    # Starting once upgrades the kept store, so that each copy of it need not be.
    with servers.waypost(run.work, kept):
        pass
    with tempfile.TemporaryDirectory(dir=run.work) as scratch:
        data = shutil.copytree(kept, Path(scratch) / "data", ignore=shutil.ignore_patterns("before-upgrade-*"))
        os.sync()
        with servers.waypost(run.work, data) as server:
            admin, path = server.connect(servers.SECRET), f"/admin/v0/spaces/{cast['space_id']}"
            # The messages with this word lie all through the store.
            rare = await admin.data("POST", f"{path}/erase/preview", {"query": stores.RARE_WORD})
            common = await admin.data("POST", f"{path}/erase/preview", {"query": prose.WORDS[300]})
            send_ms: list[float] = []
            sending = asyncio.create_task(_keep_sending(server.connect(cast["agent-1"]["token"]), send_ms))
            await asyncio.sleep(_ONE_BY_ONE * _SECONDS_BETWEEN)
            undisturbed = max(send_ms)
            send_ms.clear()

            async def erased_ms(items: list[dict[str, str]]) -> float:
                await asyncio.sleep(_SECONDS_BETWEEN)
                started, ids = time.perf_counter(), [item["id"] for item in items]
                erased = await admin.data("POST", f"{path}/erase", {"ids": ids, "reason": "A benchmark"})
                assert erased["is_off_disk"] and set(ids) <= set(erased["message_ids"])
                return (time.perf_counter() - started) * 1000

            ms = [await erased_ms([item]) for item in rare["items"][:_ONE_BY_ONE]]
            many = common["items"][:_AT_ONCE]
            many_ms = await erased_ms(many)
            assert not sending.done(), sending.exception()
            sending.cancel()
    among = f"among {run.largest:,}"
    measured = f"median {median(ms):.0f} ms; worst {max(ms):.0f} ms"
    yield Row(f"Erasing one message {among}, until it is off the disk", measured, "", "200 ms")
    yield Row(f"Erasing {len(many)} messages {among}, in one call", f"{many_ms / 1000:.1f} s", "", "")
    yield Row("The slowest send meanwhile", f"{max(send_ms):.0f} ms; with no erasure {undisturbed:.0f} ms", "", "")


async def _keep_sending(agent: Connection, ms: list[float]) -> None:
    for number in count():
        fields = {"recipient_ids": ["agent-2"], "subject": "Meanwhile", "body": {"text": prose.english(1024)}}
        started = time.perf_counter()
        await agent.checked("POST", "/v0/messages", fields | {"request_id": f"meanwhile-{number}"})
        ms.append((time.perf_counter() - started) * 1000)
        await asyncio.sleep(0.01)
