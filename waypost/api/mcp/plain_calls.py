"""Recognising a well-formed `tools/call`, which is nearly all traffic, so that it can be answered without a session.

For each 2025 request the SDK builds a transport, streams and tasks, at twice the cost of a send. Its own checks
decide here what is well formed; anything else is left for it to answer.
"""

from typing import Any, NamedTuple

from starlette.types import Scope

from waypost.api import mcp_internals
from waypost.api.mcp.tools import TOOLS, Json, Tool


class PlainCall(NamedTuple):
    rpc_id: int | str
    tool: Tool
    arguments: Json
    meta: Json
    # Whether it is of 2026-07-28 or later, whose results carry more fields.
    is_modern: bool


def recognise(scope: Scope, message: Any) -> PlainCall | None:
    match message:
        case {"jsonrpc": "2.0", "method": "tools/call", "id": int() | str() as rpc_id, "params": {"name": str(name)}}:
            if len(message) > 4 or isinstance(rpc_id, bool) or not str(rpc_id).isprintable() or name not in TOOLS:
                return None
        case _:
            return None
    version = mcp_internals.version_of_sound_call(scope, message)
    if version is None:
        return None
    arguments, meta = (message["params"].get(key) or {} for key in ("arguments", "_meta"))
    return PlainCall(rpc_id, TOOLS[name], arguments, meta, mcp_internals.is_modern(version))
