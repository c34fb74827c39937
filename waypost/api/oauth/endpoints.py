"""The SDK's four handlers, with what they leave to us: `iss` on errors, and `resource` at the token endpoint."""

from collections.abc import Awaitable, Callable

from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.settings import ClientRegistrationOptions
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from waypost.api.mcp_internals import (
    AuthorizationHandler,
    ClientAuthenticator,
    RegistrationHandler,
    RevocationHandler,
    TokenHandler,
)
from waypost.api.oauth.provider import Provider


async def _register(provider: Provider, request: Request) -> Response:
    return await RegistrationHandler(provider, ClientRegistrationOptions(enabled=True)).handle(request)


async def _authorize(provider: Provider, request: Request) -> Response:
    response = await AuthorizationHandler(provider).handle(request)
    location = response.headers.get("location")
    if location and not location.startswith(provider.consent_page):
        response.headers["location"] = construct_redirect_uri(location, iss=provider.issuer)
    return response


async def _token(provider: Provider, request: Request) -> Response:
    if not all(provider.serves(str(resource)) for resource in (await request.form()).getlist("resource")):
        return JSONResponse({"error": "invalid_target", "error_description": provider.only_resource}, 400)
    return await TokenHandler(provider, ClientAuthenticator(provider)).handle(request)


async def _revoke(provider: Provider, request: Request) -> Response:
    return await RevocationHandler(provider, ClientAuthenticator(provider)).handle(request)


ENDPOINTS: dict[str, Callable[[Provider, Request], Awaitable[Response]]] = {
    "POST /oauth/register": _register,
    "GET /oauth/authorize": _authorize,
    "POST /oauth/token": _token,
    "POST /oauth/revoke": _revoke,
}
