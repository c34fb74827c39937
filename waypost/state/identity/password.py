"""Setting and removing the password."""

from collections.abc import AsyncIterator

import reflex as rx

from waypost.contract.errors import WaypostError, invalid
from waypost.contract.operations import owner
from waypost.reflex_internals import FormData
from waypost.state.actions import Form
from waypost.state.display import Problem
from waypost.state.frame import DialogState, Frame
from waypost.state.guard import current_service
from waypost.state.roles import needs


@needs("admin")
class Password(Frame):
    # What the sign-in page is to say was done. A change closes this socket at once, so the browser stores this first.
    # It is cleared again if the change is refused.
    change: rx.Field[str] = rx.field(rx.SessionStorage("", name="waypost.password_change"))
    is_set: rx.Field[bool] = rx.field(False)

    async def _fetch(self) -> None:
        self.change, self.is_set = "", await current_service().sign_ins.has_password()

    @rx.event
    async def set_password(self, fields: FormData[str, str]) -> AsyncIterator[None]:
        form = Form(fields)
        self.problem, self.toast = Problem(), ""
        try:
            if form["password"] != form["repeated"]:
                raise invalid(self._t("settings.passwords_differ"))
            self.change = "password_set" if form["password"] else "password_removed"
            yield
            await self._call(owner.SET_PASSWORD, password=form["password"] or None)
        except WaypostError as refusal:
            self.change, self.problem = "", self._presenter().problem(refusal)


@needs("admin")
class RemovePassword(DialogState):
    """It only asks for confirmation."""
