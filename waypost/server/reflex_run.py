"""The assembly under `reflex run`, where Reflex owns the process and the port."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

import reflex as rx
from starlette.datastructures import URL
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waypost.api import envelope
from waypost.api.app import Assembly
from waypost.contract import limits
from waypost.reflex_internals import folder_just_built, is_prod_mode
from waypost.server import BUILT_FRONTEND, dashboard, network
from waypost.server.logs import keep_content_out_of_logs
from waypost.server.plugins import dev_server_port
from waypost.service import Service
from waypost.settings import Settings, SetupError, load_settings
from waypost.state.guard import bind_service, has_service


def mount_api(app: rx.App) -> None:
    """Put the API in front of Reflex, for `reflex run`. `waypost serve` has already done so, and has a service."""
    if not has_service():
        mount = _Mount()
        app.api_transformer = mount.in_front_of
        app.register_lifespan_task(mount.running)


class _Mount:
    """The store is opened when the server starts, since compiling and exporting import the app too."""

    _backend: ASGIApp
    _assembly: Assembly

    def in_front_of(self, backend: ASGIApp) -> ASGIApp:
        self._backend = backend
        return self

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._assembly(scope, _impatient(receive) if scope["type"] == "http" else receive, send)

    @asynccontextmanager
    async def running(self, app: rx.App) -> AsyncIterator[None]:
        if is_prod_mode():
            keep_content_out_of_logs()
        service = _open_service()
        bind_service(service)
        gate = dashboard.gate(app, self._backend, _pages(app))
        self._assembly = Assembly(service, lambda: nullcontext(gate))
        async with self._assembly.running():
            yield


def _impatient(receive: Receive) -> Receive:
    """Reflex's own server limits connections and their headers, but would wait for a body for ever."""
    size, is_whole, deadline = 0, False, None

    async def receive_in_time() -> Message:
        nonlocal size, is_whole, deadline
        if is_whole:
            return await receive()
        deadline = deadline or asyncio.get_running_loop().time() + limits.MAX_SILENT_SECONDS
        try:
            async with asyncio.timeout_at(deadline):
                event = await receive()
        except TimeoutError:
            raise envelope.too_slow() from None
        size, is_whole = size + len(event.get("body", b"")), not event.get("more_body")
        if size >= envelope.SMALL_BYTES:
            size, deadline = 0, None
        return event

    return receive_in_time


def _open_service() -> Service:
    try:
        settings = _settings()
        network.check_exposure(settings)
        return Service(settings)
    except SetupError as fault:
        # Raised in a lifespan, even SystemExit would be shown with a traceback.
        print(fault, file=sys.stderr, flush=True)
        os._exit(1)


def _settings() -> Settings:
    config = rx.config.get_config()
    host = f"[{config.backend_host}]" if ":" in config.backend_host else config.backend_host
    settings = load_settings(listen=f"{host}:{config.backend_port}")
    if settings.tls_cert:
        raise SetupError("`reflex run` serves no TLS: use `waypost serve`, or unset WAYPOST_TLS_CERT.")
    if port := dev_server_port():
        settings.extra_origins += [f"http://localhost:{port}", f"http://127.0.0.1:{port}"]
    return settings


def _pages(app: rx.App) -> ASGIApp:
    if dev_server_port():
        return _to_dev_server
    return dashboard.built_pages(app, (folder_just_built() or BUILT_FRONTEND) / "client")


async def _to_dev_server(scope: Scope, receive: Receive, send: Send) -> None:
    """Redirect to Vite's port. A sign-in link still works, because a cookie is valid for every port of its host."""
    await RedirectResponse(URL(scope=scope).replace(port=dev_server_port()))(scope, receive, send)
