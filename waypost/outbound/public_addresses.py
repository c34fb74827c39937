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
_PRIVATE = [
    ip_network(block)
    for block in ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "::1", "fc00::/7")
]
# Where clouds serve a machine its own credentials, within those blocks.
_METADATA = [ip_address(each) for each in ("100.100.100.200", "fd00:ec2::254", "fd20:ce::254")]
_SECONDS_BEFORE_NEXT_ADDRESS = 3


class NotPublic(Exception):
    pass


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _SPECIAL)


def is_public_or_private(address: IPv4Address | IPv6Address) -> bool:
    """Whether a server may be there: on the internet, on this machine, or on a LAN or tailnet."""
    return is_public(address) or (any(address in block for block in _PRIVATE) and address not in _METADATA)


async def resolve(host: str) -> list[str]:
    return [found[4][0] for found in await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class PublicOnly(httpcore.AsyncNetworkBackend):
    def __init__(self, network: httpcore.AsyncNetworkBackend, resolver: Resolver, or_private: bool = False) -> None:
        self._allows = is_public_or_private if or_private else is_public
        self._network = network
        self._resolver = resolver

    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *_: Any, **__: Any
    ) -> httpcore.AsyncNetworkStream:
        try:
            addresses = [ip_address(host)]
        except ValueError:
            addresses = [ip_address(found) for found in await self._resolver(host)]
        if not all(map(self._allows, addresses)):
            raise NotPublic
        for address in addresses[:-1]:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await self._network.connect_tcp(str(address), port, _SECONDS_BEFORE_NEXT_ADDRESS)
        return await self._network.connect_tcp(str(addresses[-1]), port, timeout)
