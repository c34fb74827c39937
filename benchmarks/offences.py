"""Ways for one caller to ask too much. Each is bounded in count and time, and returns what the offender got."""

import asyncio
import hashlib
import itertools
import sqlite3
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from pydantic_core import from_json, to_json

from benchmarks import load
from benchmarks.servers import SECRET, Server
from benchmarks.wire import Connection
from waypost.contract import limits
from waypost.data_folder import DataFolder

BACKLOG = 50_000
_MIB = 1 << 20


@dataclass
class Scene:
    server: Server
    data: Path
    space_path: str
    offender: dict[str, Any]
    # It takes the bystander's mail, or in the large store the offender's tasks.
    worker: dict[str, Any]

    def connect(self, **headers: str) -> Connection:
        return self.server.connect(self.offender["token"], **headers)

    async def as_owner(self, path: str, body: Any) -> Any:
        return await self.server.connect(SECRET).data("POST", path, body)

    async def start(self, start: bytes, framing: str) -> Connection:
        """A send of which only `start` ever comes."""
        connection = self.connect()
        await connection.write("POST", "/v0/messages", start, framing)
        return connection

    async def upload(self, content: bytes, sha256: str | None = None) -> tuple[str, str]:
        """The outcome, and the file's id."""
        connection, sha256 = self.connect(), sha256 or hashlib.sha256(content).hexdigest()
        facts = {"content_type": "application/json", "size_bytes": len(content), "sha256": sha256}
        prepared = await connection.data("POST", "/v0/uploads", facts)
        path = f"/v0/uploads/{prepared['upload_id']}"
        outcome = await _outcome(connection.exchange("PUT", f"{path}/content", content))
        await connection.exchange("POST", f"{path}/commit")
        return outcome, prepared["blob_id"]

    @property
    def revisions(self) -> str:
        return f"/v0/memory/collections/{self.offender['collection_id']}/revisions"


Offence = Callable[[Scene], Awaitable[str]]


async def _outcome(exchange: Awaitable[tuple[int, bytes]]) -> str:
    try:
        status, answer = await exchange
    except (OSError, EOFError):
        return "closed"
    error = from_json(answer).get("error")
    return str(error["code"]) if error else "answered" if status == 200 else str(status)


def _tally(outcomes: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in Counter(outcomes).most_common())


async def _repeated(scene: Scene, path: str, body: Callable[[int], Any], times: int, **headers: str) -> str:
    """From four connections at once."""
    numbers, outcomes = iter(range(times)), []

    async def client() -> None:
        connection = scene.connect(**headers)
        for number in numbers:
            outcomes.append(await _outcome(connection.exchange("POST", path, body(number))))

    await asyncio.gather(*(client() for _ in range(4)))
    return _tally(outcomes)


def _sends(times: int, **fields: Any) -> Offence:
    return lambda scene: _repeated(scene, "/v0/messages", lambda _: load.message("owner", **fields), times)


def _manifest(items: Callable[[str], list[Any]]) -> Offence:
    async def publish(scene: Scene) -> str:
        _, note_id = await scene.upload(b"A note")
        _, manifest_id = await scene.upload(to_json({"items": items(note_id)}))
        request = {"expected_revision": 0, "manifest_blob_id": manifest_id}
        return await _outcome(scene.connect().exchange("POST", scene.revisions, request))

    return publish


def _many_notes(blob_id: str) -> list[Any]:
    return [{"path": f"notes/{number}.md", "blob_id": blob_id} for number in range(100_000)]


async def _emptied_collection(scene: Scene) -> str:
    filled = await _manifest(_many_notes)(scene)
    request = {"expected_revision": 1, "mode": "snapshot", "items": []}
    return _tally([filled, await _outcome(scene.connect().exchange("POST", scene.revisions, request))])


