"""A server's addresses: the direct one, then the fallbacks."""

from __future__ import annotations

import ssl
import sys
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from waypost.client.errors import LocalError, NotReached, SignInWanted
from waypost.client.light.pool import Dropped, LightPool, PlainAddress
from waypost.client.methods import finish
from waypost.client.proxies import checked_headers, proxy_for, time_socks_handshake, time_socks_handshake_async
from waypost.client.tls import Tls
from waypost.contract.errors import WaypostError

if TYPE_CHECKING:
    import httpx

    from waypost.client.renewal import Renewal

Answer = TypeVar("Answer")
# Runs an exchange with the pool of one address, whether that blocks or is awaited.
_RunAt = Callable[[str, Callable[[Any], Any]], Awaitable[Any]]

# How long a fallback that answered stays first, so that not every call waits on a dead direct address.
FALLBACK_SECONDS = 30


def clean_url(url: str) -> str:
    """A server's address from what a person pasted, which is often its MCP address."""
    cleaned = url.strip().rstrip("/").removesuffix("/mcp")
    if PlainAddress.of(cleaned):
        return cleaned
    import httpx

    try:
        parts = httpx.URL(cleaned)
        if parts.scheme in ("http", "https") and parts.host and not (parts.userinfo or parts.query or parts.fragment):
            return cleaned
    except httpx.InvalidURL:
        pass
    raise LocalError("That is not a server's address. Write it like http://127.0.0.1:8787 or https://mail.example.com.")


def _network_faults() -> tuple[type[Exception], ...]:
    """httpx lets two kinds through as they are: a TLS alert on its async side, and a SOCKS proxy's garbled answer."""
    return ssl.SSLError, NotReached, *_if_loaded("httpx", "RequestError"), *_if_loaded("socksio", "SOCKSError")


def _dropped() -> tuple[type[Exception], ...]:
    """A kept connection that the server has closed meanwhile, as after a restart."""
    return Dropped, *_if_loaded("httpx", "RemoteProtocolError", "ReadError", "WriteError")


def _if_loaded(library: str, *faults: str) -> list[type[Exception]]:
    """A library that is not loaded has raised nothing. Nor has one that another thread is still loading."""
    return [fault for name in faults if (fault := getattr(sys.modules.get(library), name, None))]


