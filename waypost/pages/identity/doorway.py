"""What the pages before a sign-in share. Their forms post to the server itself, so no password enters Reflex."""

from typing import Any

import reflex as rx

from waypost.components.controls import link_button, shown_if
from waypost.components.frame import theme_button
from waypost.components.wording import language_tag, t


class _NativeForm(rx.el.Div):
    """`rx.el.form` never submits natively."""

    tag = "form"

    action: rx.Var[str]
    method: rx.Var[str]


def posting_form(action: str, *children: rx.Component) -> rx.Component:
    return _NativeForm.create(*children, action=action, method="post", class_name="form")


def doorway(route: str, tagline: Any, other_language_href: Any, *children: rx.Component) -> rx.Component:
    language = link_button(t("nav.other_language"), other_language_href, glyph="languages", look="quiet")
    return rx.el.main(
        rx.el.div(
            rx.el.img(src="/icon.svg", alt=""),
            rx.el.h1("Waypost"),
            rx.el.p(tagline, class_name="tagline"),
            *children,
            class_name="login-card",
        ),
        rx.el.div(shown_if(other_language_href, language), theme_button(), class_name="actions"),
        class_name="login",
        lang=language_tag(),
        data_loaded=rx.cond(other_language_href, route, None),
    )
