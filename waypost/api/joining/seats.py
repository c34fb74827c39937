"""What is particular to the seats listener: which paths it has, what it learns of a caller, and renewal."""

import re
import time

from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api import credentials
from waypost.api.envelope import success
from waypost.api.intake import Visit
from waypost.contract.a2a import KEYS_PATH
from waypost.contract.errors import Code, WaypostError, forbidden, invalid, not_found
from waypost.service import Arrival, Service

# The key in `scope["state"]` of the certificate that the connection showed. Only the server's own code can set it.
CERTIFICATE = "seat_certificate"

# A list of what is served, so that a route added later is not on this listener by accident.
_FOR_AGENTS = re.compile(rf"/(v0|mcp|a2a|client)(/.*)?|/health|/openapi\.json|{re.escape(KEYS_PATH)}", re.DOTALL)
_HOST = re.compile(rb"([a-z0-9._-]{1,253}|\[[0-9a-f:.]{2,45}\])(:[0-9]{1,5})?")


def admit(scope: Scope) -> None:
    """Takes the place of the check of Host and Origin, and notes the request's `Arrival`.

    Any Host is answered, since seats come by addresses that nobody listed. No browser trusts this listener's
    certificate, so another site's name can't be pointed at it.
    """
    headers = dict(scope["headers"])
    if not _FOR_AGENTS.fullmatch(scope["path"]):
        raise WaypostError(
            Code.NOT_FOUND, "This listener is for agents alone. The dashboard and the owner's routes are not on it."
        )
    if b"origin" in headers:
        raise forbidden("This listener takes no calls from a browser's pages.")
    if not _HOST.fullmatch(host := headers.get(b"host", b"").lower()):
        raise invalid("The `Host` header must be a host's name or address, with its port.")
    shown = scope["state"].get(CERTIFICATE)
    scope[credentials.ARRIVAL] = Arrival(
        origin=f"https://{host.decode()}",
        # A listener on `::` sees an IPv4 address with this prefix.
        address=credentials.address_of(scope).removeprefix("::ffff:"),
        key_digest=shown and shown.key_digest,
        has_ended=bool(shown) and shown.ends_at < time.time(),
    )


def renew_route(service: Service) -> ASGIApp:
    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            raise not_found("route")
        # A laptop may have been off past the end date. It has proved its key all the same.
        arrival = (came := credentials.arrival_of(scope)) and came._replace(has_ended=False)
        caller = await service.authenticate(credentials.bearer(dict(scope["headers"])), arrival)
        with Visit(service, receive) as visit:
            visit.admit(caller)
            renewed = await service.seats.renew(caller, scope["state"].get(CERTIFICATE) if arrival else None)
            await success(renewed)(scope, receive, send)

    return route
