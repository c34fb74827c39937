"""What one connection may take of the server. uvicorn limits none of it, and times out only between requests."""

import asyncio
import resource
import time
from functools import cache
from typing import Any, ClassVar

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from waypost.api import envelope
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError
from waypost.server.paired_writes import PairedWrites

# Requests sent ahead on one connection, before the first is answered.
_MOST_PIPELINED = 32
# Each may hold a block of headers, and anyone can open one.
MOST_UNFINISHED = 2048
_SPARE_FILES = 256
_LOOK_EVERY_SECONDS = 5


class Connection(HttpToolsProtocol):
    # Those that have not yet sent a whole request, and those between requests. The longest silent come first.
    _unfinished: ClassVar[dict["Connection", None]] = {}
    _idle: ClassVar[dict["Connection", None]] = {}

    _is_mid_request = True
    # Since the parser last gave us anything, which is to say bytes of headers, trailers or chunk sizes.
    _unparsed_bytes = 0
    # What the client has sent since `_patient_since`, and what it had left unread at `_unread_since`.
    _body_bytes = _unread_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._answers: Any = PairedWrites(transport)
        self._patient_since = self._unread_since = time.monotonic()
        self._next_look = self.loop.call_later(_LOOK_EVERY_SECONDS, self._close_if_stalled)
        self._unfinished[self] = None
        # The longest silent makes room, so that silent connections shut nobody out.
        is_full = len(self.connections) > most_connections()
        if is_full and len(self._idle) >= len(self._unfinished):
            next(iter(self._idle))._refuse(None)
        elif is_full or len(self._unfinished) > MOST_UNFINISHED:
            busy = WaypostError(Code.STORAGE_UNAVAILABLE, "The server has too many connections. Try again.")
            next(iter(self._unfinished))._refuse(busy)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        self._unlist()
        super().connection_lost(exc)

    def handle_websocket_upgrade(self) -> None:
        self._next_look.cancel()
        self._is_mid_request = False
        super().handle_websocket_upgrade()

    def _unlist(self) -> None:
        self._unfinished.pop(self, None)
        self._idle.pop(self, None)

    def data_received(self, data: bytes) -> None:
        self._unlist()
        self._unparsed_bytes += len(data)
        if not self._is_mid_request:
            self._is_mid_request, self._patient_since, self._body_bytes = True, time.monotonic(), 0
        super().data_received(data)
        # Headers that have ended are for the assembly to measure.
        if not self._is_mid_request:
            return
        if self._unparsed_bytes > limits.MAX_HEADER_BYTES or len(self.headers or ()) > limits.MAX_HEADER_LINES:
            self._refuse(envelope.headers_too_large())
        else:
            self._unfinished[self] = None

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= _MOST_PIPELINED:
            self.transport.abort()
            raise OverflowError("Raising is the only way to stop the parser.")
        self._unparsed_bytes, self._is_mid_request = 0, True
        super().on_headers_complete()
        if self._is_being_read():
            self.cycle.transport = self._answers

    def on_body(self, body: bytes) -> None:
        self._unparsed_bytes = 0
        self._body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._unparsed_bytes, self._is_mid_request = 0, False
        if self._is_being_read() and self.cycle.response_complete:
            # It was answered before its body ended, and the rest of the body has cancelled uvicorn's timer.
            self._idle[self] = None
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.transport.close)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._answers.flush()
        if not self.pipeline:
            # Nobody will read what is left of a refused request's body.
            self.cycle.body.clear()
            if not (self._is_mid_request or self.transport.is_closing()):
                self._idle[self] = None
        super().on_response_complete()

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def _close_if_stalled(self) -> None:
        self._next_look = self.loop.call_later(_LOOK_EVERY_SECONDS, self._close_if_stalled)
        now, unread = time.monotonic(), self.transport.get_write_buffer_size()
        if unread == 0 or unread != self._unread_bytes:
            self._unread_bytes, self._unread_since = unread, now
        # While we are not reading, the silence is not the client's.
        if self.flow.read_paused or self._body_bytes >= envelope.SMALL_BYTES:
            self._body_bytes, self._patient_since = 0, now
        if now - self._unread_since >= self.timeout_keep_alive:
            self.transport.abort()
        elif self._is_mid_request and now - self._patient_since >= limits.MAX_SILENT_SECONDS:
            # One that has asked nothing yet might take a refusal for the answer to its first request.
            self._refuse(envelope.too_slow() if self.scope else None)

    def _is_being_read(self) -> bool:
        """Whether the latest request that the parser began has reached the application."""
        return bool(self.cycle) and self.cycle.scope is self.scope

    def _refuse(self, error: WaypostError | None) -> None:
        self._unlist()
        if self.transport.is_closing():
            return
        is_serving = bool(self.cycle) and not self.cycle.response_complete
        # An answer may be written only where no other has begun, and none is owed to an earlier request.
        may_answer = not (self.cycle.response_started or self.pipeline) if self._is_being_read() else not is_serving
        if error and may_answer:
            answer = envelope.failure(error)
            lines = [b"%s: %s\r\n" % header for header in [*answer.headers, (b"connection", b"close")]]
            self.transport.write(b"".join([STATUS_LINE[answer.status], *lines, b"\r\n", answer.body]))
        if is_serving:
            self.cycle.disconnected = True
        self.transport.close()


@cache
def most_connections() -> int:
    """Fewer where the system allows few files, since the store must be able to open its own."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return limits.MAX_CONNECTIONS
    return min(limits.MAX_CONNECTIONS, max(files - _SPARE_FILES, files // 2))
