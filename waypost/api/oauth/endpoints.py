"""The SDK's four handlers, with what they leave to us: clients' documents, `iss` on errors, and `resource`."""

from collections.abc import Awaitable, Callable

from mcp.server.auth.provider import RegistrationError, construct_redirect_uri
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
from waypost.api.oauth.documents import names_a_document
from waypost.api.oauth.provider import Provider
from waypost.contract.errors import WaypostError


async def _register(provider: Provider, request: Request) -> Response:
    return await RegistrationHandler(provider, ClientRegistrationOptions(enabled=True)).handle(request)


async def _authorize(provider: Provider, request: Request) -> Response:
    if names_a_document(client_id := request.query_params.get("client_id", "")):
        try:
            await provider.register_from_document(client_id)
        except RegistrationError as refusal:
            return _error(refusal.error, refusal.error_description)
        except WaypostError as refusal:
            if refusal.retryable:
                raise
            return _error("invalid_client", refusal.message)
    response = await AuthorizationHandler(provider).handle(request)
    location = response.headers.get("location")
    if location and not location.startswith(provider.consent_page):
        response.headers["location"] = construct_redirect_uri(location, iss=provider.issuer)
    return response


async def _token(provider: Provider, request: Request) -> Response:
    form = await request.form()
    if not all(provider.serves(str(resource)) for resource in form.getlist("resource")):
        return _error("invalid_target", provider.only_resource)
    provider.asked_scopes = str(form.get("scope", "")).split()
    return await TokenHandler(provider, ClientAuthenticator(provider)).handle(request)


async def _revoke(provider: Provider, request: Request) -> Response:
    return await RevocationHandler(provider, ClientAuthenticator(provider)).handle(request)


def _error(code: str, description: str | None) -> Response:
    return JSONResponse({"error": code, "error_description": description}, 400)


ENDPOINTS: dict[str, Callable[[Provider, Request], Awaitable[Response]]] = {
    "POST /oauth/register": _register,
    "GET /oauth/authorize": _authorize,
    "POST /oauth/token": _token,
    "POST /oauth/revoke": _revoke,
}
