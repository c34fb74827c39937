"""Connections straight to a server, for small JSON calls. `Addresses` uses them as it uses httpx's.

It only carries bytes. A proxy, an unusual address, a file and a call that may be cancelled all go through httpx.
"""

import re
import ssl
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection
from typing import NamedTuple

from waypost.client.errors import NotReached

# Seconds to connect, and of silence in reading, in writing and in waiting for a connection. httpx takes it too.
Timeout = tuple[float, float, float, float]

_BYTE = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
# It has a letter, so it is no IP address, and no part in Punycode, which httpx would decode.
_NAME = r"(?=[0-9.-]*[A-Za-z])(?!.*(?i:xn--))[A-Za-z0-9.-]{1,253}"
_PLAIN_ADDRESS = re.compile(
    rf"(https?)://({_NAME}|{_BYTE}(?:\.{_BYTE}){{3}})(?::([1-9][0-9]{{0,4}}))?((?:/[\w-]+)*)", re.ASCII
)


class PlainAddress(NamedTuple):
    """One with nothing in it to escape or encode. Its fields are named as those of `httpx.URL`."""

    scheme: str
    host: str
    port: int | None
    path: str

    @staticmethod
    def of(url: str) -> "PlainAddress | None":
        if not (found := _PLAIN_ADDRESS.fullmatch(url)) or int(found[3] or 0) > 65535:
            return None
        return PlainAddress(found[1], found[2].lower(), int(found[3]) if found[3] else None, found[4])

    @property
    def raw_host(self) -> bytes:
        return self.host.encode()


class Response(NamedTuple):
    status_code: int
    headers: HTTPMessage
    content: bytes


class Dropped(NotReached):
    """The connection was made, and then broke."""


class LightPool:
    """Threads may share it."""

    def __init__(self, address: PlainAddress, headers: dict[bytes, bytes], tls: ssl.SSLContext | None) -> None:
        self._address = address
        self._headers = {"user-agent": "waypost"} | {name.decode(): value for name, value in headers.items()}
        self._tls = tls
        self._idle: list[HTTPConnection] = []

    def request(
        self, method: str, url: str, *, timeout: Timeout, content: bytes = b"", headers: dict[str, str] | None = None
    ) -> Response:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect(timeout[0])
        try:
            connection.sock.settimeout(timeout[1])
            # A proxy may refuse a body before it has all come, and its answer says why.
            with suppress(ConnectionError):
                connection.request(method, self._address.path + url, content, self._headers | (headers or {}))
            with connection.getresponse() as answer:
                response = Response(answer.status, answer.headers, answer.read())
        except (OSError, HTTPException) as fault:
            connection.close()
            # What stood in the place of an HTTP answer is a stranger's text, so it is not repeated.
            reason = str(fault) if isinstance(fault, OSError) else "the answer was cut short, or was not HTTP"
            raise (NotReached if isinstance(fault, TimeoutError) else Dropped)(reason) from fault
        if connection.sock:
            self._idle.append(connection)
        return response

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _connect(self, seconds: float) -> HTTPConnection:
        host, port = self._address.host, self._address.port
        if self._tls:
            connection = HTTPSConnection(host, port, timeout=seconds, context=self._tls)
        else:
            connection = HTTPConnection(host, port, timeout=seconds)
        try:
            connection.connect()
        # A name with an empty or overlong part can't be encoded.
        except (OSError, UnicodeError) as fault:
            connection.close()
            raise NotReached(str(fault)) from fault
        return connection
