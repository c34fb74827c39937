"""The only way into Reflex's backend. It ties each tab to a sign-in, and keeps the cookie out of Reflex."""

import asyncio
import hashlib
import secrets
from typing import Protocol
from urllib.parse import urlencode

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waypost.api.credentials import COOKIE
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, forbidden, invalid, not_found, too_large
from waypost.service import Admin, Service

SOCKET_PATH = "/_event"
UPLOAD_PATH = "/_upload"
PING_PATH = "/ping"
MAX_UPLOAD_BYTES = limits.MAX_BLOB_BYTES * limits.MAX_MESSAGE_ATTACHMENTS + limits.MAX_JSON_BYTES
SIGNED_OUT = ""

# Enough for an hour of heartbeats, after which a page connects anew.
_SIGNED_OUT_BYTES, _LEAST_FRAME_BYTES = 256 << 10, 1 << 10
_TAB_HEADER = b"reflex-client-token"
_SECRET_HEADERS = (b"cookie", b"authorization", b"proxy-authorization", _TAB_HEADER)


class Tabs(Protocol):
    """The states that Reflex holds, by key."""

    def is_open(self, key: str) -> bool: ...

    async def forget(self, key: str) -> None: ...


class Gate:
    def __init__(self, service: Service, backend: ASGIApp, pages: ASGIApp, tabs: Tabs) -> None:
        self._service = service
        self._backend = backend
        self._pages = pages
        self._tabs = tabs
        self._signed_out_sockets = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].rstrip("/")
        if scope["type"] == "websocket" and path == SOCKET_PATH:
            await self._admit_socket(scope, receive, send)
        elif path == UPLOAD_PATH and scope.get("method") == "POST":
            await self._admit_upload(scope, receive, send)
        elif scope["type"] == "websocket" or path.startswith((SOCKET_PATH, UPLOAD_PATH)):
            raise not_found("route")
        elif path == PING_PATH:
            await self._backend(scope, receive, send)
        else:
            await self._pages(scope, receive, send)

    async def _admit_socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A signed-out visitor is let in too, for the guard to send to the sign-in page."""
        _require_origin(scope)
        try:
            admin = await self._admin_of(scope)
        except WaypostError as refusal:
            if refusal.code is not Code.UNAUTHENTICATED:
                raise
            await self._serve_signed_out(scope, receive, send)
        else:
            key = _state_key(admin, HTTPConnection(scope).query_params.get("token", ""))
            await self._serve_while_signed_in(admin, _socket_scope(_id_of(admin), key, scope), receive, send)

    async def _serve_signed_out(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Forget the tab's state when its socket closes.

        Reflex keeps it for an hour, so strangers could fill memory.
        """
        if self._signed_out_sockets >= limits.MAX_SIGNED_OUT_SOCKETS:
            raise WaypostError(Code.RATE_LIMITED, "Too many visitors who are not signed in are connected.")
        key = secrets.token_hex()
        self._signed_out_sockets += 1
        try:
            await self._backend(_socket_scope(SIGNED_OUT, key, scope), _saying_little(receive), send)
        finally:
            self._signed_out_sockets -= 1
            await self._tabs.forget(key)

    async def _serve_while_signed_in(self, admin: Admin, scope: Scope, receive: Receive, send: Send) -> None:
        """Closing the socket stops every kind of push at once.

        The tab reconnects signed out, and is wiped; or with another role, and gets a new state.
        """
        closed = False

        async def send_until_closed(message: Message) -> None:
            nonlocal closed
            if not closed:
                closed = message["type"] == "websocket.close"
                await send(message)

        async def close_at_the_end() -> None:
            await self._service.sign_ins.wait_for_change(admin)
            await send_until_closed({"type": "websocket.close"})

        watch = asyncio.create_task(close_at_the_end())
        try:
            await self._backend(scope, receive, send_until_closed)
        finally:
            watch.cancel()

    async def _admit_upload(self, scope: Scope, receive: Receive, send: Send) -> None:
        admin = await self._admin_of(scope)
        _require_origin(scope)
        headers = Headers(scope=scope)
        if not (length := headers.get("content-length", "")).isdecimal():
            raise invalid("An upload needs a Content-Length.")
        if int(length) > MAX_UPLOAD_BYTES:
            raise too_large("The upload", MAX_UPLOAD_BYTES, "bytes")
        tab = headers.get(_TAB_HEADER.decode(), "")
        # A duplicated tab gets a new token from Reflex itself. That token is already its state's key, so it is not
        # hashed again.
        key = tab if self._tabs.is_open(tab) else _state_key(admin, tab)
        await self._backend(
            {**scope, "headers": [*_headers_for(_id_of(admin), scope), (_TAB_HEADER, key.encode())]}, receive, send
        )

    async def _admin_of(self, scope: Scope) -> Admin:
        return await self._service.sign_ins.by_cookie(HTTPConnection(scope).cookies.get(COOKIE, ""))


def _id_of(admin: Admin) -> str:
    return admin.sign_in_id or SIGNED_OUT


def _saying_little(receive: Receive) -> Receive:
    """A page that is signed out has only a few short things to say. Past that, its socket is closed."""
    room = _SIGNED_OUT_BYTES

    async def receive_within_room() -> Message:
        nonlocal room
        event = await receive()
        room -= max(len(event.get("text") or event.get("bytes") or ""), _LEAST_FRAME_BYTES)
        return event if room >= 0 else {"type": "websocket.disconnect", "code": WS_1008_POLICY_VIOLATION}

    return receive_within_room


def _require_origin(scope: Scope) -> None:
    """The assembly has already refused any Origin that is not trusted."""
    if "origin" not in Headers(scope=scope):
        raise forbidden("This needs an Origin header, as a browser sends from the dashboard.")


def _state_key(admin: Admin, tab_token: str) -> str:
    """The key includes the sign-in, so that someone who learns a tab's token can't use it to reach its state.

    It includes her roles too, so that what a tab read under one role is never sent to it under another.
    """
    return hashlib.sha256(f"{admin.sign_in_id}\0{admin.standings}\0{tab_token}".encode()).hexdigest()


def _socket_scope(sign_in_id: str, key: str, scope: Scope) -> Scope:
    query = {**HTTPConnection(scope).query_params, "token": key}
    return {**scope, "query_string": urlencode(query).encode(), "headers": _headers_for(sign_in_id, scope)}


def _headers_for(sign_in_id: str, scope: Scope) -> list[tuple[bytes, bytes]]:
    """The headers without credentials, because Reflex stores headers in state, sends them to the page and logs them."""
    return [
        *(header for header in scope["headers"] if header[0] not in _SECRET_HEADERS),
        (b"cookie", sign_in_id.encode()),
    ]
