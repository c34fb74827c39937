"""The service's OAuth steps, as the SDK's handlers want to see it."""

import re

from mcp.server.auth import provider as sdk
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl

from waypost.api.oauth import documents
from waypost.api.oauth.clients import Client, require_safe_redirects
from waypost.service import OAuth, OAuthSecrets
from waypost.store import clock

_S256_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
_MAX_NAME_CHARACTERS = 60


class Provider(sdk.OAuthAuthorizationServerProvider[sdk.AuthorizationCode, sdk.RefreshToken, sdk.AccessToken]):
    """The SDK passes a token's `subject` from one call to the next, so we keep the grant's token id in it."""

    def __init__(self, oauth: OAuth, issuer: str) -> None:
        self._oauth = oauth
        self.issuer = issuer
        self.consent_page = f"{issuer}/consent?request="
        self.only_resource = f"The only resource here is {issuer}/mcp."
        # Those of the one request that this object serves.
        self.asked_scopes: list[str] = []

    def serves(self, resource: str | None) -> bool:
        return not resource or resource.partition("?")[0].rstrip("/").lower() in (self.issuer, f"{self.issuer}/mcp")

    async def get_client(self, client_id: str) -> Client | None:
        registration = await self._oauth.registration(client_id)
        return Client.model_validate_json(registration) if registration else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        require_safe_redirects(client_info)
        name = "".join(filter(str.isprintable, client_info.client_name or "")).strip()[:_MAX_NAME_CHARACTERS]
        registration = client_info.model_dump_json()
        await self._oauth.register(client_info.client_id, name, registration)

    async def register_from_document(self, client_id: str) -> None:
        """Done at each request for access. Tokens are then traded and refreshed without asking the client's host."""
        documents.require_fit_address(client_id)
        await self.register_client(documents.client_of(client_id, await self._oauth.fetch_document(client_id)))

    async def authorize(self, client: OAuthClientInformationFull, params: sdk.AuthorizationParams) -> str:
        if not self.serves(params.resource):
            raise sdk.AuthorizeError("invalid_target", self.only_resource)
        if not _S256_CHALLENGE.fullmatch(params.code_challenge):
            raise sdk.AuthorizeError("invalid_request", "code_challenge must be an S256 challenge.")
        grant_id = await self._oauth.ask_for_access(
            client_id=client.client_id,
            issuer=self.issuer,
            redirect_uri=str(params.redirect_uri),
            redirect_uri_given=params.redirect_uri_provided_explicitly,
            client_state=params.state,
            code_challenge=params.code_challenge,
        )
        return self.consent_page + grant_id

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> sdk.AuthorizationCode | None:
        grant = await self._oauth.grant_by_code(authorization_code)
        return grant and sdk.AuthorizationCode(
            code=authorization_code,
            scopes=[],
            expires_at=clock.seconds_of(grant.expires_at),
            client_id=grant.client_id,
            code_challenge=grant.code_challenge,
            redirect_uri=AnyUrl(grant.redirect_uri),
            redirect_uri_provided_explicitly=grant.redirect_uri_given,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: sdk.AuthorizationCode
    ) -> OAuthToken:
        return self._token_response(await self._oauth.redeem(authorization_code.code))

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> sdk.RefreshToken | None:
        grant = await self._oauth.grant_by_refresh_token(refresh_token)
        # A client may repeat whatever scopes it first asked for. They widen nothing: the owner's preset stands.
        return grant and sdk.RefreshToken(
            token=refresh_token,
            client_id=grant.client_id,
            scopes=self.asked_scopes,
            subject=grant.token_id,
        )

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: sdk.RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return self._token_response(await self._oauth.refresh(refresh_token.token))

    async def load_access_token(self, token: str) -> sdk.AccessToken | None:
        """Only for revoking it. /mcp checks an access token as it does any other."""
        grant = await self._oauth.grant_by_access_token(token)
        return grant and sdk.AccessToken(token=token, client_id=grant.client_id, scopes=[], subject=grant.token_id)

    async def revoke_token(self, token: sdk.AccessToken | sdk.RefreshToken) -> None:
        await self._oauth.revoke(token.subject)

    def _token_response(self, issued: OAuthSecrets | None) -> OAuthToken:
        if issued is None:
            raise sdk.TokenError("invalid_grant", "It was already used, or the owner has ended this connection.")
        return OAuthToken(
            access_token=issued.access_token,
            refresh_token=issued.refresh_token,
            expires_in=self._oauth.secret_seconds,
            scope=issued.scopes,
        )
