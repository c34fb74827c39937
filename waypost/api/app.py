"""The one assembly of everything on the port, under `waypost serve` and `reflex run` alike."""

import asyncio
import pkgutil
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api.envelope import failure, require_small_headers
from waypost.api.http import HttpApi
from waypost.api.joining import seats
from waypost.api.joining.join import join_route
from waypost.api.on_demand import Adapter, Loader, OnDemand
from waypost.api.origins import Origins
from waypost.api.sign_in import SignInRoutes
from waypost.contract.errors import WaypostError, not_found
from waypost.contract.invitations.joining import JOIN_PATH
from waypost.contract.invitations.seats import RENEW_PATH
from waypost.service import Service

_MCP = "waypost.api.mcp.server:McpApi"
# Each adapter is an ASGI app that is made from the service and has `running()`. It serves the paths that begin with one
# of its segments.
ADAPTERS = {
    _MCP: ["mcp"],
    "waypost.api.monitoring:Monitoring": ["ready", "metrics"],
    "waypost.api.a2a.server:A2aApi": ["a2a"],
    "waypost.api.oauth.server:OAuthApi": ["oauth"],
    "waypost.api.discovery:Discovery": [".well-known"],
    "waypost.api.joining.client_wheel:ClientWheel": ["client"],
}
# Nothing under these is a page, so a client that probes them gets JSON and loads no dashboard.
API_SEGMENTS = ["v0", "admin"]
# Most agents come by MCP, so it is loaded before any asks, once the start and its first calls are over.
MCP_PRELOAD_SECONDS = 1


class Assembly:
    """An API call passes one check and one lookup: there is no middleware stack."""

    def __init__(self, service: Service, load_dashboard: Loader) -> None:
        self.service = service
        self.dashboard = OnDemand(load_dashboard)
        self._origins = Origins(service.settings)
        self._http = HttpApi(service)
        self._by_path: dict[str, ASGIApp] = SignInRoutes(service, self._origins).by_path()
        self._by_path |= {JOIN_PATH: join_route(service), RENEW_PATH: seats.renew_route(service)}
        self._adapters = {target: OnDemand(self._loader_of(target)) for target in ADAPTERS}
        self._by_segment: Mapping[str, ASGIApp] = dict.fromkeys(API_SEGMENTS, _no_such_route) | {
            segment: self._adapters[target] for target, segments in ADAPTERS.items() for segment in segments
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            require_small_headers(scope)
            self._origins.check(scope)
            await self._route(scope)(scope, receive, send)
        except WaypostError as refusal:
            if scope["type"] == "websocket":
                await send({"type": "websocket.close"})
            else:
                await failure(refusal)(scope, receive, send)

    async def for_seats(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The ASGI app of the seats listener."""
        try:
            require_small_headers(scope)
            seats.admit(scope)
            await self._route(scope)(scope, receive, send)
        except WaypostError as refusal:
            await failure(refusal)(scope, receive, send)

    def _route(self, scope: Scope) -> ASGIApp:
        path: str = scope["path"]
        if scope["type"] == "websocket":
            return self.dashboard
        if self._http.serves(path) and path not in self._by_path:
            return self._http
        return self._by_path.get(path) or self._by_segment.get(path[1:].partition("/")[0], self.dashboard)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.service.running():
            preload = asyncio.get_running_loop().call_later(MCP_PRELOAD_SECONDS, self._adapters[_MCP].start)
            try:
                yield
            finally:
                preload.cancel()
                await asyncio.gather(*(part.stop() for part in (self.dashboard, *self._adapters.values())))

    def _loader_of(self, target: str) -> Loader:
        def load() -> AbstractAsyncContextManager[ASGIApp]:
            return _while_running(pkgutil.resolve_name(target)(self.service))

        return load


@asynccontextmanager
async def _while_running(adapter: Adapter) -> AsyncIterator[ASGIApp]:
    async with adapter.running():
        yield adapter


async def _no_such_route(scope: Scope, receive: Receive, send: Send) -> None:
    raise not_found("route")
