"""A TCP relay in front of the test server, which a test can stop, or have lose answers."""

import selectors
import socket
import socketserver
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, server_url, tls=None, port=0):
        """One that is stopped during a test needs a `held_port`."""
        self._target = urlsplit(server_url)
        self._tls = tls
        self._listener = None
        self._port = port
        # The server gets a request that holds these bytes, and its answer never arrives.
        self.lose_answers_to = None
        self.rewrite_answer = lambda chunk: chunk
        self.added_seconds = 0
        self.start()

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self._port}"

    def start(self):
        class Listener(socketserver.ThreadingTCPServer):
            allow_reuse_address = daemon_threads = True

            def finish_request(_, caller, __):
                with suppress(OSError):
                    self._relay(self._tls.wrap_socket(caller, server_side=True) if self._tls else caller)

        self._listener = Listener(("127.0.0.1", self._port), socketserver.BaseRequestHandler)
        self._port = self._listener.server_address[1]
        threading.Thread(target=self._listener.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._listener.shutdown()
        self._listener.server_close()

    def _relay(self, caller):
        losing = False
        with (
            caller,
            socket.create_connection((self._target.hostname, self._target.port)) as server,
            selectors.DefaultSelector() as selector,
        ):
            for end in (caller, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(end, selectors.EVENT_READ)
            while chunk := (source := selector.select()[0][0].fileobj).recv(1 << 16):
                if source is caller:
                    time.sleep(self.added_seconds if b" HTTP/1.1\r\n" in chunk else 0)
                    losing = losing or bool(self.lose_answers_to and self.lose_answers_to in chunk)
                    # As a proxy would, it names the server as the server knows itself.
                    server.sendall(chunk.replace(f"127.0.0.1:{self._port}".encode(), self._target.netloc.encode(), 1))
                elif losing:
                    return
                else:
                    caller.sendall(self.rewrite_answer(chunk))
