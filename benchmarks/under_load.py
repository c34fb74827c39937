"""Waiting agents, too many clients, and the first calls after a start."""

import asyncio
import resource
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable
from statistics import median

from benchmarks import load, prose, servers
from benchmarks.report import Row, Run

_SECONDS_AFTER_START = 3

_PARKED = 1000
_CROWD = 500


def allow_many_sockets() -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192), hard))


async def waits(run: Run) -> AsyncIterator[Row]:
    allow_many_sockets()
    with servers.waypost(run.work) as server:
        sender, waiter, *idle = await server.add_agents(2 + _PARKED)
        connections = [server.connect(agent["token"]) for agent in idle]
        for connection in connections:
            await connection.checked("POST", "/v0/mail")
        parked = [asyncio.create_task(each.checked("POST", "/v0/mail", {"wait_seconds": 50})) for each in connections]
        await asyncio.sleep(1)
        sending, waiting = server.connect(sender["token"]), server.connect(waiter["token"])
        plain, woken, last = [], [], None
        for _ in range(201):
            wait = asyncio.create_task(waiting.data("POST", "/v0/mail", {"wait_seconds": 50, "after_message_id": last}))
            await asyncio.sleep(0.005)
            plain.append(await load.once_ms(lambda: sending.checked("POST", "/v0/messages", load.message("owner"))))
            await asyncio.sleep(0.005)
            started = time.perf_counter()
            send = asyncio.create_task(sending.checked("POST", "/v0/messages", load.message(waiter["handle"])))
            [item] = (await wait)["items"]
            woken.append((time.perf_counter() - started) * 1000)
            last = item["message_id"]
            await send
        assert not any(task.done() for task in parked)
        for task in parked:
            task.cancel()
    measured = f"{median(woken) / median(plain):.2f}x ({median(woken):.2f} against {median(plain):.2f} ms)"
    yield Row("From a send's start to a parked wait's answer, 1,000 others parked", measured, "3x a plain send", "1.5x")


async def overload(run: Run) -> AsyncIterator[Row]:
    allow_many_sockets()
    for label, size, each in (("1 KiB", 1024, 20), ("256 KiB", 256 << 10, 4)):
        with servers.waypost(run.work) as server:
            statuses, slowest, peak = await _crowd(server, {"text": prose.english(size)}, each)
        assert set(statuses) <= {200, 429, 503}, statuses
        refused = statuses[429] + statuses[503]
        measured = f"{statuses[200]:,} stored, {refused:,} told to retry; slowest {slowest:.1f} s; {peak:.0f} MB"
        yield Row(f"500 clients sending {label}", measured, "no hang, bounded memory")


async def _crowd(server: servers.Server, body: dict[str, str], each: int) -> tuple[Counter[int], float, float]:
    agents = await server.add_agents(load.CLIENTS)
    statuses: Counter[int] = Counter()
    slowest = peak = 0.0

    async def client(number: int) -> None:
        nonlocal slowest, peak
        connection = server.connect(agents[number % len(agents)]["token"])
        for _ in range(each):
            started = time.perf_counter()
            status, _ = await connection.exchange("POST", "/v0/messages", load.message("owner", body=body))
            statuses[status] += 1
            slowest, peak = max(slowest, time.perf_counter() - started), max(peak, server.resident_mb())

    await asyncio.gather(*map(client, range(_CROWD)))
    return statuses, slowest, peak


async def _ms(call: Awaitable[object]) -> float:
    started = time.perf_counter()
    await call
    return (time.perf_counter() - started) * 1000


async def first_calls(run: Run) -> AsyncIterator[Row]:
    """While the server loads MCP in the background, and once it has."""
    early, openings, tools = [], [], []
    for _ in range(run.rounds):
        with servers.waypost(run.work) as server:
            ends = time.perf_counter() + _SECONDS_AFTER_START
            [agent] = await server.add_agents(1)
            connection = server.connect(agent["token"], Accept="application/json, text/event-stream")
            times = []
            while time.perf_counter() < ends:
                times.append(await _ms(connection.checked("POST", "/v0/messages", load.message("owner"))))
                await asyncio.sleep(0.02)
            early.append(max(times[1:]))
            openings.append(await _ms(connection.checked("POST", "/mcp", load.INITIALIZE)))
            tools.append(await _ms(load.tool_caller(server, agent["token"], "waypost_mail", "2025-11-25")({})))
    measured = f"{median(openings):.0f} ms for `initialize`, then {median(tools):.0f} ms for a tool"
    yield Row(f"The first MCP call, {_SECONDS_AFTER_START} s after a start", measured, "100 ms", "20 ms")
    yield Row("The slowest send over HTTP in those seconds, after the first", f"{median(early):.0f} ms")
