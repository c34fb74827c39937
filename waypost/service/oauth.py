"""The steps of OAuth that a client takes before it has a token. The owner's consent is an ordinary operation."""

from collections.abc import Callable
from typing import Any, TypeVar

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, invalid, too_large
from waypost.contract.parsing import decode_json
from waypost.core.integrations.oauth import exchange, requests
from waypost.core.integrations.oauth.exchange import Secrets
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.oauth import OAuthGrant

Result = TypeVar("Result")

# Anyone may have the server fetch a document, so only this many are fetched at once.
_MAX_FETCHES = 16


class OAuth:
    secret_seconds = exchange.SECRET_SECONDS

    def __init__(self, store: Store) -> None:
        self._store = store
        self._fetches = 0

    async def fetch_document(self, client_id: str) -> dict[str, Any]:
        """The JSON at a client's address. Raises a refusal whose message says what is wrong with it."""
        from waypost.outbound.guarded import FAULT_WORDING, GuardedAddress

        if self._fetches >= _MAX_FETCHES:
            raise WaypostError(Code.RATE_LIMITED, "Too many clients' documents are being fetched. Try again.")
        self._fetches += 1
        try:
            async with GuardedAddress(client_id, self._store.settings.webhook_allow_hosts) as address:
                answer = await address.request("GET", {"accept": "application/json"})
        finally:
            self._fetches -= 1
        if answer.fault:
            raise invalid(f"`client_id` {FAULT_WORDING[answer.fault]}.")
        if answer.http_status != 200:
            raise invalid(f"`client_id` answered with HTTP {answer.http_status}, and not with its document.")
        if len(answer.body) > limits.MAX_FORM_BYTES:
            raise too_large("The client's document", limits.MAX_FORM_BYTES, "bytes")
        if b"\\u0000" in answer.body:
            raise invalid("The client's document may hold no NUL character.")
        return decode_json(answer.body, "The client's document")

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
