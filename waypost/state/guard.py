"""No event runs without a live sign-in and its state's role, whichever page it belongs to."""

import reflex as rx

from waypost.contract.errors import Code, WaypostError
from waypost.contract.operations.operation import covers
from waypost.reflex_internals import BaseState, Event, StateUpdate, state_of
from waypost.service import Admin, Service
from waypost.state.roles import role_of

_service: Service | None = None


def bind_service(service: Service) -> None:
    global _service
    _service = service


def has_service() -> bool:
    return _service is not None


def current_service() -> Service:
    if _service is None:
        raise RuntimeError("There is no store while pages are built: read it in event handlers, not in vars.")
    return _service


async def admin_of(state: BaseState) -> Admin:
    """Who uses this tab. Background tasks and pushed updates pass no middleware, so they must ask too."""
    # The gate has replaced the Cookie header with the id of the sign-in that it named, or with nothing.
    return await current_service().sign_ins.by_id(state.router.headers.cookie)


class SignInGuard(rx.Middleware):
    async def preprocess(self, app: rx.App, state: BaseState, event: Event) -> StateUpdate | None:
        try:
            admin = await admin_of(state)
        except WaypostError as refusal:
            if refusal.code is not Code.UNAUTHENTICATED:
                # The database is unreachable, and the gate is closing this socket. Raising would make Reflex send an
                # error event, which would fail here again, for ever.
                return StateUpdate()
            # Imported here, since the states that it fills import this module.
            from waypost.state.signed_out import turn_away

            return await turn_away(state, event)
        # Drop `setvar`, which Reflex adds to every state: it would let the browser set any variable.
        return StateUpdate() if event.name.endswith(".setvar") or not await _may_run(admin, state, event) else None


async def _may_run(admin: Admin, root: BaseState, event: Event) -> bool:
    # Imported here, since it imports this module.
    from waypost.state.frame import Frame

    handling = state_of(event) if admin.person_id else None
    # Whoever is signed in is a member somewhere, and the service checks the Space of each call.
    if handling is None or role_of(handling) == "member":
        return True
    return covers(admin.role_in((await root.get_state(Frame)).space_id), role_of(handling))
