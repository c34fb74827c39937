"""The store, as the SDK's handlers want to see it."""

import re
from collections.abc import Callable
from functools import partial

from mcp.server.auth import provider as sdk
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl

from waypost.api.oauth.clients import Client, require_safe_redirects
from waypost.core.integrations.oauth import exchange, requests
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store

_S256_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
_MAX_NAME_CHARACTERS = 60


class Provider(sdk.OAuthAuthorizationServerProvider[sdk.AuthorizationCode, sdk.RefreshToken, sdk.AccessToken]):
    """The SDK passes a token's `subject` from one call to the next, so we keep the grant's token id in it."""

    def __init__(self, store: Store, issuer: str) -> None:
        self._store = store
        self.issuer = issuer
        self.consent_page = f"{issuer}/consent?request="
        self.only_resource = f"The only resource here is {issuer}/mcp."

    def serves(self, resource: str | None) -> bool:
        return not resource or resource.partition("?")[0].rstrip("/").lower() in (self.issuer, f"{self.issuer}/mcp")

    async def get_client(self, client_id: str) -> Client | None:
        registration = await self._store.read(lambda tx: requests.registration(tx, client_id), quick=True)
        return Client.model_validate_json(registration) if registration else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        require_safe_redirects(client_info)
        name = "".join(filter(str.isprintable, client_info.client_name or "")).strip()[:_MAX_NAME_CHARACTERS]
        registration = client_info.model_dump_json()
        await self._store.write(lambda tx: requests.register(tx, client_info.client_id, name, registration), None)

    async def authorize(self, client: OAuthClientInformationFull, params: sdk.AuthorizationParams) -> str:
        if not self.serves(params.resource):
            raise sdk.AuthorizeError("invalid_target", self.only_resource)
        if not _S256_CHALLENGE.fullmatch(params.code_challenge):
            raise sdk.AuthorizeError("invalid_request", "code_challenge must be an S256 challenge.")
        ask = partial(
            requests.ask,
            client_id=client.client_id,
            issuer=self.issuer,
            redirect_uri=str(params.redirect_uri),
            redirect_uri_given=params.redirect_uri_provided_explicitly,
            client_state=params.state,
            code_challenge=params.code_challenge,
        )
        return self.consent_page + await self._store.write(ask, None)

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> sdk.AuthorizationCode | None:
        grant = await self._store.read(lambda tx: exchange.by_code(tx, authorization_code), quick=True)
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
        return await self._trade(lambda tx: exchange.redeem(tx, authorization_code.code))

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> sdk.RefreshToken | None:
        def load(tx: Transaction) -> sdk.RefreshToken | None:
            grant = exchange.by_refresh_token(tx, refresh_token)
            # A client may repeat the scopes that it first asked for. They widen nothing: the owner's preset stands.
            return grant and sdk.RefreshToken(
                token=refresh_token,
                client_id=grant.client_id,
                scopes=[*exchange.scopes_of(tx, grant), *(client.scope or "").split(), "offline_access"],
                subject=grant.token_id,
            )

        return await self._store.read(load, quick=True)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: sdk.RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await self._trade(lambda tx: exchange.refresh(tx, refresh_token.token))

    async def load_access_token(self, token: str) -> sdk.AccessToken | None:
        """Only for revoking it. /mcp checks an access token as it does any other."""
        grant = await self._store.read(lambda tx: exchange.by_access_token(tx, token))
        return grant and sdk.AccessToken(token=token, client_id=grant.client_id, scopes=[], subject=grant.token_id)

    async def revoke_token(self, token: sdk.AccessToken | sdk.RefreshToken) -> None:
        await self._store.write(lambda tx: exchange.revoke(tx, token.subject), None)

    async def _trade(self, work: Callable[[Transaction], exchange.Secrets | None]) -> OAuthToken:
        issued = await self._store.write(work, None)
        if issued is None:
            raise sdk.TokenError("invalid_grant", "It was already used, or the owner has ended this connection.")
        return OAuthToken(
            access_token=issued.access_token,
            refresh_token=issued.refresh_token,
            expires_in=exchange.SECRET_SECONDS,
            scope=issued.scopes,
        )
