"""Buttons, links, badges and other small parts."""

from typing import Any

import reflex as rx
from reflex.vars import ObjectVar

from waypost.components.wording import Text, t
from waypost.reflex_internals import A
from waypost.state.display import Badge, Fact, Pager, Person

# A link that loads a new document. `rx.el.a` would navigate within the app instead.
plain_link = A.create


def icon(name: str) -> rx.Component:
    return rx.icon(name, class_name="icon")


def shown_if(condition: Any, *children: rx.Component) -> rx.Component:
    return rx.cond(condition, children[0] if len(children) == 1 else rx.fragment(*children))


def button(label: Text, *, glyph: str = "", look: str = "", **props: Any) -> rx.Component:
    """`look` is any of `primary`, `danger`, `quiet` and `small`."""
    parts = [icon(glyph)] if glyph else []
    return rx.el.button(*parts, rx.el.span(label), class_name=f"button {look}", **{"type": "button", **props})


def icon_button(label: Text, glyph: str, **props: Any) -> rx.Component:
    props = {"type": "button", "aria_label": label, "title": label, **props}
    return rx.el.button(icon(glyph), class_name="button quiet square", **props)


def link_button(label: Text, href: Text, *, glyph: str = "", look: str = "", **props: Any) -> rx.Component:
    parts = [icon(glyph)] if glyph else []
    return rx.el.a(*parts, rx.el.span(label), href=href, class_name=f"button {look}", **props)


def icon_link(label: Text, glyph: str, href: Any, look: str = "", **props: Any) -> rx.Component:
    """Without an address it stays in its place, greyed."""
    classes = f"button quiet square {look}"
    return rx.cond(
        href,
        rx.el.a(icon(glyph), href=href, aria_label=label, title=label, class_name=classes, **props),
        rx.el.span(icon(glyph), class_name=f"{classes} unavailable"),
    )


# A file is fetched by the browser itself, not routed to as a page.
DOWNLOAD: dict[str, Any] = {"reload_document": True, "download": ""}


def avatar(person: Person) -> rx.Component:
    return rx.el.span(class_name=person.look, data_initial=person.initial, aria_hidden="true")


def name_and_handle(person: Person) -> rx.Component:
    return rx.fragment(
        rx.el.bdi(person.name, class_name="name"),
        shown_if(person.handle, rx.el.bdi(person.handle, class_name="handle")),
    )


def person_link(person: Person) -> rx.Component:
    return rx.cond(
        person.href,
        rx.el.a(name_and_handle(person), href=person.href, class_name="person"),
        rx.el.span(name_and_handle(person), class_name="person"),
    )


def badge(mark: Badge) -> rx.Component:
    return shown_if(mark.label, rx.el.span(mark.label, class_name=f"badge {mark.tone}"))


def callout(*children: Any, glyph: str = "info", tone: Text = "", **props: Any) -> rx.Component:
    return rx.el.div(icon(glyph), rx.el.div(*children), class_name=f"callout {tone}", **props)


def empty(glyph: str, title: Text, *children: Any, **props: Any) -> rx.Component:
    mark = rx.el.span(icon(glyph), class_name="empty-mark")
    return rx.el.div(mark, rx.el.h2(title), *children, class_name="empty", **props)


def fact(label: Any, *value: Any) -> rx.Component:
    """One line of a `dl`."""
    return rx.el.div(rx.el.dt(label), rx.el.dd(*value))


def facts(rows: Any) -> rx.Component:
    def line(row: Fact) -> rx.Component:
        return fact(row.label, rx.el.code(row.value))

    return rx.el.dl(rx.foreach(rows, line), class_name="facts")


def code_block(text: Any, **props: Any) -> rx.Component:
    return rx.el.pre(text, class_name="code", tab_index=0, **props)


def folded(summary: Any, *children: Any, **props: Any) -> rx.Component:
    return rx.el.details(rx.el.summary(icon("chevron-right"), summary), *children, class_name="folded", **props)


def current_page(is_current: Any) -> rx.Var[str]:
    """A link's `aria-current`, which the styles read too."""
    return rx.cond(is_current, "page", "false")


def pager(links: Pager, *beside: rx.Component) -> rx.Component:
    return shown_if(
        rx.Var.create(links.previous_href) | links.next_href,
        rx.el.nav(
            *beside,
            icon_link(t("common.previous_page"), "chevron-left", links.previous_href),
            icon_link(t("common.next_page"), "chevron-right", links.next_href),
            class_name="pager",
            aria_label=t("common.pages"),
        ),
    )


def _value_before(event: ObjectVar[dict[str, Any]]) -> tuple[rx.Var[str]]:
    return (event.to(dict)["currentTarget"].to(dict)["previousElementSibling"].to(dict)["value"].to(str),)


class _ButtonAfterField(rx.el.Button):
    on_click: rx.EventHandler[_value_before]  # pyright: ignore[reportInvalidTypeForm]


def copyable(field: rx.Component, label: Text) -> rx.Component:
    """A read-only field and a button that copies it. The text goes from page to clipboard, through no state."""
    props: dict[str, Any] = {"type": "button", "aria_label": label, "on_click": lambda text: rx.set_clipboard(text)}
    copier = _ButtonAfterField.create(icon("copy"), icon("check"), t("common.copy"), class_name="button", **props)
    return rx.el.div(field, copier, class_name="copyable")
