"""A file at the size limit, and a Collection at the item limit."""

import asyncio
import hashlib
import itertools
import random
import time
from collections.abc import AsyncIterator, Iterator
from statistics import median
from typing import Any

import httpx
from pydantic_core import to_json

from benchmarks import load, servers
from benchmarks.report import Row, Run
from benchmarks.wire import Connection

_MIB = 1 << 20


def upload(server: servers.Server, token: str, chunk: bytes, times: int = 1) -> dict[str, Any]:
    def content() -> Iterator[bytes]:
        return itertools.repeat(chunk, times)

    digest = hashlib.sha256()
    for part in content():
        digest.update(part)
    facts = {"content_type": "application/octet-stream", "size_bytes": len(chunk) * times, "sha256": digest.hexdigest()}
    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {token}"}, timeout=120) as client:
        prepared = client.post("/v0/uploads", json=facts).json()["data"]
        client.put(prepared["upload_url"], content=content()).raise_for_status()
        return client.post(f"/v0/uploads/{prepared['upload_id']}/commit").json()["data"]


def _round_trip(server: servers.Server, token: str) -> tuple[float, float]:
    started = time.perf_counter()
    sealed = upload(server, token, random.Random(1).randbytes(_MIB), 256)
    uploaded, digest = time.perf_counter(), hashlib.sha256()
    url = f"{server.url}/v0/blobs/{sealed['blob_id']}/content"
    with httpx.stream("GET", url, headers={"Authorization": f"Bearer {token}"}) as download:
        for part in download.iter_raw():
            digest.update(part)
    assert digest.hexdigest() == sealed["sha256"]
    return uploaded - started, time.perf_counter() - uploaded


async def files(run: Run) -> AsyncIterator[Row]:
    with servers.waypost(run.work) as server:
        uploader, other = await server.add_agents(2)
        [send, _] = load.senders(server, [other, uploader])
        await load.per_second([send], 100)
        before = peak = server.resident_mb()
        transfer = asyncio.create_task(asyncio.to_thread(_round_trip, server, uploader["token"]))
        meanwhile = []
        while not transfer.done():
            meanwhile.append(await load.once_ms(send))
            peak = max(peak, server.resident_mb())
            await asyncio.sleep(0.02)
        up, down = await transfer
    measured = (
        f"{up:.1f} s up, {down:.1f} s down; memory +{peak - before:.0f} MB; sends meanwhile {median(meanwhile):.1f} ms"
    )
    yield Row("A 256 MiB file", measured, "+30 MB")


async def memory(run: Run) -> AsyncIterator[Row]:
    with servers.waypost(run.work) as server:
        small, large = [await _collection_ms(server, size) for size in (100, 100_000)]
    for name in ("a one-item delta", "a page", "an older revision's page", "a note by its path", "a comparison"):
        measured = f"{large[name] / small[name]:.2f}x ({large[name]:.1f} against {small[name]:.1f} ms)"
        yield Row(f"Memory, 100,000 items against 100: {name}", measured, "2x")
    yield Row("Memory: a snapshot of 100,000 items", f"{large['snapshot'] / 1000:.1f} s")


async def _collection_ms(server: servers.Server, size: int) -> dict[str, float]:
    [agent] = await server.add_agents(1, memory=True)
    connection: Connection = server.connect(agent["token"])
    path, revisions = f"/v0/memory/collections/{agent['collection_id']}", itertools.count(1)
    blob_id = upload(server, agent["token"], b"A note")["blob_id"]
    items = [{"item_id": f"item-{n:06}", "path": f"notes/{n}.md", "blob_id": blob_id} for n in range(size)]
    manifest_id = upload(server, agent["token"], to_json({"items": items}))["blob_id"]

    def post(action: str, **body: Any) -> Any:
        return connection.checked("POST", f"{path}/{action}", body)

    def delta() -> Any:
        revision = next(revisions)
        return post(
            "revisions", expected_revision=revision, items=[{"path": "notes/70.md", "text": f"Edit {revision}"}]
        )

    return {
        "snapshot": await load.once_ms(
            lambda: post("revisions", expected_revision=0, mode="snapshot", manifest_blob_id=manifest_id)
        ),
        "a one-item delta": await load.median_ms(delta, 51),
        "a page": await load.median_ms(lambda: post("read"), 51),
        "an older revision's page": await load.median_ms(lambda: post("read", revision=1), 51),
        "a note by its path": await load.median_ms(lambda: post("read", path="notes/70.md", include_text=True), 51),
        "a comparison": await load.median_ms(lambda: post("compare", from_revision=1, to_revision=20), 51),
    }
