"""The parts that arrange a page. Each also takes Reflex's style props, such as `padding="8px"`."""

from typing import Any

import reflex as rx

from waypost.components.controls import current_page
from waypost.components.wording import Text
from waypost.state.display import Link


def stack(*children: Any, **props: Any) -> rx.Component:
    """One below the other, each as wide as there is room."""
    return rx.flex(*children, **{"direction": "column", "spacing": "4", **props})


def row(*children: Any, **props: Any) -> rx.Component:
    """Side by side, on as many lines as they need."""
    return rx.flex(*children, **{"align": "center", "wrap": "wrap", "spacing": "2", **props})


def grid(*children: Any, at_least: int = 300, **props: Any) -> rx.Component:
    """As many equal columns as fit, each `at_least` that many pixels wide."""
    columns = f"repeat(auto-fit, minmax(min({at_least}px, 100%), 1fr))"
    return rx.grid(*children, **{"columns": columns, "spacing": "4", **props})


def padded(*children: Any, narrow: bool = False, **props: Any) -> rx.Component:
    """A stack within the page's margins. `narrow` suits forms and prose."""
    return stack(*children, class_name="padded narrow" if narrow else "padded", **props)


def page_body(*children: Any, narrow: bool = False, **props: Any) -> rx.Component:
    """All of a page below its title bar: a padded stack that scrolls."""
    return rx.el.div(padded(*children, narrow=narrow, **props), class_name="scroll")


def card(title: Text, *children: Any, note: Text = "", aside: Any = None, **props: Any) -> rx.Component:
    """A titled part of a page."""
    heading = rx.el.div(rx.el.h2(title), *([] if isinstance(note, str) and not note else [rx.el.p(note)]))
    header = rx.el.header(heading, *([] if aside is None else [aside]))
    return rx.el.section(header, *children, **{"class_name": "card", **props})


def figure(label: Text, value: Any, *, href: Text | None = None, tone: Text = "", **props: Any) -> rx.Component:
    """One number, large. `tone` is `good`, `warning` or `danger`."""
    parts, props = (rx.el.span(label), rx.el.strong(value)), {"class_name": f"figure {tone}", **props}
    return rx.el.div(*parts, **props) if href is None else rx.el.a(*parts, href=href, **props)


def tabs(label: Text, links: Any, **props: Any) -> rx.Component:
    """Each tab is a link, so it survives a reload. A state makes `links` with `_tabs`."""

    def tab(link: Link) -> rx.Component:
        return rx.el.a(link.label, href=link.href, aria_current=current_page(link.is_current))

    return rx.el.nav(rx.foreach(links, tab), class_name="tabs", aria_label=label, **props)
