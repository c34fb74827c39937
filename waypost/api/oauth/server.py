"""Everything under /oauth."""

from urllib.parse import unquote_to_bytes

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from waypost.api.envelope import read_body, replaying
from waypost.api.on_demand import Adapter
from waypost.api.origins import Origins
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, invalid, not_found, too_large
from waypost.service import Service


class OAuthApi(Adapter):
    def __init__(self, service: Service) -> None:
        if not service.settings.oauth:
            raise WaypostError(Code.NOT_FOUND, "OAuth is off. The owner turns it on with WAYPOST_OAUTH=on.")
        # Imported after the check above, so that a request to a server without OAuth doesn't load the SDK.
        from waypost.api.oauth.endpoints import ENDPOINTS, Provider

        self._endpoints, self._provider = ENDPOINTS, Provider
        self._oauth = service.oauth
        self._origins = Origins(service.settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = self._endpoints.get(f"{scope['method']} {scope['path']}")
        if endpoint is None:
            raise not_found("route")
        headers = dict(scope["headers"])
        body = await read_body(receive, headers, limits.MAX_FORM_BYTES)
        if len(given := body + scope["query_string"]) > limits.MAX_FORM_BYTES:
            raise too_large("An OAuth request", limits.MAX_FORM_BYTES, "bytes")
        if b"\0" in unquote_to_bytes(given) or b"\\u0000" in body:
            raise invalid("An OAuth request may hold no NUL character.")
        if headers.get(b"content-type", b"").lower().startswith(b"multipart/"):
            raise invalid("Send an OAuth form as application/x-www-form-urlencoded.")

        provider = self._provider(self._oauth, self._origins.of(scope))
        response = await endpoint(provider, Request(scope, replaying(body, receive)))
        response.headers["cache-control"] = "no-store"
        response.headers["x-content-type-options"] = "nosniff"
        await response(scope, receive, send)
