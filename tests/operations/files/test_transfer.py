"""Bytes going up and down, which only HTTP carries."""

import json
import socket
from contextlib import contextmanager
from http.client import HTTPResponse
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.cast import Owner, large
from tests.support.data import Place
from tests.support.process import wait_until
from tests.support.timing import clock_ahead
from tests.support.wire import http, refused

MIB = 1 << 20


@pytest.fixture
def transport():
    return "http"


@contextmanager
def begun_put(agent, prepared, length):
    """A connection on which only the headers have been sent."""
    url = urlsplit(prepared.upload_url)
    with socket.create_connection((url.hostname, url.port), timeout=60) as connection:
        lines = [f"PUT {url.path} HTTP/1.1", f"host: {url.netloc}", f"authorization: Bearer {agent.token}"]
        connection.sendall("\r\n".join([*lines, f"content-length: {length}", "", ""]).encode())
        yield connection


def error_code_on(connection):
    answer = HTTPResponse(connection)
    answer.begin()
    return json.load(answer)["error"]["code"]


def test_an_upload_that_is_cut_off_leaves_nothing_and_can_be_sent_again(server, alice):
    content = b"cut off midway. " * 20_000
    prepared = alice.prepare(content)
    with begun_put(alice, prepared, len(content)) as connection:
        connection.sendall(content[:-1])
        assert alice.describe().handle == "alice"
    with refused("BLOB_NOT_SEALED"):
        alice.call("blob.commit", upload_id=prepared.upload_id)
    wait_until(lambda: not Place.of(server).files_with("cut off midway"))
    assert not alice.put(prepared, content).already_uploaded


def test_one_byte_over_the_limit_is_refused_before_it_is_read(alice):
    with refused("RESOURCE_LIMIT", "size_bytes"):
        alice.prepare(b"", size_bytes=256 * MIB + 1)
    with begun_put(alice, alice.prepare(b"", size_bytes=256 * MIB), 256 * MIB + 1) as connection:
        assert error_code_on(connection) == "RESOURCE_LIMIT"


def test_a_token_revoked_during_an_upload_stores_nothing_to_seal(owner, alice):
    prepared = alice.prepare(b"AB")
    with begun_put(alice, prepared, 2) as connection:
        connection.sendall(b"A")
        owner.revoke(alice)
        connection.sendall(b"B")
        assert error_code_on(connection) == "UNAUTHENTICATED"
    with refused("BLOB_NOT_SEALED"):
        owner.token_for(alice).call("blob.commit", upload_id=prepared.upload_id)


@pytest.mark.parametrize(
    ("wanted", "status", "content", "content_range"),
    [
        ("bytes=2-4", 206, b"234", "bytes 2-4/10"),
        ("bytes=7-", 206, b"789", "bytes 7-9/10"),
        ("bytes=-2", 206, b"89", "bytes 8-9/10"),
        ("bytes=8-99", 206, b"89", "bytes 8-9/10"),
        ("lines=1-2", 200, b"0123456789", None),
        ("bytes=10-", 416, None, "bytes */10"),
    ],
)
def test_a_download_supports_range(alice, wanted, status, content, content_range):
    answer = alice.request("GET", f"/v0/blobs/{alice.upload(b'0123456789').blob_id}/content", {"range": wanted})
    assert (answer.status_code, answer.headers.get("content-range")) == (status, content_range)
    assert content in (None, answer.content)


def test_a_download_supports_etag_for_those_who_may_read_it(alice, bob):
    path = f"/v0/blobs/{alice.upload(b'0123456789').blob_id}/content"
    etag = alice.request("HEAD", path).headers["etag"]
    assert alice.request("GET", path, {"if-none-match": etag}).status_code == 304
    assert alice.request("GET", path, {"range": "bytes=2-4", "if-range": '"other"'}).status_code == 200
    assert bob.request("GET", path, {"if-none-match": etag}).status_code == 404
    assert http.get(alice.url + path).status_code == 401


@pytest.mark.parametrize(
    ("filename", "saved_as"),
    [("页面.html", "页面.html"), ('a"; b.html', 'a"; b.html'), ("../a\r\nset-cookie: b", ".._a__set-cookie: b")],
)
def test_a_download_is_always_an_attachment_under_a_safe_name(owner, alice, filename, saved_as):
    blob_id = alice.upload(b"<script>1</script>", filename=filename, content_type="text/html").blob_id
    for answer in (
        alice.request("GET", f"/v0/blobs/{blob_id}/content"),
        owner.request("GET", f"S/blobs/{blob_id}/content"),
    ):
        kind, plain, encoded = answer.headers["content-disposition"].split("; ")
        assert (kind, plain.count('"'), unquote(encoded)) == ("attachment", 2, f"filename*=UTF-8''{saved_as}")
        assert (answer.headers["x-content-type-options"], "set-cookie" in answer.headers) == ("nosniff", False)


def test_expired_uploads_are_swept_unasked_and_sealed_files_never(start_server):
    alice, place = Owner(server := start_server()).add("alice"), Place.of(server)
    kept = {alice.upload(content).blob_id: content for content in (b"Sealed bytes", large(b"Sealed bytes"))}
    for content in (*kept.values(), large(b"Large and unsealed"), b"Unsealed bytes"):
        alice.put(unsealed := alice.prepare(content), content)
    server.restart(**clock_ahead(25 * 3600))
    for late in (
        lambda: alice.put(unsealed, b"Unsealed bytes"),
        lambda: alice.call("blob.commit", upload_id=unsealed.upload_id),
    ):
        with refused("UPLOAD_EXPIRED"):
            late()
    wait_until(lambda: not place.sql("SELECT 1 FROM blobs WHERE state = 'uploaded'"))
    wait_until(lambda: not place.files_with("Large and unsealed"))
    assert place.sql("SELECT content FROM small_files") == [(b"Sealed bytes",)]
    assert {blob_id: alice.download(blob_id) for blob_id in kept} == kept
