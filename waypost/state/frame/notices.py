"""What a tab says about the last action: that it worked, or why it was refused."""

import secrets

import reflex as rx

from waypost.state.display import Problem
from waypost.state.frame.service_access import ServiceAccess


class Notices(ServiceAccess, mixin=True):
    problem: rx.Field[Problem] = rx.field(default_factory=Problem)
    toast: rx.Field[str] = rx.field("")
    # Changes when a form succeeds. The browser keeps it, so a retry is recognised after a restart too.
    form_id: rx.Field[str] = rx.field(rx.SessionStorage("", name="waypost.form_id"))

    def _renew_form_id(self) -> None:
        self.form_id = secrets.token_urlsafe(12)

    @rx.event
    def dismiss_problem(self) -> None:
        self.problem = Problem()

    @rx.event
    def report_fault(self) -> None:
        self.problem = Problem(self._t("error.INTERNAL_ERROR"))
