"""An HTTP server of the test's own on loopback, which records what it is sent and answers as it is told."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.process import wait_until

HANG, DROP = "hang", "drop"


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Each request takes the next of `answers`, then `usual`: a status, (status, headers), HANG or DROP."""

    def __init__(self, tls=None):
        self.verifications, self.received, self.answers, self.usual = [], [], [], 200
        self.echo = lambda challenge: {"challenge": challenge}
        self.hangs_on_verification = False
        self.released = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.receiver = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/hook"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def wait_for(self, count):
        wait_until(lambda: len(self.received) >= count)
        return self.received

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    # Past the usual five, a caller's connection is dropped and tried again seconds later.
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        receiver = self.server.receiver
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body, time.time())
        if body and request.json.get("type") == "verification":
            receiver.verifications.append(request)
            if receiver.hangs_on_verification:
                receiver.released.wait()
            return self._answer(200, {}, json.dumps(receiver.echo(request.json["challenge"])).encode())
        answer = receiver.answers.pop(0) if receiver.answers else receiver.usual
        receiver.received.append(request)
        if answer == HANG:
            receiver.released.wait()
            answer = 200
        if answer != DROP:
            self._answer(*(answer if isinstance(answer, tuple) else (answer, {})), b"ok")

    do_POST = do_GET

    def _answer(self, status, headers, body):
        self.send_response(status)
        for name, value in (headers | {"content-length": len(body), "content-type": "text/plain"}).items():
            self.send_header(name, value)
        # The server may have stopped waiting.
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
