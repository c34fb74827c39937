"""The bridge in a folder that is not connected: an MCP server with no tools, so that the host reports no fault."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, BinaryIO

_METHOD_NOT_FOUND = -32601
REASON = "This folder has no Waypost agent. Run `waypost connect HOST --install` in it, and start the host anew."


def serve_nothing(lines: Iterable[bytes], output: BinaryIO) -> None:
    for line in lines:
        # A notification has no id, and gets no answer.
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            request = json.loads(line)
            output.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **_answer(request)}).encode() + b"\n")
            output.flush()


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    """A host that tries a revision without `initialize` takes the error as a sign to use that."""
    server = {"name": "waypost", "version": "unconnected"}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server},
        "tools/list": {"tools": []},
        "ping": {},
    }
    if request["method"] in results:
        return {"result": results[request["method"]]}
    return {"error": {"code": _METHOD_NOT_FOUND, "message": REASON}}
