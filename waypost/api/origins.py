"""Which Hosts and Origins this server answers. Refusing the rest stops DNS rebinding and other sites' scripts."""

from urllib.parse import urlsplit

from starlette.types import Scope

from waypost.api import credentials
from waypost.contract.errors import forbidden
from waypost.contract.invitations.addresses import is_loopback
from waypost.settings import Settings

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


class Origins:
    def __init__(self, settings: Settings) -> None:
        self._default = settings.origin
        trusted = [settings.origin, *settings.extra_origins]
        # This machine's own callers reach the port under any of its loopback names.
        for local in map(urlsplit, (settings.origin, settings.local_origin)):
            if is_loopback(local.hostname or ""):
                port = f":{local.port}" if local.port else ""
                trusted += [local.geturl(), *(f"{local.scheme}://{name}{port}" for name in _LOOPBACK_NAMES)]
        self._trusted = {f"{parts.scheme}://{parts.netloc}".encode() for parts in map(urlsplit, trusted)}
        self._by_host: dict[bytes, str] = {}
        for parts in map(urlsplit, reversed(trusted)):
            self._by_host[parts.netloc.encode()] = parts.geturl()
            if parts.port is None:
                self._by_host[f"{parts.netloc}:{443 if parts.scheme == 'https' else 80}".encode()] = parts.geturl()

    def check(self, scope: Scope) -> None:
        for name, value in scope["headers"]:
            if name == b"host" and value.lower() not in self._by_host:
                raise forbidden(
                    "This server doesn't answer to that Host. Add it to WAYPOST_EXTRA_ORIGINS if it should."
                )
            if name == b"origin" and value not in self._trusted:
                raise forbidden(
                    "This server takes no calls from that Origin. Add it to WAYPOST_EXTRA_ORIGINS if it should."
                )

    def of(self, scope: Scope) -> str:
        """The trusted origin that the request came to, with the path that a proxy serves it under."""
        if arrival := credentials.arrival_of(scope):
            return arrival.origin
        return self._by_host.get(dict(scope["headers"]).get(b"host", b"").lower(), self._default)
