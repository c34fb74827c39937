"""The steps of OAuth that a client takes before it has a token. The owner's consent is an ordinary operation."""

from collections.abc import Callable
from typing import Any, TypeVar

from waypost.core.integrations.oauth import exchange, requests
from waypost.core.integrations.oauth.exchange import Secrets
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.oauth import OAuthGrant

Result = TypeVar("Result")


class OAuth:
    secret_seconds = exchange.SECRET_SECONDS

    def __init__(self, store: Store) -> None:
        self._store = store

    async def registration(self, client_id: str) -> str | None:
        return await self._read(lambda tx: requests.registration(tx, client_id))

    async def register(self, client_id: str, name: str, registration: str) -> None:
        await self._write(lambda tx: requests.register(tx, client_id, name, registration))

    async def ask_for_access(self, **request: Any) -> str:
        """Store a request for the owner to answer, and return its id."""
        return await self._write(lambda tx: requests.ask(tx, **request))

    async def grant_by_code(self, code: str) -> OAuthGrant | None:
        return await self._read(lambda tx: exchange.by_code(tx, code))

    async def grant_by_refresh_token(self, refresh_token: str) -> OAuthGrant | None:
        return await self._read(lambda tx: exchange.by_refresh_token(tx, refresh_token))

    async def grant_by_access_token(self, access_token: str) -> OAuthGrant | None:
        return await self._store.read(lambda tx: exchange.by_access_token(tx, access_token))

    async def scopes_of(self, grant: OAuthGrant) -> list[str]:
        return await self._read(lambda tx: exchange.scopes_of(tx, grant))

    async def redeem(self, code: str) -> Secrets | None:
        return await self._write(lambda tx: exchange.redeem(tx, code))

    async def refresh(self, refresh_token: str) -> Secrets | None:
        return await self._write(lambda tx: exchange.refresh(tx, refresh_token))

    async def revoke(self, token_id: str | None) -> None:
        await self._write(lambda tx: exchange.revoke(tx, token_id))

    async def _read(self, work: Callable[[Transaction], Result]) -> Result:
        return await self._store.read(work, quick=True)

    async def _write(self, work: Callable[[Transaction], Result]) -> Result:
        return await self._store.write(work, None)
