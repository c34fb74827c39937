"""Which dialog is open, and about what."""

from functools import cache

import reflex as rx

from waypost.contract.errors import WaypostError
from waypost.state.display import Problem
from waypost.state.frame.notices import Notices
from waypost.state.roles import role_of


class Dialogs(Notices, mixin=True):
    dialog: rx.Field[str] = rx.field("")
    dialog_subject: rx.Field[list[str]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        """Read what this state shows. Pages, sections and dialogs override it."""

    async def _refresh(self) -> None:
        """Read again after something in the Space changed."""
        await self._fetch()

    async def _state_named(self, name: str) -> "Dialogs":
        return await self.get_state(_states_by_name()[name])

    async def _close_dialog(self) -> None:
        if self.dialog:
            (await self._state_named(self.dialog)).reset()
        self.dialog, self.dialog_subject, self.problem = "", [], Problem()

    @rx.event
    async def open_dialog(self, name: str, subject: list[str]) -> None:
        await self._close_dialog()
        self.dialog_subject = subject
        try:
            state = await self._state_named(name)
            self._require_role(role_of(type(state)))
            await state._fetch()
        except WaypostError as refusal:
            self.problem = self._presenter().problem(refusal)
        else:
            self.dialog = name

    @rx.event
    async def close_dialog(self) -> None:
        await self._close_dialog()


@cache
def _states_by_name() -> dict[str, type[Dialogs]]:
    states = Dialogs.__subclasses__()
    # The list grows as it is walked, so this reaches subclasses at any depth.
    for state in states:
        states += state.__subclasses__()
    return {state.get_name(): state for state in states}
