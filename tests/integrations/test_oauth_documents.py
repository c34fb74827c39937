"""Clients whose id is the address of their metadata. The only host that is asked is the test's own, on loopback."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from tests.integrations.test_oauth import REDIRECT, App
from tests.support.cast import Owner
from tests.support.process import ServerProcess
from tests.support.wire import http

AUTHORITY = trustme.CA()


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Page)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        AUTHORITY.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url, self.asked = f"https://127.0.0.1:{self.server_port}/client.json", []

    def publish(self, status=200, body=None, **fields):
        document = {"client_id": self.url, "client_name": "Cloud assistant", "redirect_uris": [REDIRECT]} | fields
        self.answer = status, body or json.dumps(document).encode()
        self.asked.clear()


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, body = self.server.answer
        self.send_response(status)
        self.send_header("content-length", len(body))
        self.send_header("location", "/elsewhere.json")
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=[0.02], daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture(scope="module")
def app(site, tmp_path_factory):
    settings = {"oauth": "on", "webhook_allow_hosts": f"127.0.0.1:{site.server_port}"}
    with (
        AUTHORITY.cert_pem.tempfile() as trusted,
        ServerProcess(tmp_path_factory.mktemp("data"), SSL_CERT_FILE=trusted, **settings) as server,
    ):
        app = App(Owner(server))
        app.identity = {"client_id": site.url}
        yield app


def test_a_client_connects_without_registering_and_each_request_reads_its_document_anew(site, app):
    assert http.get(f"{app.url}/.well-known/oauth-authorization-server").json()["client_id_metadata_document_supported"]
    site.publish()
    assert app.owner.call("oauth.request", grant_id=app.grant_id()).client_name == "Cloud assistant"
    issued = app.connect()

    site.publish(redirect_uris=["https://app.test/moved"])
    assert app.ask().status_code == 400 and app.grant_id(redirect_uri="https://app.test/moved")
    site.publish(500)
    assert app.works(app.refresh(issued)) and site.asked == []


@pytest.mark.parametrize(
    ("published", "cause"),
    [
        ({"status": 302}, "HTTP 302"),
        ({"body": b"<html>"}, "JSON"),
        ({"body": b"[]"}, "JSON"),
        ({"client_name": "\0"}, "NUL"),
        ({"client_id": "https://app.test/client.json"}, "client_id"),
        ({"redirect_uris": "none"}, "redirect_uris"),
        ({"redirect_uris": [REDIRECT, "javascript:alert(1)"]}, "redirect URI"),
        ({"client_secret": "shared"}, "public client"),
        ({"token_endpoint_auth_method": "private_key_jwt"}, "public client"),
        ({"software_id": "x" * 20_000}, "bytes"),
    ],
)
def test_a_document_that_is_unfit_is_refused_with_its_cause_and_nobody_is_redirected(site, app, published, cause):
    site.publish(**published)
    answer = app.ask()
    assert (answer.status_code, site.asked) == (400, ["/client.json"])
    assert cause in answer.json()["error_description"]


def test_an_id_that_is_no_plain_address_of_a_document_is_not_fetched(site, app):
    site.publish()
    root = site.url.removesuffix("/client.json")
    for client_id in (root, f"{root}/a/../client.json", f"{site.url}#a", site.url.replace("//", "//a@"), f"{root}/é"):
        assert app.ask(client_id=client_id).status_code == 400
    assert site.asked == []


def test_a_private_address_that_the_owner_has_not_listed_is_not_asked(app):
    with Site() as unlisted:
        assert "public address" in app.ask(client_id=unlisted.url).json()["error_description"]
        unlisted.socket.setblocking(False)
        with pytest.raises(BlockingIOError):
            unlisted.socket.accept()
