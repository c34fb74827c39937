"""Reflex's backend and the pages, put behind the gate."""

from pathlib import Path
from typing import cast

import reflex as rx
from reflex.istate.manager.memory import StateManagerMemory
from starlette.types import ASGIApp

from waypost.api.frontend import NOT_BUILT, Frontend
from waypost.api.gate import Gate
from waypost.api.origins import Origins
from waypost.state.guard import current_service


class _Tabs:
    def __init__(self, app: rx.App) -> None:
        self._app = app

    def is_open(self, key: str) -> bool:
        return self._app.event_namespace is not None and key in self._app.event_namespace.token_to_sid

    async def forget(self, key: str) -> None:
        states, token = cast(StateManagerMemory, self._app.state_manager), rx.BaseStateToken(ident=key, cls=rx.State)
        # Taking the lock waits for an event under way.
        async with states.modify_state(token):
            pass
        states._purge_token(token)


def gate(app: rx.App, backend: ASGIApp, pages: ASGIApp) -> Gate:
    return Gate(current_service(), backend, pages, _Tabs(app))


def built_pages(app: rx.App, folder: Path) -> ASGIApp:
    return Frontend(folder, Origins(current_service().settings), app.router) if folder.exists() else NOT_BUILT
