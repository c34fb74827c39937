"""No event runs without a live sign-in, whichever page or state it belongs to."""

from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import reflex as rx
from reflex.compiler.utils import compile_state
from reflex.state import BaseState, StateUpdate
from reflex_base.constants.state import FIELD_MARKER
from reflex_base.event import Event

from waypost.contract.errors import Code, WaypostError

if TYPE_CHECKING:
    from waypost.service import Admin, Service

LOGIN_PAGE = "/login"

_service: "Service | None" = None


def bind_service(service: "Service") -> None:
    global _service
    _service = service


def has_service() -> bool:
    return _service is not None


def current_service() -> "Service":
    if _service is None:
        raise RuntimeError("There is no store while pages are built: read it in event handlers, not in vars.")
    return _service


async def admin_of(state: BaseState) -> "Admin":
    """Who uses this tab. Background tasks and pushed updates pass no middleware, so they must ask too."""
    # The gate has replaced the Cookie header with the id of the sign-in that it named, or with nothing.
    return await current_service().sign_ins.by_id(state.router.headers.cookie)


class SignInGuard(rx.Middleware):
    async def preprocess(self, app: rx.App, state: BaseState, event: Event) -> StateUpdate | None:
        try:
            await admin_of(state)
        except WaypostError as refusal:
            if refusal.code is not Code.UNAUTHENTICATED:
                raise
            return StateUpdate(delta=_blank_delta(state), events=_to_login_page(state))
        # Reflex gives every state a `setvar` that no page declared.
        return StateUpdate() if event.name.endswith(".setvar") else None


@cache
def _defaults() -> dict[str, dict[str, Any]]:
    return compile_state(rx.State)


def _blank_delta(state: BaseState) -> dict[str, dict[str, Any]]:
    """Wipe what the tab holds. It keeps its own address and headers, which the sign-in page reads."""
    root = rx.State.get_full_name()
    own = {name + FIELD_MARKER: getattr(state, name) for name in ("rx_router_url", "rx_router_headers")}
    return _defaults() | {root: _defaults()[root] | own}


def _to_login_page(state: BaseState) -> list[Event]:
    url = state.router.url
    if url.path.rstrip("/") == LOGIN_PAGE:
        return []
    wanted = f"{url.path}?{url.query}" if url.query else url.path
    target = LOGIN_PAGE if wanted in ("", "/") else f"{LOGIN_PAGE}?{urlencode({'next': wanted})}"
    return Event.from_event_type(rx.redirect(target, replace=True))
