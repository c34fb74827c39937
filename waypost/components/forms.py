"""Forms. Typing sends nothing until the form is submitted. For a form that must not be lost, see drafts/."""

from typing import Any, Literal

import reflex as rx

from waypost.components.controls import icon
from waypost.components.keys import submitting_text_area
from waypost.components.wording import Text, t
from waypost.contract import limits
from waypost.state.display import Option
from waypost.state.frame import Frame

_HOUR, _DAY = 3600, 86400
DEADLINES = (_HOUR // 2, _HOUR, 4 * _HOUR, _DAY, 3 * _DAY, 7 * _DAY, 30 * _DAY)
LIFETIMES = (_HOUR, _DAY, 7 * _DAY, 30 * _DAY, 90 * _DAY, 365 * _DAY)
# A little over the limit on a body, so that the server refuses a long text rather than the browser cutting it silently.
# It is still within what the socket can carry.
TEXT_LENGTH = limits.MAX_BODY_BYTES + 1024


def hidden(name: str, value: Any) -> rx.Component:
    return rx.el.input(type="hidden", name=name, value=value)


def form(handler: Any, *children: Any, **props: Any) -> rx.Component:
    """`handler` is a `@submission`. Put all that it acts on in the form's fields: its `request_id` is their hash."""
    return rx.el.form(hidden("form_id", Frame.form_id), *children, on_submit=handler, **{"class_name": "form", **props})


def field(label: Text, control: rx.Component, hint: Text | None = None) -> rx.Component:
    labelled = rx.el.label(rx.el.span(label), control)
    return rx.el.div(labelled, *([] if hint is None else [rx.el.small(hint)]), class_name="field")


def text_input(name: str, **props: Any) -> rx.Component:
    return rx.el.input(name=name, **{"type": "text", "auto_complete": "off", **props})


def new_password_fields(label: Text) -> list[rx.Component]:
    """They are sent as `password` and `repeated`."""
    props = {"type": "password", "auto_complete": "new-password", "required": True, "min_length": 8}
    return [
        field(label, text_input("password", **props)),
        field(t("settings.repeat_password"), text_input("repeated", **props)),
    ]


def text_area(name: str, **props: Any) -> rx.Component:
    return submitting_text_area(name=name, max_length=TEXT_LENGTH, **props)


def option(label: Text, value: Any) -> rx.Component:
    return rx.el.option(label, value=value)


def options(choices: Any) -> rx.Component:
    def one(choice: Option) -> rx.Component:
        return rx.el.option(choice.label, value=choice.value, key=choice.value)

    return rx.foreach(choices, one)


def select(*choices: rx.Component, **props: Any) -> rx.Component:
    return rx.el.select(*choices, **props)


def duration_select(name: str, none: Text, seconds: tuple[int, ...], **props: Any) -> rx.Component:
    return select(option(none, ""), *(option(t(f"duration.{n}"), str(n)) for n in seconds), name=name, **props)


def choice(
    kind: Literal["checkbox", "radio"], name: str, label: Any, value: Any = "on", hint: Text | None = None, **props: Any
) -> rx.Component:
    words = rx.el.span(rx.el.span(label), *([] if hint is None else [rx.el.small(hint)]))
    return rx.el.label(rx.el.input(type=kind, name=name, value=value, **props), words, class_name="choice")


def checkboxes(name: str, choices: Any, checked: Any = None) -> rx.Component:
    def one(offered: Option) -> rx.Component:
        is_checked = False if checked is None else checked.contains(offered.value)
        return choice("checkbox", name, offered.label, offered.value, default_checked=is_checked)

    return rx.el.div(rx.foreach(choices, one), class_name="choices")


def group(legend: Text, *children: Any, look: str = "") -> rx.Component:
    """`look` is `cards`, `segments` or `columns`."""
    return rx.el.fieldset(rx.el.legend(legend), rx.el.div(*children, class_name=f"group {look}"))


def search_box(label: Text, text: Any) -> rx.Component:
    """Puts its words in the page's address as `q`."""
    box = text_input("q", id="q", type="search", default_value=text, placeholder=label, aria_label=label)
    return rx.el.form(icon("search"), box, on_submit=Frame.search, role="search", class_name="search", key=text)
