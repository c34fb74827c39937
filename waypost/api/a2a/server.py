"""Everything under /a2a. The SDK is loaded by the first request for a card that is published."""

import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api.on_demand import OnDemand
from waypost.core.integrations.a2a import cards
from waypost.service import Service

_PATH = re.compile(rf"/a2a/([A-Za-z0-9_-]{{1,96}})(?:/?|{re.escape(cards.CARD_PATH)})")


class A2aApi:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._endpoint = OnDemand(self._load_endpoint)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await self._endpoint.stop()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = _PATH.fullmatch(scope["path"])
        if path is None:
            raise cards.no_card()
        card = await self._service.store.read(lambda tx: cards.published(tx, path[1]), quick=True)
        await self._endpoint({**scope, "card": card}, receive, send)

    def _load_endpoint(self) -> AbstractAsyncContextManager[ASGIApp]:
        cards.require_extra()
        from waypost.api.a2a.endpoint import Endpoint

        return nullcontext(Endpoint(self._service))
