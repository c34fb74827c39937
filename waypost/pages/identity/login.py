"""Signing in. The form posts to the server itself, so the secret never enters Reflex."""

import reflex as rx

from waypost.components.controls import button, callout, folded, link_button, shown_if
from waypost.components.forms import field, hidden
from waypost.components.frame import theme_button
from waypost.components.wording import language_tag, t
from waypost.state.signed_out import LOGIN_PAGE, Login


class _NativeForm(rx.el.Div):
    """`rx.el.form` never submits natively."""

    tag = "form"

    action: rx.Var[str]
    method: rx.Var[str]


@rx.page(route=LOGIN_PAGE, title=f"{t('login.action')} · Waypost", on_load=Login.go_on)
def login() -> rx.Component:
    secret = rx.el.input(
        type="password", name="admin_secret", required=True, auto_focus=True, auto_complete="current-password"
    )
    form = _NativeForm.create(
        shown_if(Login.next_address, hidden("next", Login.next_address)),
        shown_if(Login.news, callout(Login.news, glyph="circle-check", tone="good", role="status")),
        shown_if(Login.error, callout(Login.error, glyph="circle-alert", tone="danger", role="alert")),
        field(t("login.secret"), secret),
        button(t("login.action"), look="primary", type="submit"),
        action="/admin/session",
        method="post",
        class_name="form",
    )
    where = folded(
        t("login.where"),
        rx.el.p(t("login.where_link"), " ", rx.el.code("waypost open")),
        rx.el.p(t("login.where_file")),
        open=True,
    )
    language = link_button(t("nav.other_language"), Login.other_language_href, glyph="languages", look="quiet")
    return rx.el.main(
        rx.el.div(
            rx.el.img(src="/icon.svg", alt=""),
            rx.el.h1("Waypost"),
            rx.el.p(t("login.tagline"), class_name="tagline"),
            form,
            where,
            class_name="login-card",
        ),
        rx.el.div(shown_if(Login.other_language_href, language), theme_button(), class_name="actions"),
        class_name="login",
        lang=language_tag(),
        data_loaded=rx.cond(Login.other_language_href, LOGIN_PAGE, None),
    )
