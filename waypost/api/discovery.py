"""The documents under /.well-known. Each is 404 until its feature is on, and none loads an SDK."""

from typing import Any

from pydantic_core import to_json
from starlette.types import Receive, Scope, Send

from waypost.api.envelope import JsonAnswer
from waypost.api.on_demand import Adapter
from waypost.api.origins import Origins
from waypost.contract.a2a import KEYS_PATH
from waypost.contract.errors import not_found
from waypost.service import Service

_CLIENT_AUTHENTICATION = ["client_secret_post", "client_secret_basic", "none"]


def _protected_resource(origin: str) -> dict[str, Any]:
    return {
        "resource": f"{origin}/mcp",
        "resource_name": "Waypost",
        "authorization_servers": [origin],
        "bearer_methods_supported": ["header"],
    }


def _authorization_server(origin: str) -> dict[str, Any]:
    return {
        "issuer": origin,
        "authorization_endpoint": f"{origin}/oauth/authorize",
        "token_endpoint": f"{origin}/oauth/token",
        "registration_endpoint": f"{origin}/oauth/register",
        "revocation_endpoint": f"{origin}/oauth/revoke",
        "client_id_metadata_document_supported": True,
        # Some clients ask for a refresh token, or use one, only if this scope is offered.
        "scopes_supported": ["offline_access"],
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": _CLIENT_AUTHENTICATION,
        "revocation_endpoint_auth_methods_supported": _CLIENT_AUTHENTICATION,
        "authorization_response_iss_parameter_supported": True,
    }


_OAUTH_DOCUMENTS = {
    "/.well-known/oauth-protected-resource": _protected_resource,
    "/.well-known/oauth-protected-resource/mcp": _protected_resource,
    "/.well-known/oauth-authorization-server": _authorization_server,
}


class Discovery(Adapter):
    def __init__(self, service: Service) -> None:
        self._cards = service.cards
        self._origins = Origins(service.settings)
        self._oauth_documents = _OAUTH_DOCUMENTS if service.settings.oauth else {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].rstrip("/") if scope["method"] in ("GET", "HEAD") else None
        if path == KEYS_PATH:
            document = await self._cards.public_keys()
        elif path in self._oauth_documents:
            document = self._oauth_documents[path](self._origins.of(scope))
        else:
            raise not_found("route")
        await JsonAnswer(to_json(document))(scope, receive, send)
