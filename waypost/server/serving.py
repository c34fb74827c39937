"""`waypost serve`: the assembly straight on uvicorn, with Reflex loaded behind it when a browser first comes."""

import asyncio
import gc
import logging
import os
import resource
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, suppress
from typing import cast

import uvicorn
import uvloop
from starlette.types import ASGIApp
from uvicorn.config import WSProtocolType

from waypost.api.app import Assembly
from waypost.contract import limits
from waypost.server import network, seats
from waypost.server.connections import Connection
from waypost.server.handshakes import Handshakes
from waypost.server.logs import keep_content_out_of_logs
from waypost.service import Service
from waypost.settings import Settings

logger = logging.getLogger(__name__)

# A stop takes under five seconds. Calls under way get the first period to finish, and the process exits after the
# second.
GRACE_SECONDS = 2
STOP_SECONDS = 4.5
# Longer than a proxy's or a client's, so that it is never the server that closes a connection about to be used.
KEEP_ALIVE_SECONDS = 120
# With Python's default of 700, the garbage collector would scan each batch's short-lived objects many times over.
OBJECTS_BETWEEN_COLLECTIONS = 10_000
# The committing thread needs the interpreter lock several times for each batch, and every write waits for it. A short
# switch interval lets it get the lock from a busy event loop sooner.
THREAD_SWITCH_SECONDS = 0.0002

Greeting = Callable[[Assembly], Awaitable[None]]


def run(settings: Settings, *, in_container: bool, greet: Greeting) -> None:
    network.check_exposure(settings, in_container=in_container)
    tls = network.tls_context(settings)
    keep_content_out_of_logs()
    _allow_many_connections()
    with ExitStack() as listeners:
        main, for_seats = listeners.enter_context(network.bind(settings.listen, "--listen")), None
        bound = {"listen": network.as_bound(settings.listen, main)}
        if settings.seats:
            for_seats = listeners.enter_context(network.bind(settings.seats, "--seats", with_ipv4=True))
            bound["seats"] = network.as_bound(settings.seats, for_seats)
        uvloop.run(_serve(Service(settings.model_copy(update=bound)), main, tls, for_seats, greet))


async def _serve(
    service: Service, main: socket.socket, tls: ssl.SSLContext | None, for_seats: socket.socket | None, greet: Greeting
) -> None:
    assembly = Assembly(service, lambda: _load_dashboard(service))
    server = _Server(_config(assembly, Connection, "websockets-sansio"), service)
    # uvicorn raises a signal again when it is done, which by default would end the process before the writer is.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    async with assembly.running():
        if tls:
            server.add_tls_listener(main, tls, server.config)
        if for_seats:
            # A websocket leads only to the dashboard, so this listener has none.
            config = _config(assembly.for_seats, seats.SeatConnection, "none")
            server.add_tls_listener(for_seats, await seats.tls_context(service), config)
        await greet(assembly)
        # The objects made during start-up live until exit, so the garbage collector can skip them.
        gc.freeze()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        await server.serve([] if tls else [main])


def _config(app: ASGIApp, connection: type[Connection], websockets: WSProtocolType) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
        http=connection,
        ws=websockets,
        ws_max_size=limits.MAX_JSON_BYTES,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=network.BACKLOG,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )


class _Server(uvicorn.Server):
    """All listeners share its state, and so its limits on connections and its stop."""

    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service
        self._handshakes = Handshakes(self.server_state.connections)
        self._tls_listeners: list[tuple[socket.socket, ssl.SSLContext, Callable[[], asyncio.Protocol]]] = []

    def add_tls_listener(self, listener: socket.socket, tls: ssl.SSLContext, config: uvicorn.Config) -> None:
        connection = cast(type[Connection], config.http)
        self._tls_listeners.append((listener, tls, lambda: connection(config, self.server_state, {})))

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._accepting = [asyncio.create_task(self._handshakes.accept(*each)) for each in self._tls_listeners]

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        deadline = threading.Timer(STOP_SECONDS, _leave_unfinished)
        deadline.daemon = True
        deadline.start()
        self._service.release_waiters()
        for task in self._accepting:
            task.cancel()
        await asyncio.gather(*self._accepting, return_exceptions=True)
        await super().shutdown([*(sockets or ()), *(listener for listener, *_ in self._tls_listeners)])


def _leave_unfinished() -> None:
    """Exit without waiting for threads stuck on a network or disk.

    Nothing is lost: every answered write is committed.
    """
    logger.warning("Stopping with work unfinished. Nothing that was confirmed is lost.")
    os._exit(0)


def _load_dashboard(service: Service) -> AbstractAsyncContextManager[ASGIApp]:
    from waypost.server.embedded import load_dashboard

    return load_dashboard(service)


def _allow_many_connections() -> None:
    """Each parked wait holds a socket, and the usual soft limit is 1,024 or less."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
