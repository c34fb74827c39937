"""A person's own page. Other modules add their parts with `@section(Account)`."""

from waypost.contract.errors import invalid
from waypost.contract.operations import people
from waypost.state.actions import Form, submission
from waypost.state.page import PageState


class Account(PageState):
    async def _fetch(self) -> None:
        """It fails for the admin, who has no account."""
        await self._call(people.GET_ACCOUNT)

    @submission
    async def change_password(self, form: Form) -> None:
        if form["password"] != form["repeated"]:
            raise invalid(self._t("refusal.passwords_differ"))
        await self._call(people.CHANGE_PASSWORD, current_password=form["current"], password=form["password"])
        self.toast = self._t("account.password_changed")
