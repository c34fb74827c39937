"""JSON over raw ASGI: bounded request bodies in, enveloped answers out."""

import asyncio
import math
from collections.abc import AsyncIterator, Mapping
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json
from starlette.types import Receive, Scope, Send

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, invalid, too_large
from waypost.store import clock

Headers = Mapping[bytes, bytes]
SMALL_BYTES = 16 << 10
_STALL_SECONDS = 30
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
    """The HTTP server has already refused one that is not a number."""
    return int(headers[b"content-length"]) if b"content-length" in headers else None


async def body_chunks(receive: Receive) -> AsyncIterator[bytes]:
    more = True
    while more:
        chunk, more = _chunk_of(await receive())
        yield chunk


async def read_body(receive: Receive, headers: Headers) -> bytes:
    body, more = b"", True
    size = content_length(headers) or 0
    while more and size <= limits.MAX_JSON_BYTES:
        chunk, more = _chunk_of(await (_before_long(receive) if size > SMALL_BYTES else receive()))
        body += chunk
        size = len(body)
    if size > limits.MAX_JSON_BYTES:
        raise too_large("The request body", limits.MAX_JSON_BYTES, "bytes")
    return body


async def _before_long(receive: Receive) -> Mapping[str, Any]:
    """A client that vanished midway must not keep its turn for ever."""
    try:
        return await asyncio.wait_for(receive(), _STALL_SECONDS)
    except TimeoutError:
        return {"type": "http.disconnect"}


def _chunk_of(event: Mapping[str, Any]) -> tuple[bytes, bool]:
    if event["type"] == "http.disconnect":
        raise invalid("The request was cut off before its end.")
    return event.get("body", b""), event.get("more_body", False)
