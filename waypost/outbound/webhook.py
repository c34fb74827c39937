"""Signed posts to one webhook's address. No redirect is followed, and no proxy is used."""

import asyncio
import math
import secrets
import ssl
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import httpcore
import httpx
from pydantic_core import to_json
from standardwebhooks import Webhook

from waypost.contract.errors import WaypostError, invalid
from waypost.contract.parsing import decode_json
from waypost.contract.webhooks import TRY_SECONDS, Fault
from waypost.outbound.public_addresses import NotPublic, PublicOnly, Resolver, resolve

_MAX_ANSWER_BYTES = 64 << 10
_NETWORK_FAULTS = (httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException, OSError, UnicodeError)
_NETWORK: httpcore.AsyncNetworkBackend = httpcore.AnyIOBackend()  # pyright: ignore[reportAssignmentType]
_UNVERIFIED = {
    "not_public": "must be HTTPS at a public address, unless the owner lists its host in WAYPOST_WEBHOOK_ALLOW_HOSTS",
    "timeout": f"did not answer the verification within {TRY_SECONDS} seconds",
    "unreachable": "could not be reached. Check its name, its port and its certificate",
}


class Answer(NamedTuple):
    http_status: int | None = None
    fault: Fault | None = None
    retry_after: float = 0
    body: bytes = b""


class Target:
    def __init__(
        self,
        url: str,
        allowed_hosts: list[str],
        network: httpcore.AsyncNetworkBackend = _NETWORK,
        resolver: Resolver = resolve,
    ) -> None:
        parts = urlsplit(url)
        is_listed = not {parts.hostname, parts.netloc}.isdisjoint(host.lower() for host in allowed_hosts)
        self._url, self._host = url, parts.netloc
        self._is_barred = not is_listed and parts.scheme != "https"
        self._pool = httpcore.AsyncConnectionPool(
            _tls(), keepalive_expiry=1, network_backend=network if is_listed else PublicOnly(network, resolver)
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.aclose()

    async def verify(self, secret: str) -> None:
        """Post a challenge, and refuse the address unless it echoes it, which shows that it wants these events."""
        challenge = secrets.token_urlsafe(24)
        body = to_json({"type": "verification", "challenge": challenge})
        answer = await self.post(secret, f"verification_{secrets.token_hex(12)}", body, "application/json")
        if answer.fault:
            raise invalid(f"`delivery.url` {_UNVERIFIED[answer.fault]}.")
        with suppress(WaypostError):
            if 200 <= (answer.http_status or 0) < 300 and decode_json(answer.body).get("challenge") == challenge:
                return
        raise invalid(
            f"`delivery.url` answered the verification with HTTP {answer.http_status}, and did not pass it. "
            'It must answer 2xx with {"challenge": …}, repeating the value that it was sent.'
        )

    async def post(self, secret: str, event_id: str, body: bytes, content_type: str) -> Answer:
        if self._is_barred:
            return Answer(fault="not_public")
        now = datetime.now(UTC)
        headers = {
            "host": self._host,
            "user-agent": "Waypost",
            "content-type": content_type,
            "webhook-id": event_id,
            "webhook-timestamp": str(math.floor(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(event_id, now, body.decode()),
        }
        try:
            async with asyncio.timeout(TRY_SECONDS):
                return await self._exchange(headers, body)
        except NotPublic:
            return Answer(fault="not_public")
        except TimeoutError:
            return Answer(fault="timeout")
        except _NETWORK_FAULTS:
            return Answer(fault="unreachable")

    async def _exchange(self, headers: dict[str, str], body: bytes) -> Answer:
        async with self._pool.stream("POST", self._url, headers=list(headers.items()), content=body) as response:
            received = b""
            async for chunk in response.aiter_stream():
                if len(received := received + chunk) > _MAX_ANSWER_BYTES:
                    break
            retry_after = httpx.Headers(response.headers).get("retry-after", "")
            return Answer(response.status, None, _seconds_until(retry_after), received)


@cache
def _tls() -> ssl.SSLContext:
    """It honours SSL_CERT_FILE, for receivers under a private authority."""
    return httpx.create_ssl_context()


def _seconds_until(retry_after: str) -> float:
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
