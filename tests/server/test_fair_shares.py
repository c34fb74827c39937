"""A caller that stalls, pads, floods or vanishes holds up nobody but itself."""

import asyncio
import json
import random
import resource
from contextlib import suppress

import pytest

from tests.support.cast import Owner
from tests.support.process import wait_until
from tests.support.raw_http import Sockets, answer_of, answered
from tests.support.timing import parked_waits
from tests.support.wire import MCP_2026, http, mcp_request, refused
from waypost.api.lanes import Lane
from waypost.contract import limits

LARGE = "word " * 4000
CHUNK = b"8000\r\n" + b" " * 0x8000 + b"\r\n"


@pytest.fixture
def sockets(server):
    with Sockets(server.url) as opened:
        yield opened


def expect_parked(owner, count):
    wait_until(lambda: parked_waits(owner.server, owner.space_id) == count, 20)


@pytest.mark.parametrize("path", ["/health", "/mcp", "/admin/session", "/oauth/token", "/a2a/x", "/"])
def test_headers_are_limited_on_every_way_in(server, path):
    for headers in ({"x-padding": "x" * limits.MAX_HEADER_BYTES}, {f"x-{n}": "x" for n in range(201)}):
        assert "header block" in http.get(server.url + path, headers=headers).json()["error"]["message"]


def test_large_cookies_are_within_the_limit(server):
    assert http.get(f"{server.url}/health", headers={"cookie": "x" * 60_000}).is_success


@pytest.mark.parametrize("endless", ["address", "header", "lines", "trailer"])
def test_headers_that_never_end_are_cut_off(sockets, alice, endless):
    chunked = sockets.head("POST /v0/mail", alice.token, transfer_encoding="chunked")
    start, filling = {
        "address": (b"GET /", b"x" * 70_000),
        "header": (b"GET / HTTP/1.1\r\nx: ", b"x" * 70_000),
        "lines": (b"GET / HTTP/1.1\r\n", b"x: y\r\n" * 300),
        "trailer": (chunked + b"0\r\n", b"x: y\r\n" * 300),
    }[endless]
    with refused("RESOURCE_LIMIT", "header block"):
        answer_of(sockets.open(start + filling))


def test_a_few_requests_may_be_sent_ahead_but_not_thousands(sockets):
    def answers(count):
        connection = sockets.open(sockets.head("GET /health") * count + sockets.head("GET /health", connection="close"))
        with suppress(ConnectionError), connection.makefile("rb") as heard:
            return heard.read().count(b"200 OK")
        return 0

    assert answers(15) == 16
    assert answers(2000) < 100


def test_a_body_that_needs_no_token_is_small(sockets):
    with refused("RESOURCE_LIMIT", "16,384"):
        answer_of(sockets.open(sockets.head("POST /admin/session", content_length=1 << 20)))


@pytest.mark.parametrize("path", ["/v0/messages", "/mcp"])
@pytest.mark.parametrize("chunked", [False, True])
def test_stalled_bodies_hold_up_nobody_else_and_end_with_their_token(sockets, owner, alice, bob, path, chunked):
    alice.describe()
    framing = {"transfer_encoding": "chunked"} if chunked else {"content_length": 1 << 20}
    start = sockets.head(f"POST {path}", alice.token, **framing) + CHUNK
    stalled = [sockets.open(start) for _ in range(limits.MAX_OPEN_TRANSFERS + 1)]
    [one_too_many] = wait_until(lambda: answered(stalled))
    with refused("RATE_LIMITED", "128 large requests"):
        answer_of(one_too_many)
    stalled.remove(one_too_many)
    bob.send(text=LARGE)
    alice.send(text="A small one still passes.")
    owner.revoke(alice)
    for connection in stalled:
        with refused("UNAUTHENTICATED"):
            answer_of(connection)


