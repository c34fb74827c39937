"""Recognising a well-formed `tools/call`, which is nearly all traffic, so that it can be answered without a session.

For each 2025 request the SDK builds a transport, streams and tasks, at twice the cost of a send. Its own checks
decide here what is well formed; anything else is left for it to answer.
"""

from typing import Any, NamedTuple

from mcp.server.streamable_http import check_accept_headers
from mcp.shared.inbound import InboundModernRoute, classify_inbound_request, find_duplicated_routing_header
from mcp.types import DEFAULT_NEGOTIATED_VERSION
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from starlette.requests import Request
from starlette.types import Scope

from waypost.api.mcp.tools import TOOLS, Json, Tool


class PlainCall(NamedTuple):
    rpc_id: int | str
    tool: Tool
    arguments: Json
    # Whether it is of 2026-07-28 or later, whose results carry more fields.
    is_modern: bool


def recognise(scope: Scope, message: Any) -> PlainCall | None:
    match message:
        case {"jsonrpc": "2.0", "method": "tools/call", "id": int() | str() as rpc_id, "params": {"name": str(name)}}:
            if len(message) > 4 or isinstance(rpc_id, bool) or not str(rpc_id).isprintable() or name not in TOOLS:
                return None
        case _:
            return None
    request = Request(scope)
    lines = request.headers.items()
    headers = dict(lines)
    is_json = headers.get("content-type", "").partition(";")[0] == "application/json"
    if not (is_json and check_accept_headers(request)[0]) or find_duplicated_routing_header(lines):
        return None
    version = headers.get("mcp-protocol-version", DEFAULT_NEGOTIATED_VERSION)
    is_modern = version not in HANDSHAKE_PROTOCOL_VERSIONS
    if is_modern and not isinstance(classify_inbound_request(message, headers=headers), InboundModernRoute):
        return None
    try:
        validate_client_request("tools/call", version, message["params"])
    except ValidationError:
        return None
    return PlainCall(rpc_id, TOOLS[name], message["params"].get("arguments") or {}, is_modern)
