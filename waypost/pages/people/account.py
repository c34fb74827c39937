"""A person's own page: her notifications, her password, and signing in on a phone."""

import reflex as rx

from waypost.components.controls import button
from waypost.components.forms import field, form, new_password_fields, text_input
from waypost.components.frame import page, section, sections
from waypost.components.layout import card, grid, page_body, row
from waypost.components.wording import t
from waypost.state.frame import Frame
from waypost.state.people.account import Account


@section(Account, order=200, role="member")
def password() -> rx.Component:
    current = text_input("current", type="password", auto_complete="current-password", required=True)
    change = form(
        Account.change_password,
        field(t("account.current_password"), current),
        grid(*new_password_fields(t("settings.new_password")), at_least=200),
        row(button(t("account.change_password"), type="submit")),
        key=Frame.form_id,
    )
    return card(t("settings.password"), change, note=t("account.password_note", name=Frame.account_name))


@page("/account", title=t("account.title"), state=Account, listed=False, role="member")
def account() -> rx.Component:
    return page_body(sections(Account), narrow=True)