async def _large_pages(scene: Scene) -> str:
    """It stores 100 notes and 100 messages, each with 800 KB of metadata, and then every list of them is read."""
    connection, metadata = scene.connect(), {f"{number:x}": "x" * 200 for number in range(3900)}
    for number in range(100):
        note = {"path": f"{number}.md", "text": "A note", "metadata": metadata}
        await connection.checked("POST", scene.revisions, {"expected_revision": number, "items": [note]})
        await connection.checked(
            "POST", "/v0/messages", load.message(scene.offender["handle"], metadata={"a": "." * 800_000})
        )
    collection, page = scene.revisions.removesuffix("/revisions"), {"limit": 100}
    calls = [
        (connection, "POST", f"{collection}/read", page),
        (connection, "POST", f"{collection}/compare", page | {"from_revision": 0, "to_revision": 100}),
        (connection, "POST", "/v0/inbox/read", page),
        (connection, "POST", "/v0/mail", page),
    ]
    owner, own = scene.server.connect(SECRET), page | {"actor_id": scene.offender["actor_id"]}
    calls += [
        (owner, "POST", f"{scene.space_path}/inspect", own | {"kind": kind}) for kind in ("messages", "threads", "feed")
    ]
    outcomes = [await _outcome(caller.exchange(method, path, body)) for caller, method, path, body in calls]
    async with httpx.AsyncClient(timeout=60, trust_env=False) as client:
        url = f"http://127.0.0.1:{scene.server.port}{collection}/export"
        export = await client.get(url, headers={"Authorization": f"Bearer {scene.offender['token']}"})
    return _tally([*outcomes, "answered" if export.is_success else str(export.status_code)])


async def _endless_headers(scene: Scene) -> str:
    reader, writer = await asyncio.open_connection("127.0.0.1", scene.server.port)
    answer, sent = asyncio.create_task(reader.readline()), 0
    # uvloop raises RuntimeError for a write to a connection that the server has closed.
    with suppress(OSError, RuntimeError), closing(writer):
        writer.write(b"GET /health HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n" % scene.server.port)
        while sent < 200 and not answer.done():
            writer.write(b"X-Padding: " + b"x" * 1_000_000 + b"\r\n")
            await writer.drain()
            await asyncio.sleep(0.01)
            sent += 1
        writer.write(b"\r\n")
        await answer
    [line] = await asyncio.gather(answer, return_exceptions=True)
    return f"{line.decode().strip() if isinstance(line, bytes) else 'closed'}, after {sent} MB"


async def _until_revoked(scene: Scene, connections: list[Connection]) -> str:
    answers = asyncio.gather(*(_outcome(connection.answer()) for connection in connections))
    await asyncio.sleep(3)
    await scene.server.connect(SECRET).checked("DELETE", f"/admin/v0/tokens/{scene.offender['token_id']}")
    revoked_at = time.perf_counter()
    outcomes = _tally(await asyncio.wait_for(answers, 60))
    return f"{outcomes}; all over {time.perf_counter() - revoked_at:.1f} s after its token was revoked"


async def _slow_bodies(scene: Scene) -> str:
    return await _until_revoked(scene, [await scene.start(b"{", f"Content-Length: {_MIB}") for _ in range(16)])


async def _padded_waits(scene: Scene) -> str:
    connections = [scene.connect() for _ in range(16)]
    for connection in connections:
        await connection.write("POST", "/v0/mail", b'{"wait_seconds": 50}' + b" " * 20_000)
    return await _until_revoked(scene, connections)


async def _stalled_chunks(scene: Scene) -> str:
    chunk = b"%x\r\n%s\r\n" % (1_000_000, b" " * 1_000_000)
    return await _until_revoked(scene, [await scene.start(chunk, "Transfer-Encoding: chunked") for _ in range(300)])


async def _silent_connections(scene: Scene) -> str:
    streams = [await asyncio.open_connection("127.0.0.1", scene.server.port) for _ in range(600)]
    started = time.perf_counter()
    closed, _ = await asyncio.wait([asyncio.create_task(reader.read()) for reader, _ in streams], timeout=60)
    return f"{len(closed)} closed within {time.perf_counter() - started:.0f} s"


async def _abandoned_waits(scene: Scene) -> str:
    """They are the waits of the agent that the bystander writes to, and no mail of the bystander's ends them."""
    for _ in range(5):
        connections = [scene.server.connect(scene.worker["token"]) for _ in range(100)]
        for connection in connections:
            await connection.write("POST", "/v0/mail", b'{"wait_seconds": 50, "query": "quokka"}')
        await asyncio.sleep(0.5)
        for connection in connections:
            connection.close()
    await asyncio.sleep(2)
    metrics = (await scene.server.connect(SECRET).checked("GET", "/metrics")).decode().splitlines()
    parked = sum(float(line.split()[-1]) for line in metrics if line.startswith("waypost_waits_parked"))
    return f"{parked:.0f} still parked"


