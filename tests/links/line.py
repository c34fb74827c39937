"""A line to a test's own server, which can be cut, and can lose answers."""

import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Line(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self.target = urlsplit(url)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.is_cut = self.loses_answers = False
        self.lost_answers = 0
        # All that passed, in both directions.
        self.seen = bytearray()
        self._sockets = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def cut(self):
        self.is_cut = True
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_cut = self.loses_answers = False

    def finish_request(self, caller, _address):
        with suppress(OSError), socket.create_connection((self.target.hostname, self.target.port)) as server:
            self._sockets += [caller, server]
            back = threading.Thread(target=self._pass, args=(server, caller, True), daemon=True)
            back.start()
            self._pass(caller, server, False)
            back.join()

    def _pass(self, source, sink, is_answer):
        own_host, their_host = (f"host: {each}\r\n".encode() for each in (self.url[7:], self.target.netloc))
        with suppress(OSError):
            while not self.is_cut and (chunk := source.recv(1 << 20)) and not self.is_cut:
                if is_answer and self.loses_answers:
                    self.lost_answers += 1
                    break
                self.seen += chunk[: 1 << 16]
                sink.sendall(chunk.replace(own_host, their_host))
        for each in (source, sink):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.cut()
        self.shutdown()
        self.server_close()
