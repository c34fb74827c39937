"""HTTP by hand, for requests that stall, break off or are never read."""

import select
import socket
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from urllib.parse import urlsplit

from tests.support.wire import bearer, data_of, decode


class Sockets(ExitStack):
    """Connections to one server, closed together."""

    def __init__(self, url):
        super().__init__()
        self._address = urlsplit(url)

    def open(self, data=b""):
        connection = self.enter_context(socket.create_connection((self._address.hostname, self._address.port), 60))
        # The server may refuse and close before it has read everything.
        with suppress(ConnectionError):
            connection.sendall(data)
        return connection

    def head(self, request_line, token="none", **headers):
        fields = {"host": self._address.netloc, "content-type": "application/json", **bearer(token), **headers}
        lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
        return f"{request_line} HTTP/1.1\r\n{lines}\r\n".encode()

    def post(self, path, token, body, **headers):
        body = body.encode() if isinstance(body, str) else body
        return self.open(self.head(f"POST {path}", token, **{"content_length": len(body)} | headers) + body)


def answered(connections):
    """Those that the server has answered or closed by now."""
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLIN)
    ready = dict(poll.poll(0))
    return [connection for connection in connections if connection.fileno() in ready]


def answer_of(connection):
    """The data of the next answer. A refusal is raised."""
    response = HTTPResponse(connection)
    response.begin()
    return data_of(decode(response.read().decode()))
