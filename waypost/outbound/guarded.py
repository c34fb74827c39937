"""Requests to an address that a caller chose. No redirect is followed, and no proxy is used."""

import asyncio
import ssl
import time
from email.utils import parsedate_to_datetime
from functools import cache
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import httpcore
import httpx

from waypost.contract.webhooks import TRY_SECONDS, Fault
from waypost.outbound.public_addresses import NotPublic, PublicOnly, Resolver, resolve

_MAX_ANSWER_BYTES = 64 << 10
NETWORK_FAULTS = (httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException, OSError, UnicodeError)
NETWORK: httpcore.AsyncNetworkBackend = httpcore.AnyIOBackend()  # pyright: ignore[reportAssignmentType]
FAULT_WORDING = {
    "not_public": "must be HTTPS at a public address, unless the owner lists its host in WAYPOST_WEBHOOK_ALLOW_HOSTS",
    "timeout": f"did not answer within {TRY_SECONDS} seconds",
    "unreachable": "could not be reached. Check its name, its port and its certificate",
}


class Answer(NamedTuple):
    http_status: int | None = None
    fault: Fault | None = None
    retry_after: float = 0
    body: bytes = b""


class GuardedAddress:
    def __init__(
        self,
        url: str,
        allowed_hosts: list[str],
        network: httpcore.AsyncNetworkBackend = NETWORK,
        resolver: Resolver = resolve,
    ) -> None:
        parts = urlsplit(url)
        is_listed = is_listed_in(allowed_hosts, url)
        self._url, self._host = url, parts.netloc
        self._is_barred = not is_listed and parts.scheme != "https"
        self._pool = httpcore.AsyncConnectionPool(
            usual_tls(), keepalive_expiry=1, network_backend=network if is_listed else PublicOnly(network, resolver)
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.aclose()

    async def request(self, method: str, headers: dict[str, str], body: bytes | None = None) -> Answer:
        if self._is_barred:
            return Answer(fault="not_public")
        try:
            async with asyncio.timeout(TRY_SECONDS):
                return await self._exchange(method, {"host": self._host, "user-agent": "Waypost"} | headers, body)
        except NotPublic:
            return Answer(fault="not_public")
        except TimeoutError:
            return Answer(fault="timeout")
        except NETWORK_FAULTS:
            return Answer(fault="unreachable")

    async def _exchange(self, method: str, headers: dict[str, str], body: bytes | None) -> Answer:
        async with self._pool.stream(method, self._url, headers=list(headers.items()), content=body) as response:
            received = b""
            async for chunk in response.aiter_stream():
                if len(received := received + chunk) > _MAX_ANSWER_BYTES:
                    break
            retry_after = httpx.Headers(response.headers).get("retry-after", "")
            return Answer(response.status, None, _seconds_until(retry_after), received)


def is_listed_in(allowed_hosts: list[str], url: str) -> bool:
    parts = urlsplit(url)
    return not {parts.hostname, parts.netloc}.isdisjoint(host.lower() for host in allowed_hosts)


@cache
def usual_tls() -> ssl.SSLContext:
    """It honours SSL_CERT_FILE, for receivers under a private authority."""
    return httpx.create_ssl_context()


def _seconds_until(retry_after: str) -> float:
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