async def _write_lock(scene: Scene) -> str:
    with closing(sqlite3.connect(DataFolder(scene.data).database, isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        await asyncio.sleep(3)
        database.execute("ROLLBACK")
    return "the lock, for which every write must wait"


async def _writing_without_end(scene: Scene) -> str:
    connection, text = scene.connect(), "x" * 200_000
    task = load.message(scene.worker["handle"], kind="task")
    tasks = [await connection.data("POST", "/v0/messages", task | {"request_id": str(n)}) for n in range(100)]
    worker = scene.server.connect(scene.worker["token"])
    mail = (await worker.data("POST", "/v0/messages", load.message(scene.offender["handle"])))["message_id"]
    sends = await _repeated(scene, "/v0/messages", lambda _: load.message("owner"), 3600)
    content, uploads = bytes(32 * _MIB), []
    sha256 = hashlib.sha256(content).hexdigest()
    while len(uploads) < 100 and "RATE_LIMITED" not in uploads:
        uploads.append((await scene.upload(content, sha256))[0])
    revisions, notes = itertools.count(), []
    while len(notes) < 500 and "RATE_LIMITED" not in notes:
        note = {"expected_revision": next(revisions), "items": [{"path": "a.md", "text": f"{len(notes)}{text * 4}"}]}
        notes.append(await _outcome(connection.exchange("POST", scene.revisions, note)))
    cancels = []
    for each in tasks:
        path = f"/v0/obligations/{each['obligations'][0]['obligation_id']}/revise"
        cancels.append(await _outcome(connection.exchange("POST", path, {"action": "cancel", "note": text})))
    ack, wake = {"items": [{"message_id": mail, "stage": "read"}]}, {"adapter": "loop", "message_ids": [mail]}
    acks = await _repeated(scene, "/v0/receipts", lambda _: ack, 3000)
    wakes = await _repeated(scene, "/v0/wakes", lambda _: wake, 3000)
    told = await scene.as_owner(f"{scene.space_path}/inspect", {"kind": "inbox", "metadata": {"notice": "write_limit"}})
    stored = sum(file.stat().st_size for file in scene.data.rglob("*") if file.is_file()) / _MIB
    return (
        f"sends: {sends}; 32 MiB uploads: {_tally(uploads)}; notes: {_tally(notes)}; cancels: {_tally(cancels)}; "
        f"acks: {acks}; wakes: {wakes}; {stored:,.0f} MiB stored, {len(told['items'])} notice of it to the owner"
    )


async def _search(scene: Scene) -> str:
    queries = ["the " * 250, '"' + "the " * 250 + '"', '"' + "the " * limits.MAX_QUERY_WORD_REPEATS + '"']
    return await _repeated(scene, "/v0/mail", lambda number: {"box": "all", "query": queries[number % 3]}, 24)


async def _list_tasks(scene: Scene) -> str:
    request = {"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {"pageSize": 1}}
    return await _repeated(scene, f"/a2a/{scene.worker['actor_id']}", lambda _: request, 4, **{"A2A-Version": "1.0"})


async def _move_backlog(scene: Scene) -> str:
    [successor] = await scene.server.add_agents(1, "successor")
    path = f"{scene.space_path}/actors/{scene.worker['actor_id']}/backlog/move"
    return f"{(await scene.as_owner(path, {'to_actor_id': successor['actor_id']}))['moved']:,} moved"


IN_AN_EMPTY_STORE: dict[str, Offence] = {
    "1 MiB of `recipient_ids`": _sends(20, recipient_ids=[1] * 520_000),
    "A 6 MB manifest of numbers": _manifest(lambda _: [1] * 3_000_000),
    "256 KiB of combining marks": _sends(12, body={"text": "a" + "\u0315\u0300" * 65_535}),
    "Metadata of 105,000 keys": _sends(20, metadata={f"{number:x}": 1 for number in range(105_000)}),
    "Metadata at its limits": _sends(6, metadata={f"{n:x}": [0.5, "\n" * 100, 1, 2] for n in range(4096)}),
    "200 MB of headers, with no token": _endless_headers,
    "16 slow bodies": _slow_bodies,
    "16 padded waits": _padded_waits,
    "300 stalled chunked bodies": _stalled_chunks,
    "600 silent connections": _silent_connections,
    "500 waits whose clients have gone": _abandoned_waits,
    "Another program holds SQLite's write lock for 3 s": _write_lock,
    "At its send limit, it loops on other writes": _writing_without_end,
    "A manifest of 100,000 notes": _manifest(_many_notes),
    "That manifest, then a snapshot that deletes them all": _emptied_collection,
    "Pages and an export of items with 800 KB of metadata": _large_pages,
}
AT_A_BACKLOG: dict[str, Offence] = {
    'A search for "the" 250 times, in 50,000 messages': _search,
    "A2A ListTasks at 50,000 tasks": _list_tasks,
    "Moving a backlog of 50,000": _move_backlog,
}
