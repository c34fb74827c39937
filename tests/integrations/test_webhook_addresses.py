"""The address guard. Resolver and network are stubs, so nothing here can look up or reach any address."""

import asyncio
import socket

import anyio
import httpcore
import pytest

from waypost.contract.webhooks import Delivery
from waypost.outbound.webhook import Target

SECRET = "whsec_" + "A" * 32
PUBLIC, PUBLIC_V6 = "93.184.216.34", "2606:2800:220:1::1"
NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "192.0.0.100"),
    *("198.18.0.1", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1"),
    *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::1", "2001::1"),
]


@pytest.fixture(autouse=True)
def no_real_network(monkeypatch):
    def forbid(*arguments, **_):
        raise AssertionError(f"the stubs were bypassed: {arguments}")

    for holder, name in ((socket, "getaddrinfo"), (anyio, "getaddrinfo"), (anyio, "connect_tcp")):
        monkeypatch.setattr(holder, name, forbid)
    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, forbid)


class StubNetwork(httpcore.AsyncNetworkBackend):
    def __init__(self, dead=()):
        self.connected, self.tls_names, self._dead = [], [], dead

    async def connect_tcp(self, host, port, *_, **__):
        self.connected.append(host)
        if host in self._dead:
            raise httpcore.ConnectError
        stream = httpcore.AsyncMockStream([b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n"])

        async def start_tls(ssl_context, server_hostname, timeout):
            self.tls_names.append(server_hostname)
            return stream

        stream.start_tls = start_tls
        return stream


def post(url, *lookups, allowed=(), dead=()):
    """One post for each answer of the resolver's. Returns their outcomes, and the network."""
    network, answers = StubNetwork(dead), iter(lookups)

    async def resolver(host):
        return next(answers)

    async def run():
        async with Target(Delivery(url=url, secret=SECRET).url, list(allowed), network, resolver) as target:
            return [await target.post(SECRET, "id", b"{}", "application/json") for _ in lookups or [None]]

    return [answer.http_status or answer.fault for answer in asyncio.run(run())], network


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_address_that_is_not_public_is_never_connected_to(address):
    literal = f"[{address}]" if ":" in address else address
    for outcomes, network in (
        post(f"https://{literal}/"),
        post("https://hooks.test/", [address]),
        post("https://hooks.test/", [PUBLIC, address]),
    ):
        assert (outcomes, network.connected) == (["not_public"], [])


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "１２７.０.０.１"])
def test_another_spelling_of_loopback_is_no_way_round(host):
    outcomes, network = post(f"https://{host}/")
    assert (outcomes, network.connected) == (["not_public"], [])


def test_the_address_that_was_judged_is_the_one_connected_to_and_each_connection_is_judged():
    outcomes, network = post("https://hooks.test/", [PUBLIC], ["10.0.0.1"])
    assert (outcomes, network.connected, network.tls_names) == ([204, "not_public"], [PUBLIC], ["hooks.test"])


def test_a_dead_address_gives_way_to_the_next():
    outcomes, network = post("https://hooks.test/", [PUBLIC_V6, PUBLIC], dead=[PUBLIC_V6])
    assert (outcomes, network.connected) == ([204], [PUBLIC_V6, PUBLIC])


def test_plain_http_is_only_for_a_host_that_the_owner_listed():
    assert post("http://hooks.test/", [PUBLIC])[0] == ["not_public"]
    assert post("http://hooks.test:81/", allowed=["Hooks.test"])[0] == [204]
    assert post("http://hooks.test:81/", allowed=["hooks.test:81"])[0] == [204]
    for near_miss in ("hooks.test:82", "test", "s.test"):
        assert post("http://hooks.test:81/", allowed=[near_miss])[0] == ["not_public"]
