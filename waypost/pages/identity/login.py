"""Signing in. It asks for a name only on a server that has people."""

import reflex as rx

from waypost.components.controls import button, callout, folded, shown_if
from waypost.components.forms import field, hidden, text_input
from waypost.components.wording import t
from waypost.pages.identity.doorway import doorway, posting_form
from waypost.state.signed_out import LOGIN_PAGE, Login


@rx.page(route=LOGIN_PAGE, title=f"{t('login.action')} · Waypost", on_load=Login.go_on)
def login() -> rx.Component:
    name = text_input("name", auto_complete="username", auto_capitalize="none", auto_focus=True)
    secret = rx.el.input(
        type="password", name="admin_secret", required=True, auto_focus=True, auto_complete="current-password"
    )
    form = posting_form(
        "/admin/session",
        shown_if(Login.next_address, hidden("next", Login.next_address)),
        shown_if(Login.news, callout(Login.news, glyph="circle-check", tone="good", role="status")),
        shown_if(Login.error, callout(Login.error, glyph="circle-alert", tone="danger", role="alert")),
        shown_if(Login.has_people, field(t("login.name"), name, t("login.name_hint"))),
        field(rx.cond(Login.has_people, t("login.password"), t("login.secret")), secret),
        button(t("login.action"), look="primary", type="submit"),
    )
    where = folded(
        t("login.where"),
        shown_if(Login.has_people, rx.el.p(t("login.where_person"))),
        rx.el.p(t("login.where_link"), " ", rx.el.code("waypost open")),
        rx.el.p(t("login.where_file")),
        open=~Login.has_people,
    )
    return doorway(LOGIN_PAGE, t("login.tagline"), Login.other_language_href, form, where)