def test_a_stalled_upload_ends_with_its_token(sockets, owner, alice):
    path = f"/v0/uploads/{alice.prepare(b'ab', content_type='application/json').upload_id}/content"
    stalled = sockets.open(sockets.head(f"PUT {path}", alice.token, content_length=2) + b"a")
    alice.describe()
    owner.revoke(alice)
    with refused("UNAUTHENTICATED"):
        answer_of(stalled)


def test_padded_waits_hold_up_nobody_else(sockets, owner, alice, bob):
    waits = [sockets.post("/v0/mail", alice.token, '{"wait_seconds": 50}' + " " * 20_000) for _ in range(20)]
    wait_until(lambda: parked_waits(owner.server, owner.space_id))
    bob.send("alice", text=LARGE)
    assert {len(answer_of(connection)["items"]) for connection in waits} == {1}


@pytest.mark.parametrize("way", ["mail", "feed", MCP_2026, "2025-06-18", "through the SDK"])
def test_a_wait_ends_when_its_client_has_gone(sockets, owner, bob, way):
    path, headers, body = {"mail": "/v0/mail", "feed": "/v0/inbox/read"}.get(way, "/mcp"), {}, '{"wait_seconds": 50}'
    if path == "/mcp":
        call = {"name": "waypost_mail", "arguments": json.loads(body)}
        headers, body = mcp_request("tools/call", call, "2025-06-18" if way == "through the SDK" else way)
    if way == "through the SDK":
        body = json.dumps(json.loads(body) | {"unusual": True})
    for _ in range(5):
        sockets.post(path, bob.token, body, **headers)
    expect_parked(owner, 5)
    sockets.close()
    expect_parked(owner, 0)


def test_a_token_may_park_128_waits_and_still_send(sockets, owner, alice):
    waits = [sockets.post("/v0/mail", alice.token, '{"wait_seconds": 50}') for _ in range(limits.MAX_OPEN_WAITS)]
    expect_parked(owner, len(waits))
    with refused("RATE_LIMITED", "128 waits"):
        alice.mail(wait_seconds=50)
    alice.send(text=LARGE)
    waits[0].close()
    expect_parked(owner, len(waits) - 1)
    assert alice.mail(wait_seconds=0.01).items == []


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux can lower another process's limit.")
def test_silent_connections_make_room_for_one_that_speaks(start_server):
    server = start_server()
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (400, 400))
    with Sockets(server.url) as sockets:
        silent = [sockets.open() for _ in range(450)]
        Owner(server).add("alice").send()
        with refused("STORAGE_UNAVAILABLE", "too many connections"):
            answer_of(silent[0])


@pytest.mark.slow
def test_a_silent_or_stalled_connection_is_closed_and_a_parked_wait_is_not(sockets, alice, bob):
    wait = sockets.post("/v0/mail", bob.token, '{"wait_seconds": 50}')
    silent, in_headers = sockets.open(), sockets.open(b"GET / HTTP/1.1\r\nx: ")
    in_body = sockets.post("/v0/messages", alice.token, "{", content_length=100)
    for connection in (in_headers, in_body):
        with refused("STORAGE_UNAVAILABLE", "stalled for 30 seconds"):
            answer_of(connection)
    assert silent.recv(1) == b""
    alice.send("bob")
    assert len(answer_of(wait)["items"]) == 1


def test_a_lane_is_never_overfull_and_loses_no_room_when_callers_give_up():
    chance, lane, inside = random.Random(1), Lane(5), []

    async def pass_through(weight):
        if not lane.enter_now(weight):
            await lane.enter_later(weight)
        inside.append(weight)
        try:
            assert sum(inside) <= 5
            await asyncio.sleep(0)
        finally:
            inside.remove(weight)
            lane.leave(weight)

    async def crowd():
        tasks = [asyncio.create_task(pass_through(chance.randint(1, 5))) for _ in range(12)]
        for task in chance.sample(tasks, 6):
            await asyncio.sleep(0)
            task.cancel()
        outcomes = await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 30)
        assert not any(isinstance(outcome, Exception) for outcome in outcomes)

    for _ in range(100):
        asyncio.run(crowd())
    assert lane.enter_now(5) and not lane.enter_now(1)
