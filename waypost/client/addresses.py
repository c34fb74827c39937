"""A server's addresses: the direct one, then the fallbacks."""

import ipaddress
import ssl
import time
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import httpx

from waypost.client.errors import LocalError, NotReached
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
        self._direct_failed_at = -float("inf")

    @property
    def route(self) -> Literal["direct", "fallback"]:
        return "direct" if self.answered in (None, self.urls[0]) else "fallback"

    def exchange(self, attempt: Callable[[httpx.Client], Answer]) -> Answer:
        """Run `attempt`, which must be safe to repeat, against each address until Waypost answers it."""
        reasons, cause = [], None
        for url in self._in_order():
            try:
                answer = self._try(attempt, self._pool(url))
            except (httpx.RequestError, NotReached) as fault:
                reasons.append(f"{url} ({str(fault).rstrip('.') or type(fault).__name__})")
                cause = cause or fault
                if url == self.urls[0]:
                    self._direct_failed_at = time.monotonic()
            else:
                self.answered = url
                return answer
        raise NotReached(f"Can't reach Waypost at {' or '.join(reasons)}.") from cause

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()

    def _in_order(self) -> list[str]:
        if time.monotonic() - self._direct_failed_at < FALLBACK_SECONDS:
            return sorted(self.urls, key=lambda url: url != self.answered)
        return self.urls

    @staticmethod
    def _try(attempt: Callable[[httpx.Client], Answer], pool: httpx.Client) -> Answer:
        try:
            return attempt(pool)
        except _DROPPED:
            return attempt(pool)

    def _pool(self, url: str) -> httpx.Client:
        if url not in self._pools:
            address = httpx.URL(url)
            self._pools[url] = httpx.Client(
                base_url=address,
                headers=self._headers,
                # Loading the authorities takes longer than a call, so plain HTTP gets a context that trusts nobody.
                verify=self._tls.context() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                # A proxy can't reach this machine's loopback, and must not see the token.
                trust_env=not _is_loopback(address.host),
            )
        return self._pools[url]
