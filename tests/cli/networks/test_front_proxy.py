"""A proxy in front of the server, which has a sign-in of its own and serves Waypost under a path."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import forking
from tests.support.process import ServerProcess, first_answer
from tests.support.wire import LIST_TOOLS, bearer, http
from waypost.client.profiles import load_profile

PASS = "X-Pass: open: sesame"


class Gatekeeper(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, content = 404, b""
        if self.headers.get("x-pass") != "open: sesame":
            status = 302
        elif self.path.startswith("/Apps/post/"):
            url = self.server.backend.url + self.path.removeprefix("/Apps/post")
            answer = http.request(self.command, url, headers=dict(self.headers), content=body)
            status, content = answer.status_code, answer.content
        self.send_response(status)
        self.send_header("location", "/sign-in?state=private")
        self.send_header("content-length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Gatekeeper) as front:
        front.url = f"http://127.0.0.1:{front.server_port}/Apps/post"
        with ServerProcess(tmp_path_factory.mktemp("data"), public_origin=f"{front.url}/") as front.backend:
            threading.Thread(target=front.serve_forever, args=[0.01], daemon=True).start()
            yield front
            front.shutdown()


def token_of(front, name):
    with front.backend.owner() as owner:
        return owner.create_agent(name, preset="assistant").token


def test_its_sign_in_is_named_as_the_cause_and_a_saved_header_passes_it(shell, front, monkeypatch):
    token = token_of(front, "alice")
    refusal = shell("login", front.url, stdin=token, status=75).err
    assert "--header" in refusal and "/sign-in" in refusal and "private" not in refusal
    shell("login", f"{front.url}/mcp", "--header", PASS, stdin=token)
    assert "sesame" not in shell("doctor").out + repr(load_profile())

    monkeypatch.setenv("WAYPOST_URL", front.url)
    monkeypatch.setenv("WAYPOST_TOKEN", token)
    advice = shell("doctor", status=75).out
    assert "WAYPOST_HEADERS" in advice and "Start the server" not in advice
    assert "--header" in first_answer([forking.WAYPOST, "mcp"], LIST_TOOLS)
    monkeypatch.setenv("WAYPOST_HEADERS", f"X-Other: 1\r\n{PASS}\r\n")
    monkeypatch.setenv("WAYPOST_ADMIN_SECRET", front.backend.secret)
    shell("whoami")
    shell("tasks", "add", "alice", "-s", "Plan")
    monkeypatch.setenv("WAYPOST_URL", front.url.removesuffix("/post"))
    assert "any path" in shell("doctor", status=75).out


@pytest.mark.parametrize(
    "header", ["sesame", "X Pass: sesame", "X-Pass: sesame\nX: 1", "X: sesame芝麻", "Authorization: sesame"]
)
def test_a_header_that_cannot_be_sent_is_refused_and_not_repeated(shell, front, header):
    refusal = shell("login", front.url, "--header", header, stdin="wp_none", status=1).err
    assert "header" in refusal and "sesame" not in refusal


def test_agents_links_have_the_path_and_the_owners_go_to_a_root(shell, front):
    token = token_of(front, "bob")
    shell("login", front.url, "--header", PASS, stdin=token)
    Path("plan.md").write_text("Ready")
    headers = bearer(token) | {"x-pass": "open: sesame"}
    with load_profile().client() as client:
        blob = client.get_blob(client.upload(Path("plan.md")).blob_id)
    assert http.get(blob.download_url, headers=headers).text == "Ready"
    assert f"@ {front.url}/client/" in http.get(f"{front.url}/client/requirements.txt", headers=headers).text
    with front.backend.owner() as owner:
        assert owner.create_sign_in_link().url.startswith(f"{front.backend.url}/admin/sign-in?")


def test_oauth_under_a_path_is_refused_at_the_start(shell, front, monkeypatch):
    monkeypatch.setenv("WAYPOST_PUBLIC_ORIGIN", front.url)
    monkeypatch.setenv("WAYPOST_OAUTH", "on")
    assert "with no path" in shell("serve", "--listen", "127.0.0.1:0", status=1).err
