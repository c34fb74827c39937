"""JSON over raw ASGI: bounded request bodies in, enveloped answers out."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from itertools import chain
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json
from starlette.types import Message, Receive, Scope, Send

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, invalid, too_large
from waypost.store import clock

Headers = Mapping[bytes, bytes]
SMALL_BYTES = 16 << 10
PRIVATE = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_JSON = [(b"content-type", b"application/json"), *PRIVATE]


class JsonAnswer:
    __slots__ = ("body", "headers", "status")

    def __init__(self, body: bytes, status: int = 200) -> None:
        self.body = body
        self.status = status
        self.headers = [*_JSON, (b"content-length", b"%d" % len(body))]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status, "headers": self.headers})
        if len(self.body) > SMALL_BYTES:
            # The next send returns only once the client has taken this, so until then the request counts as open.
            await send({"type": "http.response.body", "body": self.body, "more_body": True})
            await send({"type": "http.response.body", "body": b""})
        else:
            await send({"type": "http.response.body", "body": self.body})


def success(data: BaseModel | dict[str, Any], request_id: str | None = None) -> JsonAnswer:
    return JsonAnswer(to_json({"ok": True, "request_id": request_id or clock.new_id("req"), "data": data}))


def failure(error: WaypostError, request_id: str | None = None) -> JsonAnswer:
    envelope = {"ok": False, "request_id": request_id or clock.new_id("req"), "error": error.to_wire()}
    answer = JsonAnswer(to_json(envelope), error.code.http_status)
    if error.retryable:
        answer.headers.append((b"retry-after", b"%d" % math.ceil(error.details.get("retry_after_ms", 1000) / 1000)))
    if error.code is Code.UNAUTHENTICATED:
        answer.headers.append((b"www-authenticate", b"Bearer"))
    return answer


def internal_error() -> WaypostError:
    return WaypostError(Code.INTERNAL_ERROR, "The server hit a bug. Its log has the cause; please report it.")


def content_length(headers: Headers) -> int | None:
    """The declared length, if any. The HTTP server has already refused a value that is not a number."""
    return int(headers[b"content-length"]) if b"content-length" in headers else None


async def body_chunks(receive: Receive) -> AsyncIterator[bytes]:
    more = True
    while more:
        chunk, more = _chunk_of(await receive())
        yield chunk


async def read_body(
    receive: Receive,
    headers: Headers,
    limit: int = limits.MAX_JSON_BYTES,
    when_large: Callable[[], Awaitable[Receive]] | None = None,
) -> bytes:
    """`when_large` is awaited once the body is declared or found to be large, and gives the way to read the rest."""
    body, more = bytearray(), True
    declared = content_length(headers) or 0
    while (size := max(declared, len(body))) <= limit:
        if when_large and size > SMALL_BYTES:
            receive, when_large = await when_large(), None
        if not more:
            return bytes(body)
        chunk, more = _chunk_of(await receive())
        body += chunk
    raise too_large("The request body", limit, "bytes")


def replaying(body: bytes, receive: Receive) -> Receive:
    """For handing a request to a library after its body has been read here."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def require_small_headers(scope: Scope) -> None:
    headers = scope["headers"]
    size = len(scope["path"]) + len(scope["query_string"]) + sum(map(len, chain.from_iterable(headers)))
    if size > limits.MAX_HEADER_BYTES or len(headers) > limits.MAX_HEADER_LINES:
        raise headers_too_large()


def headers_too_large() -> WaypostError:
    return too_large("The header block", limits.MAX_HEADER_BYTES, f"bytes or {limits.MAX_HEADER_LINES} lines")


def too_slow() -> WaypostError:
    return WaypostError(
        Code.STORAGE_UNAVAILABLE,
        f"The request stalled for {limits.MAX_SILENT_SECONDS} seconds before its end. Send it again.",
    )


def _chunk_of(event: Mapping[str, Any]) -> tuple[bytes, bool]:
    if event["type"] == "http.disconnect":
        raise invalid("The request was cut off before its end.")
    return event.get("body", b""), event.get("more_body", False)
