"""Calls as they go over the wire. Nothing is checked on the way, so every refusal is the server's own."""

import json
import math
import pkgutil
import re
import time
from contextlib import contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib import import_module
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import pytest

from waypost.contract import operations
from waypost.contract.errors import WaypostError
from waypost.contract.operations.operation import OPERATIONS

for _module in pkgutil.iter_modules(operations.__path__, f"{operations.__name__}."):
    import_module(_module.name)

MCP_2025, MCP_2026 = "2025-11-25", "2026-07-28"
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


class _TickingClient(httpx.Client):
    """The server's times are in milliseconds. A call that follows another gets a later one, however fast both are."""

    _next_millisecond = 0

    def send(self, request, **options):
        if (too_early := self._next_millisecond - time.time()) > 0:
            time.sleep(min(too_early, 0.001))
        answer = super().send(request, **options)
        self._next_millisecond = math.ceil(time.time() * 1000) / 1000
        return answer


http = _TickingClient(
    timeout=120,
    trust_env=False,
    # It keeps no idle connection for long enough to meet the server's own time-out.
    limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
    # Nor a cookie, which would go with every later test's calls, to any port.
    cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
)


class Record(SimpleNamespace):
    """A JSON object: `page.items[0].subject`, `item["from"]`, `"text" in item`, and equal to the same dict."""

    def __getitem__(self, name):
        return vars(self)[name]

    def __iter__(self):
        return iter(vars(self))

    def __eq__(self, other):
        return vars(self) == (vars(other) if isinstance(other, Record) else other)


def decode(text):
    return json.loads(text, object_hook=lambda fields: Record(**fields))


def encode(value):
    return json.dumps(value, default=vars, ensure_ascii=False).encode(errors="backslashreplace")


def data_of(envelope):
    if not envelope.ok:
        raise WaypostError.from_wire(json.loads(encode(envelope.error)))
    return envelope.data


@contextmanager
def refused(code, saying=None):
    """`with refused("NOT_FOUND") as refusal: …`; afterwards `refusal.value` is the error."""
    with pytest.raises(WaypostError, match=saying) as refusal:
        yield refusal
    assert refusal.value.code == code, refusal.value.to_wire()


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def over_http(url, token, name, fields):
    method, path = OPERATIONS[name].routes[0].split()
    fields = dict(fields)
    path = re.sub(r"{(\w+)}", lambda match: quote(fields.pop(match[1]), safe=""), path)
    given = {name: value for name, value in fields.items() if value is not None}
    payload = {"params": given} if method == "GET" else {"content": encode(fields)}
    headers = bearer(token) | {"content-type": "application/json"}
    answer = http.request(method, url + path, headers=headers, **payload)
    try:
        return data_of(decode(answer.text))
    except WaypostError as error:
        assert answer.status_code == error.code.http_status
        raise


def mcp_request(method, params, revision=MCP_2026):
    """The headers and body of one stateless MCP request."""
    headers = {
        "accept": "application/json, text/event-stream",
        "content-type": "application/json",
        "mcp-protocol-version": revision,
    }
    if revision == MCP_2026:
        headers |= {"mcp-method": method} | ({"mcp-name": params["name"]} if "name" in params else {})
        meta = {"protocolVersion": revision, "clientCapabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
        params = params | {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
    return headers, encode({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def post_mcp(url, token, method, params, revision=MCP_2026, path="/mcp"):
    headers, body = mcp_request(method, params, revision)
    return http.post(url + path, headers=headers | bearer(token), content=body)


def over_mcp(url, token, name, fields, revision=MCP_2026, path="/mcp?tools=all"):
    """As a program calls. An operation that has no tool goes over HTTP."""
    if OPERATIONS[name].tool is None:
        return over_http(url, token, name, fields)
    params = {"name": f"waypost_{OPERATIONS[name].tool}", "arguments": fields}
    answer = post_mcp(url, token, "tools/call", params, revision, path)
    if answer.status_code != 200:
        return data_of(decode(answer.text))
    result = decode(answer.text).result
    text, *_images = result.content
    assert decode(text.text) == result.structuredContent
    assert result.isError is not result.structuredContent.ok
    return data_of(result.structuredContent)


def as_model(url, token, name, fields):
    return over_mcp(url, token, name, fields, path="/mcp")


TRANSPORTS = {"http": over_http, "mcp": over_mcp, "model": as_model}
