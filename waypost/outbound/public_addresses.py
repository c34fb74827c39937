"""Connections to public addresses only. The address that is judged is the one connected to, whatever DNS says later."""

import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import anyio
import httpcore

Resolver = Callable[[str], Awaitable[list[str]]]

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not every Python's `is_global` knows these: protocol assignments, Teredo, 6to4, documentation, and the
# address at which Azure serves a machine its own platform.
_SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "2001::/23", "2002::/16", "3fff::/20", "168.63.129.16/32")]
_SECONDS_BEFORE_NEXT_ADDRESS = 3


class NotPublic(Exception):
    pass


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _SPECIAL)


async def resolve(host: str) -> list[str]:
    return [found[4][0] for found in await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class PublicOnly(httpcore.AsyncNetworkBackend):
    def __init__(self, network: httpcore.AsyncNetworkBackend, resolver: Resolver) -> None:
        self._network = network
        self._resolver = resolver

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.AsyncNetworkStream:
        try:
            addresses = [ip_address(host)]
        except ValueError:
            addresses = [ip_address(found) for found in await self._resolver(host)]
        if not all(map(is_public, addresses)):
            raise NotPublic
        for address in addresses[:-1]:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await self._network.connect_tcp(str(address), port, _SECONDS_BEFORE_NEXT_ADDRESS)
        return await self._network.connect_tcp(str(addresses[-1]), port)
