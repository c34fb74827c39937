"""A server's addresses: the direct one, then the fallbacks."""

import ipaddress
import ssl
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal, TypeVar

import httpx

from waypost.client.errors import LocalError, NotReached
from waypost.client.methods import finish
from waypost.client.tls import Tls

Answer = TypeVar("Answer")

# How long a fallback that answered stays first, so that not every call waits on a dead direct address.
FALLBACK_SECONDS = 30
# A kept connection that the server has closed meanwhile, as after a restart.
_DROPPED = (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError)


def clean_url(url: str) -> str:
    """A server's address from what a person pasted, which is often its MCP address."""
    cleaned = url.strip().rstrip("/").removesuffix("/mcp")
    try:
        parts = httpx.URL(cleaned)
        if parts.scheme in ("http", "https") and parts.host and not (parts.userinfo or parts.query or parts.fragment):
            return cleaned
    except httpx.InvalidURL:
        pass
    raise LocalError("That is not a server's address. Write it like http://127.0.0.1:8787 or https://mail.example.com.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Addresses:
    def __init__(self, urls: Sequence[str], credential: str, tls: Tls) -> None:
        self.urls = [clean_url(url) for url in urls]
        self.answered: str | None = None
        self._headers = {b"authorization": b"Bearer " + credential.encode()}
        self._tls = tls
        self._pools: dict[str, httpx.Client] = {}
        self._async_pools: dict[str, httpx.AsyncClient] = {}
        self._direct_failed_at = -float("inf")

    @property
    def route(self) -> Literal["direct", "fallback"]:
        return "direct" if self.answered in (None, self.urls[0]) else "fallback"

    def exchange(self, attempt: Callable[[httpx.Client], Answer]) -> Answer:
        """Run `attempt`, which must be safe to repeat, against each address until Waypost answers it."""

        async def attempt_at(url: str) -> Answer:
            if url not in self._pools:
                self._pools[url] = httpx.Client(**self._pool_settings(url))
            return attempt(self._pools[url])

        return finish(self._first_answer(attempt_at))

    async def exchange_async(self, attempt: Callable[[httpx.AsyncClient], Awaitable[Answer]]) -> Answer:
        async def attempt_at(url: str) -> Answer:
            if url not in self._async_pools:
                self._async_pools[url] = httpx.AsyncClient(**self._pool_settings(url))
            return await attempt(self._async_pools[url])

        return await self._first_answer(attempt_at)

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()

    async def aclose(self) -> None:
        while self._async_pools:
            await self._async_pools.popitem()[1].aclose()

    async def _first_answer(self, attempt_at: Callable[[str], Awaitable[Answer]]) -> Answer:
        reasons, cause = [], None
        for url in self._in_order():
            try:
                try:
                    answer = await attempt_at(url)
                except _DROPPED:
                    answer = await attempt_at(url)
            # The async side of httpx lets a TLS alert through as it is, such as a demand for a client certificate.
            except (httpx.RequestError, ssl.SSLError, NotReached) as fault:
                reasons.append(f"{url} ({str(fault).rstrip('.') or type(fault).__name__})")
                cause = cause or fault
                if url == self.urls[0]:
                    self._direct_failed_at = time.monotonic()
            else:
                self.answered = url
                return answer
        raise NotReached(f"Can't reach Waypost at {' or '.join(reasons)}.") from cause

    def _in_order(self) -> list[str]:
        if time.monotonic() - self._direct_failed_at < FALLBACK_SECONDS:
            return sorted(self.urls, key=lambda url: url != self.answered)
        return self.urls

    def _pool_settings(self, url: str) -> dict[str, Any]:
        address = httpx.URL(url)
        return {
            "base_url": address,
            "headers": self._headers,
            # Loading the authorities takes longer than a call, so plain HTTP gets a context that trusts nobody.
            "verify": self._tls.context() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # A proxy can't reach this machine's loopback, and must not see the token.
            "trust_env": not _is_loopback(address.host),
            # Each wait holds a connection, so under httpx's limit of 100 they could hold up every other call.
            "limits": httpx.Limits(max_connections=None, max_keepalive_connections=20),
        }
