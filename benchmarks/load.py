"""Clients that send, the same way to each server and over each interface."""

import asyncio
import itertools
import statistics
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_core import from_json

from benchmarks import prose
from benchmarks.servers import Server
from benchmarks.wire import Connection

Call = Callable[[], Awaitable[Any]]
CLIENTS = 32
_HOST = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _HOST}
_bodies = itertools.cycle([prose.english(1024) for _ in range(4000)])


def message(recipient: str, **fields: Any) -> dict[str, Any]:
    body = {"text": next(_bodies)}
    return {"request_id": uuid.uuid4().hex, "recipient_ids": [recipient], "subject": "Report", "body": body, **fields}


def tool_caller(server: Server, token: str, tool: str, revision: str) -> Callable[[dict[str, Any]], Awaitable[bytes]]:
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": revision}
    parameters: dict[str, Any] = {"name": tool}
    if revision >= "2026":
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        prefix = "io.modelcontextprotocol/"
        parameters["_meta"] = {f"{prefix}protocolVersion": revision, f"{prefix}clientCapabilities": {}}
    connection = server.connect(token, **headers)

    async def call(arguments: dict[str, Any]) -> bytes:
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters | {"arguments": arguments}}
        answer = await connection.checked("POST", "/mcp", request)
        assert b'"isError":false' in answer, answer[:300]
        return answer

    return call


def senders(server: Server, agents: list[dict[str, Any]], mcp_revision: str | None = None) -> list[Call]:
    """Each agent writes to the next."""

    def sender(agent: dict[str, Any], recipient: str) -> Call:
        if mcp_revision:
            call = tool_caller(server, agent["token"], "waypost_send", mcp_revision)
            return lambda: call(message(recipient))
        connection = server.connect(agent["token"])
        return lambda: connection.checked("POST", "/v0/messages", message(recipient))

    return [sender(agent, agents[(n + 1) % len(agents)]["handle"]) for n, agent in enumerate(agents)]


def task_doers(server: Server, agents: list[dict[str, Any]], *, for_team: bool) -> list[Call]:
    """A call is a whole task: an agent sends it, and the next opens or claims it, and completes it with 1 KiB."""

    def doer(asker: dict[str, Any], worker: dict[str, Any]) -> Call:
        asking, working = server.connect(asker["token"]), server.connect(worker["token"])

        async def whole_task() -> None:
            task = message("team" if for_team else worker["handle"], kind="task")
            message_id = (await asking.data("POST", "/v0/messages", task))["message_id"]
            if for_team:
                await working.checked("POST", "/v0/tasks/claim", {"message_id": message_id})
            else:
                await working.checked("POST", f"/v0/messages/{message_id}/open", {})
            await working.checked("POST", f"/v0/obligations/{message_id}/complete", {"result": next(_bodies)})

        return whole_task

    return [doer(agent, agents[(n + 1) % len(agents)]) for n, agent in enumerate(agents)]


async def peer_agents(server: Server, count: int) -> list[str]:
    connection = Connection(server.port, {})
    answers = [await connection.checked("POST", "/actors", {"preferredUsername": None}) for _ in range(count)]
    return [from_json(answer)["preferredUsername"] for answer in answers]


def peer_senders(server: Server, names: list[str]) -> list[Call]:
    def sender(name: str, recipient: str) -> Call:
        connection = Connection(server.port, {"X-Agent-Name": name})
        note = {"type": "Note", "to": [recipient], "summary": "Report"}
        return lambda: connection.checked("POST", f"/actors/{name}/outbox", note | {"content": next(_bodies)})

    return [sender(name, names[(n + 1) % len(names)]) for n, name in enumerate(names)]


async def per_second(calls: list[Call], total: int) -> float:
    """Every client calls again as soon as it is answered, until `total` calls are made."""
    tickets = iter(range(total))

    async def client(call: Call) -> None:
        for _ in tickets:
            await call()

    started = time.perf_counter()
    await asyncio.gather(*map(client, calls))
    return total / (time.perf_counter() - started)


async def sustained(calls: list[Call], untimed: int, timed: int) -> float:
    """The timed calls follow untimed ones with no pause, so they inherit about as much indexing as they leave."""
    await per_second(calls, untimed)
    return await per_second(calls, timed)


async def once_ms(call: Call) -> float:
    started = time.perf_counter()
    await call()
    return (time.perf_counter() - started) * 1000


async def median_ms(call: Call, times: int = 21) -> float:
    return statistics.median([await once_ms(call) for _ in range(times)])