class Addresses:
    def __init__(self, urls: Sequence[str], credential: str, tls: Tls, headers: Mapping[str, str]) -> None:
        self.urls = [clean_url(url) for url in urls]
        self.answered: str | None = None
        self._headers = {name.encode(): value.encode() for name, value in checked_headers(headers).items()}
        self._headers[b"authorization"] = b"Bearer " + credential.encode()
        self._proxies: dict[str, httpx.Proxy | None] = {}
        self._tls = tls
        self._pools: dict[tuple[str, int], httpx.Client] = {}
        self._light_pools: dict[tuple[str, int], LightPool | None] = {}
        self._async_pools: dict[tuple[str, int], httpx.AsyncClient] = {}
        self._direct_failed_at = -float("inf")
        self.route: Literal["direct", "fallback"] = "direct"
        self._renewal: Renewal | None = None
        if tls.is_seat:
            from waypost.client import renewal

            self._renewal = renewal.Renewal(tls.client_cert or "")
        # Part of each pool's key, so that a seat whose certificate has ended gets new connections, which show the new
        # one. The old pools are not closed then, since another thread may be using them.
        self._certificates_ended = 0

    def exchange(self, attempt: Callable[[httpx.Client], Answer], *, light: bool = False) -> Answer:
        """Run `attempt`, which must be safe to repeat, against each address until Waypost answers it.

        With `light`, `attempt` may be given a `LightPool` in place of httpx's client, and must use only what that has.
        """

        async def run_at(url: str, work: Callable[[Any], Any]) -> Any:
            return work((light and self._light_pool(url)) or self._pool(url))

        return finish(self._first_answer(run_at, attempt))

    async def exchange_async(self, attempt: Callable[[httpx.AsyncClient], Awaitable[Answer]]) -> Answer:
        import httpx

        async def run_at(url: str, work: Callable[[httpx.AsyncClient], Awaitable[Any]]) -> Any:
            if (pool := (url, self._certificates_ended)) not in self._async_pools:
                self._async_pools[pool] = httpx.AsyncClient(**self._pool_settings(url, time_socks_handshake_async))
            return await work(self._async_pools[pool])

        return await self._first_answer(run_at, attempt)

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()
        for pool in filter(None, self._light_pools.values()):
            pool.close()

    async def aclose(self) -> None:
        while self._async_pools:
            await self._async_pools.popitem()[1].aclose()

    async def _first_answer(self, run_at: _RunAt, attempt: Callable[[Any], Any]) -> Any:
        reasons, faults = [], []
        for url in self._in_order():
            try:
                try:
                    answer = await self._with_certificate(run_at, url, attempt)
                except _dropped():
                    answer = await self._with_certificate(run_at, url, attempt)
            except _network_faults() as fault:
                way = f" through the proxy {proxy.url.netloc.decode()}" if (proxy := self._proxies.get(url)) else ""
                reasons.append(f"{url}{way} ({str(fault).rstrip('.') or type(fault).__name__})")
                faults.append(fault)
                if url == self.urls[0]:
                    self._direct_failed_at = time.monotonic()
            else:
                self.answered, self.route = url, "direct" if url == self.urls[0] else "fallback"
                await self._renew_if_due(run_at, url)
                return answer
        message = f"Can't reach Waypost at {' or '.join(reasons)}."
        if any(isinstance(fault, SignInWanted) for fault in faults):
            raise SignInWanted(f"{message} {SignInWanted.ADVICE}") from faults[0]
        raise NotReached(message) from faults[0]

    async def _with_certificate(self, run_at: _RunAt, url: str, attempt: Callable[[Any], Any]) -> Any:
        """A seat whose certificate has ended gets a new one, and tries again."""
        ended_before = self._certificates_ended
        try:
            return await run_at(url, attempt)
        except WaypostError as refusal:
            if not (self._renewal and self._renewal.mends(refusal)):
                raise
        self.urls = self._renewal.keep_answer(await run_at(url, self._renewal.ask), url)
        self._certificates_ended = max(self._certificates_ended, ended_before + 1)
        return await run_at(url, attempt)

    async def _renew_if_due(self, run_at: _RunAt, url: str) -> None:
        if self._renewal and self._renewal.is_due(by_fallback=self.route == "fallback"):
            # The caller's answer is in hand, and the certificate has weeks left: a later call tries again.
            with suppress(WaypostError, LocalError, *_network_faults()):
                self.urls = self._renewal.keep_answer(await run_at(url, self._renewal.ask), url)

    def _in_order(self) -> list[str]:
        if time.monotonic() - self._direct_failed_at < FALLBACK_SECONDS:
            return sorted(self.urls, key=lambda url: url != self.answered)
        return self.urls

    def _tls_context(self) -> ssl.SSLContext:
        if self._renewal and self._renewal.was_replaced():
            # After this fault, a listener or a bridge reads its profile again.
            raise NotReached("this machine has joined again since, with a new key")
        return self._tls.context()

    def _light_pool(self, url: str) -> LightPool | None:
        """None for an address that needs httpx."""
        if (key := (url, self._certificates_ended)) not in self._light_pools:
            pool = None
            if (address := PlainAddress.of(url)) and not proxy_for(address):
                pool = LightPool(address, self._headers, self._tls_context() if address.scheme == "https" else None)
            self._light_pools[key] = pool
        return self._light_pools[key]

    def _pool(self, url: str) -> httpx.Client:
        import httpx

        if (key := (url, self._certificates_ended)) not in self._pools:
            self._pools[key] = httpx.Client(**self._pool_settings(url, time_socks_handshake))
        return self._pools[key]

    def _pool_settings(self, url: str, before_proxy: Callable[[httpx.Request], object]) -> dict[str, Any]:
        import httpx

        address = httpx.URL(url)
        self._proxies[url] = proxy_for(address)
        return {
            "base_url": address,
            "headers": self._headers,
            # Loading the authorities takes longer than a call, so plain HTTP gets a context that trusts nobody.
            "verify": self._tls_context() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            "proxy": self._proxies[url],
            "event_hooks": {"request": [before_proxy] if self._proxies[url] else []},
            "trust_env": False,
            # Each wait holds a connection, so under httpx's limit of 100 they could hold up every other call.
            "limits": httpx.Limits(max_connections=None, max_keepalive_connections=20),
        }
