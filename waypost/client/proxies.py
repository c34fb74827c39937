"""What stands between a client and Waypost: the machine's own proxy, and one in front of the server."""

from __future__ import annotations

import ipaddress
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from waypost.client.errors import LocalError, NotReached, SignInWanted

if TYPE_CHECKING:
    import httpx

    from waypost.client.light.pool import PlainAddress, Response

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS = ("authorization", "content-type", "content-length", "transfer-encoding")
_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]{1,5})")


def proxy_for(address: httpx.URL | PlainAddress) -> httpx.Proxy | None:
    """Left to itself, httpx fails on a proxy that it can't use even where it needs none, and misreads NO_PROXY."""
    # A proxy can't reach this machine's loopback, and must not see the token.
    if address.host == "localhost" or ((ip := _as_ip(address.host)) and ip.is_loopback):
        return None
    # Loading urllib.request would take a tenth of a hook's time, and on Linux it reads only these variables.
    if sys.platform == "linux" and not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies

    settings = {scheme: value.strip() for scheme, value in getproxies().items()}
    scheme = address.scheme if settings.get(address.scheme) else "all"
    exempt = settings.get("no", "").lower().replace(",", " ").replace(";", " ").split()
    if not (proxy := settings.get(scheme)) or any(_covers(entry, address) for entry in exempt):
        return None
    import httpx

    try:
        # Desktops write `socks://` for SOCKS 5.
        return httpx.Proxy(re.sub("^socks://", "socks5://", proxy) if "://" in proxy else f"http://{proxy}")
    except (ValueError, httpx.InvalidURL):
        # Its value is not repeated, since it may hold a password.
        raise NotReached(
            f"{scheme.upper()}_PROXY is no http://, https:// or socks5:// address: "
            f"mend it, or add {address.host} to NO_PROXY"
        ) from None


def time_socks_handshake(request: httpx.Request) -> None:
    """A request hook. httpcore reads a SOCKS proxy's first answers with no timeout, so a silent one would hang it."""
    request.extensions["trace"] = partial(_limit_reads, request)


async def time_socks_handshake_async(request: httpx.Request) -> None:
    async def trace(step: str, facts: dict[str, Any]) -> None:
        _limit_reads(request, step, facts)

    request.extensions["trace"] = trace


def _limit_reads(request: httpx.Request, step: str, facts: dict[str, Any]) -> None:
    if step.endswith(".setup_socks5_connection.started"):
        # Only a default: each read after the handshake names its own timeout.
        facts["stream"].read = partial(facts["stream"].read, timeout=request.extensions["timeout"]["connect"])


def _covers(entry: str, address: httpx.URL | PlainAddress) -> bool:
    """An entry of NO_PROXY is `*`, a domain, an address or a range, perhaps with a scheme and a port."""
    scheme, _, entry = entry.rstrip("/").rpartition("://")
    if scheme not in ("", "all", address.scheme):
        return False
    if with_port := _HOST_AND_PORT.fullmatch(entry):
        entry = with_port[1]
        if int(with_port[2]) != (address.port or (443 if address.scheme == "https" else 80)):
            return False
    if entry == "*":
        return True
    if ip := _as_ip(address.host):
        with suppress(ValueError):
            return ip in ipaddress.ip_network(entry.replace("[", "").replace("]", ""), strict=False)
        return entry.endswith(".*") and address.host.startswith(entry[:-1])
    domain = entry.lstrip("*").strip(".")
    return any(f".{host.rstrip('.')}".endswith(f".{domain}") for host in (address.host, address.raw_host.decode()))


def _as_ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def parse_headers(lines: Iterable[str]) -> dict[str, str]:
    pairs = [line.partition(":") for line in lines if line.strip()]
    if not all(colon for _, colon, _ in pairs):
        raise LocalError("Write each header as `Name: value`.")
    return checked_headers({name: value for name, _, value in pairs})


def headers_from_environment() -> dict[str, str]:
    return parse_headers(os.environ.get("WAYPOST_HEADERS", "").splitlines())


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """No refusal repeats what was given, which is often a secret."""
    checked = {name.strip().lower(): value.strip() for name, value in headers.items()}
    for name, value in checked.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise LocalError("A header's name must be one word, and its value printable ASCII on one line.")
        if name in _OWN_HEADERS:
            raise LocalError(f"Waypost sets the header `{name}` itself. Have the proxy take another.")
    return checked


def foreign_answer(response: httpx.Response | Response) -> NotReached:
    """The fault for an answer that is not Waypost's."""
    reason = f"something else answered with HTTP {response.status_code}"
    if response.status_code in (301, 302, 303, 307, 308) and "location" in response.headers:
        # A sign-in's query is long, and may hold a secret.
        reason += f", to {response.headers['location'].partition('?')[0][:200]}"
    return SignInWanted(reason) if response.status_code in (302, 303, 307, 401, 403) else NotReached(reason)
