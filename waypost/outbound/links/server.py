"""Streaming calls to another Waypost, through the address guard. No redirect is followed, and no proxy is used."""

import ssl
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self
from urllib.parse import urlsplit

import httpcore

from waypost.contract.links.managing import CallFault
from waypost.outbound.guarded import NETWORK, NETWORK_FAULTS, is_listed_in, usual_tls
from waypost.outbound.public_addresses import NotPublic, PublicOnly, resolve

# Each is for one step, so a long file on a slow line is never cut off. Reading must outlast the longest wait.
_TIMEOUTS = {"timeout": {"connect": 4, "write": 30, "read": 45}}
_KEEP_ALIVE_SECONDS = 60


class Unreached(Exception):
    def __init__(self, fault: CallFault, http_status: int | None = None) -> None:
        super().__init__(fault)
        self.fault: CallFault = fault
        self.http_status = http_status


class Server:
    def __init__(
        self, url: str, tls: ssl.SSLContext | None, may_be_private: bool, allowed_hosts: list[str], **headers: str
    ) -> None:
        self._url = url
        self._headers = {"host": urlsplit(url).netloc, "user-agent": "Waypost"} | headers
        network = NETWORK if is_listed_in(allowed_hosts, url) else PublicOnly(NETWORK, resolve, may_be_private)
        self._pool = httpcore.AsyncConnectionPool(
            tls or usual_tls(), keepalive_expiry=_KEEP_ALIVE_SECONDS, network_backend=network
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.aclose()

    @asynccontextmanager
    async def calling(
        self, method: str, path: str, body: bytes | AsyncIterable[bytes] | None, content_type: str
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """The body of a successful answer. Whatever else happens is `Unreached`, and tells nothing of what answered."""
        headers = list((self._headers | {"content-type": content_type}).items())
        options: dict[str, Any] = {"headers": headers, "content": body, "extensions": _TIMEOUTS}
        try:
            async with self._pool.stream(method, self._url + path, **options) as response:
                if response.status != 200:
                    raise Unreached(_fault_of(response.status), response.status)
                yield _chunks_of(response)
        except NotPublic:
            raise Unreached("not_allowed") from None
        except NETWORK_FAULTS:
            raise Unreached("unreachable") from None


async def _chunks_of(response: httpcore.Response) -> AsyncIterator[bytes]:
    """A broken line must not look like a fault of our own storage to whoever is storing these."""
    try:
        async for chunk in response.aiter_stream():
            yield chunk
    except NETWORK_FAULTS:
        raise Unreached("unreachable") from None


def _fault_of(http_status: int) -> CallFault:
    return "limited" if http_status == 429 else "unreachable" if http_status >= 500 else "refused"


def any_certificate() -> ssl.SSLContext:
    """For a peer with a certificate of its own, which no public authority knows and which it may replace at any time.

    Only sealed envelopes go there, and only the pinned key can open or answer one. Never send a token with this.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
