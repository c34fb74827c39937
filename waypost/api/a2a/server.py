"""Everything under /a2a. The SDK is loaded by the first request for a card that is published."""

import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api.on_demand import Adapter, OnDemand
from waypost.contract.a2a import CARD_PATH, no_card
from waypost.service import Service

_PATH = re.compile(rf"/a2a/([A-Za-z0-9_-]{{1,96}})(?:/?|{re.escape(CARD_PATH)})")


class A2aApi(Adapter):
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
            raise no_card()
        card = await self._service.cards.published(path[1])
        await self._endpoint({**scope, "card": card}, receive, send)

    def _load_endpoint(self) -> AbstractAsyncContextManager[ASGIApp]:
        self._service.cards.require_extra()
        from waypost.api.a2a.endpoint import Endpoint

        return nullcontext(Endpoint(self._service))
