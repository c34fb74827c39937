"""MCP over standard input and output, relayed to the mailbox's `/mcp`.

The server keeps no session, so each message is one HTTP request, and a restart between two of them goes unnoticed.
"""

import json
import re
import threading
import time
from collections.abc import Iterable
from typing import Any, BinaryIO

import httpx

from waypost.client.addresses import Addresses
from waypost.client.connection import CONNECT_SECONDS, new_request_id
from waypost.client.errors import LocalError, NotReached
from waypost.client.profiles import Profile
from waypost.client.rotation import profile_after
from waypost.contract import limits
from waypost.contract.errors import WaypostError
from waypost.contract.fields import Retryable
from waypost.contract.operations import agent, integrations  # noqa: F401 (importing them fills OPERATIONS)
from waypost.contract.operations.operation import OPERATIONS

# Hosts drop a call after a minute, and the server recognises a repeated send for as long.
PATIENCE_SECONDS = 15
_TIMEOUT = httpx.Timeout(limits.MAX_WAIT_SECONDS + 5, connect=CONNECT_SECONDS)
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_HEADER_VALUE = re.compile(r"[!-~]{1,256}")
# A send is left without a key, so that the server goes on recognising a model that repeats itself.
_KEYED_TOOLS = {
    f"waypost_{operation.tool}"
    for operation in OPERATIONS.values()
    if operation.tool and issubclass(operation.request, Retryable) and not operation.recognises_repeats
}

Json = dict[str, Any]


class McpConnection:
    def __init__(self, profile: Profile, *, all_tools: bool = False) -> None:
        self._path = "/mcp?tools=all" if all_tools else "/mcp"
        self._version: str | None = None
        self._use(profile)

    def request(self, message: Json, timeout: httpx.Timeout = _TIMEOUT) -> Json:
        """The JSON-RPC answer. A token that was rotated meanwhile is taken from the profile."""
        tried = self._profile
        try:
            answer = self._post(message, timeout)
        except WaypostError as refusal:
            self._use(profile_after(refusal, tried))
            answer = self._post(message, timeout)
        if message["method"] == "initialize":
            self._version = _part(answer, "result").get("protocolVersion")
        return answer

    def _use(self, profile: Profile) -> None:
        self._addresses = Addresses([profile.url, *profile.fallback_urls], profile.token.strip(), profile.tls)
        self._profile = profile

    def _post(self, message: Json, timeout: httpx.Timeout) -> Json:
        params = _part(message, "params")
        routing = {
            "mcp-protocol-version": _part(params, "_meta").get(_VERSION_KEY, self._version),
            "mcp-method": message["method"],
            "mcp-name": params.get("name"),
        }
        headers = {name: str(value) for name, value in routing.items() if value and _HEADER_VALUE.fullmatch(str(value))}
        headers |= {"accept": "application/json, text/event-stream", "content-type": "application/json"}
        # A lone surrogate goes on as its escape, for the server to refuse.
        content = json.dumps(message, ensure_ascii=False).encode(errors="backslashreplace")
        return self._addresses.exchange(
            lambda http: _answer(http.post(self._path, content=content, headers=headers, timeout=timeout))
        )


class Bridge:
    def __init__(self, connection: McpConnection, output: BinaryIO) -> None:
        self._connection = connection
        self._output = output
        self._writing = threading.Lock()

    def serve(self, lines: Iterable[bytes]) -> None:
        """Each request has a thread, so that a wait for mail holds up no other call."""
        calls: list[threading.Thread] = []
        for line in filter(bytes.strip, lines):
            if request := self._read(line):
                calls = [call for call in calls if call.is_alive()]
                calls.append(threading.Thread(target=self._relay, args=[request], daemon=True))
                calls[-1].start()
        deadline = time.monotonic() + CONNECT_SECONDS
        for call in calls:
            call.join(max(0, deadline - time.monotonic()))

    def _read(self, line: bytes) -> Json | None:
        """A request. A notification means nothing to a server that keeps no session."""
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return self._write(None, _error(_PARSE_ERROR, "That line is not JSON."))
        if not isinstance(message, dict):
            return self._write(None, _error(_INVALID_REQUEST, "A line must hold one JSON-RPC object."))
        return message if "method" in message and "id" in message else None

    def _relay(self, request: Json) -> None:
        params = _part(request, "params")
        arguments = _part(params, "arguments")
        if str(params.get("name")) in _KEYED_TOOLS and not arguments.get("request_id"):
            # An answer may be lost in a restart, and the write is then repeated.
            arguments["request_id"] = new_request_id()
        try:
            answer = self._patiently(request)
        except (NotReached, LocalError, WaypostError) as fault:
            answer = _error(_INTERNAL_ERROR, str(fault))
        self._write(request["id"], answer)

    def _patiently(self, request: Json) -> Json:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return self._connection.request(request)
            except NotReached as fault:
                if time.monotonic() > deadline:
                    raise NotReached(f"{fault} This call is not confirmed. Try it again later.") from None
                time.sleep(0.5)

    def _write(self, request_id: Any, answer: Json) -> None:
        with self._writing:
            self._output.write(json.dumps({**answer, "jsonrpc": "2.0", "id": request_id}).encode() + b"\n")
            self._output.flush()


def _answer(response: httpx.Response) -> Json:
    try:
        body = response.json()
        if "jsonrpc" in body:
            return dict(body)
        refusal = WaypostError.from_wire(body["error"])
    except (ValueError, KeyError, TypeError):
        raise NotReached(f"/mcp answered with HTTP {response.status_code}, and not as Waypost does") from None
    raise refusal


def _part(message: Json, name: str) -> Json:
    return part if isinstance(part := message.get(name), dict) else {}


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}
