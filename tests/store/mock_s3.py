"""Enough of S3 to answer as AWS documents where SeaweedFS can't: other regions, expired keys and slow lines."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_PIECE_BYTES = 16 << 10


class MockS3(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.objects = {}
        # By "put", "get", "list" or "delete": the status, the code and further XML of the error to answer with.
        self.errors = {}
        self.seconds_per_piece = 0
        self.is_frozen = False
        self.closed = threading.Event()
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_port}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "waypost",
            "AWS_SECRET_ACCESS_KEY": "hunter2",
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that gives up hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _pieces(self, size):
        for start in range(0, size, _PIECE_BYTES):
            self.server.closed.wait(self.server.seconds_per_piece)
            yield start, min(start + _PIECE_BYTES, size)

    def _answer(self, status, body=b"", **headers):
        self.send_response(status)
        usual = {"Content-Length": len(body), "ETag": '"1"', "Last-Modified": "Mon, 04 Jan 2027 00:00:00 GMT"}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        for start, end in self._pieces(0 if self.command == "HEAD" else len(body)):
            self.wfile.write(body[start:end])

    def _serve(self):
        if self.server.is_frozen:
            return self.server.closed.wait(120)
        address, objects = urlsplit(self.path), self.server.objects
        size = int(self.headers.get("Content-Length", 0))
        body = b"".join(self.rfile.read(end - start) for start, end in self._pieces(size))
        action = {"PUT": "put", "POST": "delete", "DELETE": "delete"}.get(self.command, "get")
        action = "list" if "list-type" in address.query else action
        key = body.partition(b"<Key>")[2].partition(b"</Key>")[0].decode()
        if error := self.server.errors.get(action):
            status, code, more = error
            xml = f"<Error><Key>{key}</Key><Code>{code}</Code><Message>Refused.</Message>{more}</Error>"
            if self.command == "POST" and code == "AccessDenied":
                # DeleteObjects succeeds as a whole, and reports each key that it could not delete.
                status, xml = 200, f"<DeleteResult>{xml}</DeleteResult>"
            return self._answer(status, f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}'.encode())
        if action == "put":
            objects[address.path] = body
            return self._answer(200)
        if action == "delete":
            objects.pop(f"{address.path}/{key}" if key else address.path, None)
            return self._answer(200, f"<DeleteResult><Deleted><Key>{key}</Key></Deleted></DeleteResult>".encode())
        if action == "list":
            return self._answer(200, b"<ListBucketResult></ListBucketResult>")
        if (content := objects.get(address.path)) is None:
            return self._answer(404, b"<Error><Code>NoSuchKey</Code></Error>")
        if not (wanted := self.headers.get("Range")):
            return self._answer(200, content)
        first, last = map(int, wanted.removeprefix("bytes=").split("-"))
        return self._answer(206, content[first : last + 1], **{"Content-Range": f"bytes {first}-{last}/{len(content)}"})

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _serve
