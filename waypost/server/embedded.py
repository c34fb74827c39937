"""Reflex's backend inside `waypost serve`: no Node, no compiling, and nothing read from the working folder."""

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

from starlette.applications import Starlette
from starlette.types import ASGIApp

from waypost.server import BUILT_FRONTEND
from waypost.service import Service

if TYPE_CHECKING:
    import reflex as rx


def load_dashboard(service: Service) -> AbstractAsyncContextManager[ASGIApp]:
    _enter_own_folder(service.settings.data / ".reflex")
    # Imported only now, because Reflex reads its environment and working folder as it loads.
    from waypost import reflex_internals
    from waypost.server.dashboard import built_pages, gate
    from waypost.state.guard import bind_service

    reflex_internals.skip_compiling()
    bind_service(service)
    from waypost.waypost import app

    backend = cast(Starlette, app())
    return _running(app, backend, gate(app, backend, built_pages(app, BUILT_FRONTEND / "client")))


def _enter_own_folder(folder: Path) -> None:
    """Reflex runs the `rxconfig.py` of the working folder, and writes there."""
    folder.mkdir(exist_ok=True)
    shutil.rmtree(folder / ".web", ignore_errors=True)
    (folder / "rxconfig.py").write_text("from waypost.server.reflex_config import config\n")
    if (BUILT_FRONTEND / "backend").exists():
        shutil.copytree(BUILT_FRONTEND / "backend", folder / ".web" / "backend", copy_function=shutil.copyfile)
    os.chdir(folder)
    # Any REFLEX_ variable would override the configuration, such as one left set for another project.
    for name in [name for name in os.environ if name.startswith(("REFLEX_", "__REFLEX_"))]:
        del os.environ[name]
    os.environ.update(REFLEX_ENV_MODE="prod", REFLEX_DIR=str(folder))


@asynccontextmanager
async def _running(app: "rx.App", backend: Starlette, gated: ASGIApp) -> AsyncIterator[ASGIApp]:
    with app.set_contexts():
        async with backend.router.lifespan_context(backend):
            yield gated
