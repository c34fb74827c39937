"""MCP over standard input and output, relayed to the mailbox."""

import asyncio
import json
import threading
import time
import traceback
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from waypost.client.connection import CONNECT_SECONDS, new_request_id
from waypost.client.errors import LocalError, NotReached, SignInWanted
from waypost.client.hosts import file_arguments, reserving
from waypost.client.hosts.leases import Renewer
from waypost.client.hosts.mcp_connection import Json, McpConnection, part
from waypost.contract.errors import WaypostError
from waypost.contract.operations.operation import OPERATIONS

# Hosts drop a call after a minute, and the server recognises a repeated send for as long.
PATIENCE_SECONDS = 15
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603


@cache
def _keyed_tools() -> set[str]:
    """The tools whose calls get a `request_id` from the bridge.

    A send gets none: without one, the server recognises a model that sends the same message twice.
    """
    # Imported at the first call of a tool, since a host waits for the bridge to start.
    from waypost.contract.fields import Retryable
    from waypost.contract.operations import agent, integrations  # noqa: F401 (importing them fills OPERATIONS)

    return {
        f"waypost_{operation.tool}"
        for operation in OPERATIONS.values()
        if operation.tool and issubclass(operation.request, Retryable) and not operation.recognises_repeats
    }


class _Call(NamedTuple):
    rpc_id: Any
    is_waiting_claim: bool


class Bridge:
    def __init__(self, connection: McpConnection, output: BinaryIO) -> None:
        self._connection = connection
        self._output = output
        self._writing = threading.Lock()
        self._folder = Path.cwd()
        self._renewer = Renewer(connection)
        self._files = file_arguments.FileArguments(connection, self._folder)
        self._calls: dict[asyncio.Task[None], _Call] = {}

    def serve(self, lines: Iterable[bytes]) -> None:
        """This thread only reads. Calls and renewals run side by side in another, so that a wait holds up nothing."""
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        for line in filter(bytes.strip, lines):
            if message := self._read(line):
                loop.call_soon_threadsafe(self._take, message)
        asyncio.run_coroutine_threadsafe(self._close(), loop).result()

    def _read(self, line: bytes) -> Json | None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return self._write(None, _error(_PARSE_ERROR, "That line is not JSON."))
        if not isinstance(message, dict):
            return self._write(None, _error(_INVALID_REQUEST, "A line must hold one JSON-RPC object."))
        return message if "method" in message else None

    def _take(self, message: Json) -> None:
        params = part(message, "params")
        if "id" in message:
            waits = params.get("name") == "waypost_claim" and bool(part(params, "arguments").get("wait_seconds"))
            task = asyncio.create_task(self._relay(message))
            self._calls[task] = _Call(message["id"], waits)
            task.add_done_callback(self._calls.pop)
        elif message["method"] == "notifications/cancelled":
            # Cancelling closes the call's connection, which is what tells the server to take no task for it.
            for task, call in self._calls.items():
                if call.rpc_id == params.get("requestId"):
                    task.cancel()

    async def _close(self) -> None:
        """The host has gone. Its last calls get a moment to finish, but no task is taken or kept for it."""
        self._renewer.close()
        for task, call in self._calls.items():
            if call.is_waiting_claim:
                task.cancel()
        if self._calls:
            await asyncio.wait(self._calls, timeout=CONNECT_SECONDS)

    async def _relay(self, request: Json) -> None:
        try:
            answer = await (self._call_tool if request["method"] == "tools/call" else self._patiently)(request)
        except (NotReached, LocalError, WaypostError) as fault:
            answer = _error(_INTERNAL_ERROR, str(fault))
        except Exception as fault:
            # A call with no answer would hold the host until its own time runs out.
            traceback.print_exc()
            answer = _error(_INTERNAL_ERROR, f"The bridge failed ({type(fault).__name__}). The call is not confirmed.")
        if request["method"] == "tools/list":
            reserving.reword(tools := part(answer, "result").get("tools", []))
            file_arguments.offer(tools)
        # A host that is slow to read must not hold up the renewals.
        await asyncio.to_thread(self._write, request["id"], answer)

    async def _call_tool(self, request: Json) -> Json:
        params = part(request, "params")
        tool = str(params.get("name"))
        if params.get("arguments") is None:
            params["arguments"] = {}
        arguments = part(params, "arguments")
        if tool in _keyed_tools() and not arguments.get("request_id"):
            # An answer may be lost in a restart, and the write is then repeated.
            arguments["request_id"] = new_request_id()
        if tool in reserving.TOOLS:
            arguments |= await asyncio.to_thread(reserving.in_repository_terms, arguments, self._folder)
        self._renewer.note_call()
        answer = await self._files.call(request, self._patiently)
        self._renewer.follow(tool, part(answer, "result", "structuredContent", "data"), arguments.get("paths", ()))
        return answer

    async def _patiently(self, request: Json) -> Json:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return await self._connection.request(request)
            except SignInWanted:
                # Waiting can't mend that, and a host would give up on the bridge before it heard the cause.
                raise
            except NotReached as fault:
                if time.monotonic() > deadline:
                    raise NotReached(f"{fault} This call is not confirmed. Try it again later.") from None
                await asyncio.sleep(0.5)

    def _write(self, request_id: Any, answer: Json) -> None:
        with self._writing:
            self._output.write(json.dumps({**answer, "jsonrpc": "2.0", "id": request_id}).encode() + b"\n")
            self._output.flush()


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}
