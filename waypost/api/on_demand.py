"""A part of the server that is imported and started by its first request, so that start-up and memory stay small."""

import asyncio
import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.contract.errors import Code, WaypostError

logger = logging.getLogger(__name__)

Loader = Callable[[], AbstractAsyncContextManager[ASGIApp]]

# Two threads that import the same packages in different orders can each see the other's half-made module.
_one_import_at_a_time = threading.Lock()


class Adapter(ABC):
    """An ASGI app that is made from the service when one of its paths is first asked for."""

    @abstractmethod
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None: ...

    def running(self) -> AbstractAsyncContextManager[None]:
        """Entered before its first request, and left as the server stops. Most adapters have nothing to start."""
        return nullcontext()


class OnDemand:
    """`load` runs in a thread, and may be slow. What it returns is entered on the loop, and gives the app."""

    def __init__(self, load: Loader) -> None:
        self._load = load
        self._app: ASGIApp | None = None
        self._host: asyncio.Task[None] | None = None
        self._started: asyncio.Future[ASGIApp | WaypostError] | None = None
        self._stopping = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app or await asyncio.shield(self.start())
        if isinstance(app, WaypostError):
            raise app
        await app(scope, receive, send)

    def start(self) -> asyncio.Future[ASGIApp | WaypostError]:
        if self._started is None:
            self._started = asyncio.get_running_loop().create_future()
            self._host = asyncio.create_task(self._run(self._started))
        return self._started

    async def stop(self) -> None:
        self._stopping.set()
        if self._host:
            await self._host

    async def _run(self, started: asyncio.Future[ASGIApp | WaypostError]) -> None:
        """The context is entered and left in this one task, because the task groups inside it require that."""
        try:
            async with await asyncio.to_thread(self._load_alone) as app:
                self._app = app
                started.set_result(app)
                await self._stopping.wait()
        except Exception as fault:
            if not isinstance(fault, WaypostError):
                logger.exception("A part of the server failed.")
                fault = WaypostError(Code.INTERNAL_ERROR, "This part of the server failed to start. See its log.")
            if not started.done():
                started.set_result(fault)
            self._app = self._started = None

    def _load_alone(self) -> AbstractAsyncContextManager[ASGIApp]:
        with _one_import_at_a_time:
            return self._load()
