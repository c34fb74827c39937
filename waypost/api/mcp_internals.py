"""All that Waypost takes from the MCP SDK beyond its documented API. Read this file when upgrading the SDK.

It patches nothing. A test holds the other modules to the SDK's server, its types and its OAuth provider interface.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.streamable_http import check_accept_headers
from mcp.shared.inbound import InboundModernRoute, classify_inbound_request, find_duplicated_routing_header
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from starlette.requests import Request
from starlette.types import Scope

__all__ = ["AuthorizationHandler", "ClientAuthenticator", "RegistrationHandler", "RevocationHandler", "TokenHandler"]

_HEADERS_THAT_IT_CHECKS = (b"accept", b"content-type", b"mcp-")


def version_of_sound_call(scope: Scope, message: dict[str, Any]) -> str | None:
    """The protocol version of a `tools/call` that passes the checks of the SDK's own transport, or else None."""
    headers = _sound_headers(tuple([line for line in scope["headers"] if line[0].startswith(_HEADERS_THAT_IT_CHECKS)]))
    if headers is None:
        return None
    version = headers.get("mcp-protocol-version", types.DEFAULT_NEGOTIATED_VERSION)
    if is_modern(version) and not isinstance(classify_inbound_request(message, headers=headers), InboundModernRoute):
        return None
    try:
        validate_client_request("tools/call", version, message["params"])
    except ValidationError:
        return None
    return version


# A host sends the same ones with every call of a tool.
@lru_cache(maxsize=64)
def _sound_headers(raw_lines: tuple[tuple[bytes, bytes], ...]) -> Mapping[str, str] | None:
    request = Request({"type": "http", "headers": raw_lines})
    lines = request.headers.items()
    headers = dict(lines)
    is_json = headers.get("content-type", "").partition(";")[0] == "application/json"
    is_sound = is_json and check_accept_headers(request)[0] and not find_duplicated_routing_header(lines)
    return headers if is_sound else None


def is_modern(version: str) -> bool:
    """Whether it is 2026-07-28 or later, which has no handshake."""
    return version not in HANDSHAKE_PROTOCOL_VERSIONS


def modern_result_fields(server: Server[Any]) -> dict[str, Any]:
    """What the SDK adds to each result in those versions."""
    return {"resultType": "complete", "_meta": {types.SERVER_INFO_META_KEY: server.server_info_stamp}}
