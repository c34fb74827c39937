"""Reading a caller's credentials from a request. The assembly has already refused an untrusted Origin."""

import os

from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Scope
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from waypost.api.envelope import Headers
from waypost.contract.errors import forbidden
from waypost.service import Admin, Arrival, Service
from waypost.settings import Settings

COOKIE = "waypost_admin"
# The key in a request's scope under which the seats listener, and nothing else, puts its `Arrival`.
ARRIVAL = "waypost_arrival"


def bearer(headers: Headers) -> str:
    scheme, _, credential = headers.get(b"authorization", b"").partition(b" ")
    return credential.decode(errors="replace") if scheme.lower() == b"bearer" else ""


def arrival_of(scope: Scope) -> Arrival | None:
    return scope.get(ARRIVAL)


def with_callers_address(route: ASGIApp, settings: Settings) -> ASGIApp:
    """Trust X-Forwarded-For only behind a proxy. Otherwise a caller could forge it to escape the limit on failures."""
    if settings.origin.startswith("https:") and not settings.tls_cert:
        proxies = os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1,::1")
        return ProxyHeadersMiddleware(route, proxies)  # pyright: ignore[reportArgumentType, reportReturnType]
    return route


def address_of(scope: Scope) -> str:
    return scope["client"][0] if scope.get("client") else ""


async def admin_of(service: Service, scope: Scope) -> Admin:
    headers = dict(scope["headers"])
    if b"authorization" in headers:
        return await service.sign_ins.by_secret(bearer(headers))
    return await service.sign_ins.by_cookie(
        cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(COOKIE, "")
    )


def require_own_page(admin: Admin, method: str, headers: Headers) -> None:
    """A browser sends the cookie by itself, so a write must also show that one of our pages made it."""
    if admin.sign_in_id is None or method in ("GET", "HEAD"):
        return
    is_json = headers.get(b"content-type", b"").lower().startswith(b"application/json")
    if b"origin" not in headers or not (is_json or (method == "DELETE" and b"content-type" not in headers)):
        raise forbidden("A write by cookie needs this server's own Origin and `content-type: application/json`.")
