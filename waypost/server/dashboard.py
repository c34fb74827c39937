"""Reflex's backend and the pages, put behind the gate."""

from pathlib import Path

import reflex as rx
from starlette.types import ASGIApp

from waypost.api.credentials import with_callers_address
from waypost.api.frontend import NOT_BUILT, Frontend
from waypost.api.gate import Gate
from waypost.api.origins import Origins
from waypost.reflex_internals import Tabs, receive_uploads_into
from waypost.state.guard import current_service
from waypost.store.encryption.pieces import ScratchFile


def gate(app: rx.App, backend: ASGIApp, pages: ASGIApp) -> Gate:
    service = current_service()
    if service.settings.key_file:
        receive_uploads_into(lambda: ScratchFile(service.store.folder.spool))
    return Gate(service, with_callers_address(backend, service.settings), pages, Tabs(app))


def built_pages(app: rx.App, folder: Path) -> ASGIApp:
    return Frontend(folder, Origins(current_service().settings), app.router) if folder.exists() else NOT_BUILT
