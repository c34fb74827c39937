"""The `page` decorator, and the frame that it puts around a page."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import reflex as rx

from waypost.components.controls import (
    current_page,
    empty,
    icon,
    icon_button,
    icon_link,
    link_button,
    plain_link,
    shown_if,
)
from waypost.components.dialog import problem_text
from waypost.components.drafts.outbox import outbox
from waypost.components.drafts.unsent import dialog_reopener, unsent_drafts
from waypost.components.forms import options, select
from waypost.components.wording import Moment, Text, language_tag, t
from waypost.contract.operations.operation import ROLES, Role, covers
from waypost.reflex_internals import has_connection_errors
from waypost.state.frame import Frame
from waypost.state.page import PAGE_ROLES, SECTION_STATES, PageState
from waypost.state.roles import needs, role_of

Draw = Callable[[], rx.Component]


@dataclass(frozen=True, eq=False)
class Topic:
    """Pages that answer one question. They share an entry in the side bar, and are tabs of each other."""

    question: Text


@dataclass(frozen=True)
class _Entry:
    route: str
    title: Text
    icon: str
    under: str | None
    order: int
    topic: Topic | None


_ENTRIES: list[_Entry] = []
_SECTIONS: defaultdict[type[PageState], list[tuple[int, Role, Draw]]] = defaultdict(list)


def page(
    route: str,
    *,
    title: Text,
    state: type[PageState],
    icon: str = "layout-list",
    under: str | None = None,
    topic: Topic | None = None,
    order: int = 100,
    listed: bool = True,
    header: Draw | None = None,
    role: Role | None = None,
) -> Callable[[Draw], Draw]:
    """Give a page its route, title, loader, frame and side-bar entry.

    `under` is the route of the entry that it belongs to. `header` replaces the plain title bar. `role` is the least
    that opens it: by default, that of an owner.
    """
    PAGE_ROLES[route] = _least_role(role, state)

    def register(draw: Draw) -> Draw:
        if listed and "[" not in route:
            _ENTRIES.append(_Entry(route, title, icon, under, order, topic))

        def framed() -> rx.Component:
            return _frame(route, under or route, header() if header else title_bar(title), draw())

        unseen = rx.cond(Frame.counts.new, f"({Frame.counts.new}) ", "")
        rx.page(route=route, title=f"{unseen}{title} · Waypost", on_load=PageState.load(route, state.get_name()))(
            framed
        )
        return draw

    return register


def section(
    host: type[PageState], *, state: type[Frame] | None = None, order: int = 100, role: Role | None = None
) -> Callable[[Draw], Draw]:
    """Add a part to the page of `host`. Its `state` is loaded and refreshed with that page. `role` is as for a page."""
    least = _least_role(role, state)

    def register(draw: Draw) -> Draw:
        _SECTIONS[host].append((order, least, draw))
        if state:
            SECTION_STATES[host.get_name()].append(state.get_name())
        return draw

    return register


def sections(host: type[PageState]) -> rx.Component:
    ordered = sorted(_SECTIONS[host], key=lambda entry: entry[0])
    return rx.fragment(*(for_role(role, draw()) for _, role, draw in ordered))


def _least_role(named: Role | None, state: type[Frame] | None) -> Role:
    if named and state:
        needs(named)(state)
    return named or ("admin" if state and role_of(state) == "admin" else "owner")


def for_role(role: Role, *children: rx.Component) -> rx.Component:
    """Draw these only for someone who has the role. That keeps nothing from her: states and operations do."""
    enough = [each for each in ROLES if covers(each, role)]
    return (
        rx.fragment(*children) if role == "member" else shown_if(rx.Var.create(enough).contains(Frame.role), *children)
    )


def in_space(path: str) -> rx.Var[str]:
    return rx.Var.create(f"{path}{Frame.space_query}")


def title_bar(title: Any, *actions: rx.Component, back_to: str | None = None) -> rx.Component:
    back = [] if back_to is None else [_back_link(back_to)]
    return rx.el.header(*back, rx.el.h1(title), rx.el.div(*actions, class_name="actions"), class_name="title-bar")


def _back_link(route: str) -> rx.Component:
    title = next(entry.title for entry in _ENTRIES if entry.route == route)
    return rx.el.a(title, icon("chevron-right"), href=in_space(route), class_name="crumb")


def _entries(under: str | None) -> list[_Entry]:
    return sorted((entry for entry in _ENTRIES if entry.under == under), key=lambda entry: entry.order)


def _links(links: Sequence[tuple[str, Text, bool]], **props: Any) -> rx.Component:
    def link(path: str, title: Text, is_open: bool) -> rx.Component:
        anchor = rx.el.a(title, href=in_space(path), aria_current=current_page(is_open))
        return for_role(PAGE_ROLES.get(path, "owner"), anchor)

    least = ROLES[min(ROLES.index(PAGE_ROLES.get(path, "owner")) for path, _, _ in links)]
    return for_role(least, rx.el.nav(*(link(*each) for each in links), **props))


def _by_topic(parent: str) -> list[list[_Entry]]:
    """The pages under `parent`. One that has no topic stands alone."""
    groups: defaultdict[Topic | str, list[_Entry]] = defaultdict(list)
    for entry in _entries(parent):
        groups[entry.topic or entry.route].append(entry)
    return list(groups.values())


def _sub_entries(route: str, parent: str, class_name: str) -> list[rx.Component]:
    links: list[tuple[str, Text, bool]] = [(parent, t("nav.overview"), route == parent)]
    for pages in _by_topic(parent):
        first, is_open = pages[0], any(each.route == route for each in pages)
        links.append((first.route, first.topic.question if first.topic else first.title, is_open))
    return [_links(links, class_name=class_name, aria_label=t("nav.section"))] if len(links) > 1 else []


def _topic_tabs(route: str, parent: str) -> list[rx.Component]:
    pages = next((pages for pages in _by_topic(parent) if any(each.route == route for each in pages)), [])
    links = [(each.route, each.title, each.route == route) for each in pages]
    return [_links(links, class_name="tabs topic-tabs", aria_label=t("nav.topic_pages"))] if len(links) > 1 else []


def _navigation(route: str, parent: str) -> rx.Component:
    items, counts = [], {"/": Frame.counts.new, "/tasks": Frame.counts.to_accept}
    for entry in _entries(None):
        is_open = entry.route == parent
        count = counts.get(entry.route)
        link = rx.el.a(
            icon(entry.icon),
            rx.el.span(entry.title),
            *([] if count is None else [shown_if(count, rx.el.span(count, class_name="count"))]),
            href=in_space(entry.route),
            aria_current=current_page(is_open),
            # The page's code is fetched ahead, so that a click waits only for its data.
            custom_attrs={"prefetch": "render"},
        )
        item = rx.el.li(link, *(_sub_entries(route, parent, "sub-entries") if is_open else []))
        items.append(for_role(PAGE_ROLES[entry.route], item))
    return rx.el.nav(rx.el.ul(*items), class_name="entries", aria_label=t("nav.main"))


def _space_switcher(route: str, parent: str) -> rx.Component:
    # Switching Space keeps a list page. A record's page leads to its list, since the record is not in the other Space.
    start = next((path for path in (route, parent) if any(entry.route == path for entry in _ENTRIES)), "/")
    return rx.el.div(
        rx.el.img(src="/icon.svg", alt="Waypost"),
        select(
            options(Frame.spaces),
            value=Frame.space_id,
            aria_label=t("nav.space"),
            on_change=lambda space_id: rx.redirect(f"{start}?space={space_id}"),
        ),
        class_name="space-switcher",
    )


def theme_button() -> rx.Component:
    label = t("nav.theme")
    props = {"type": "button", "aria_label": label, "title": label, "class_name": "button quiet square theme"}
    return rx.el.button(icon("moon"), icon("sun"), on_click=rx.toggle_color_mode, **props)


def _preferences() -> rx.Component:
    other_language = rx.el.button(
        icon("languages"),
        rx.el.span(t("nav.other_language")),
        type="button",
        on_click=Frame.switch_language,
        class_name="button quiet grow",
    )
    sign_out = icon_button(t("nav.sign_out"), "log-out", on_click=Frame.sign_out)
    account = icon_link(t("account.link", name=Frame.account_name), "circle-user", in_space("/account"))
    return rx.el.div(
        other_language, theme_button(), shown_if(Frame.account_name, account), sign_out, class_name="preferences"
    )


def _failure() -> rx.Component:
    return empty(
        "circle-alert",
        Frame.failure.title,
        rx.el.p(Frame.failure.detail),
        link_button(t("common.start_again"), Frame.restart_href),
        role="alert",
    )


def _loading() -> rx.Component:
    lines = (rx.el.div(class_name="line") for _ in range(6))
    return rx.el.div(*lines, class_name="loading", role="status", aria_label=t("common.loading"))


def _notices() -> rx.Component:
    problem = rx.el.div(
        icon("circle-alert"),
        rx.el.div(problem_text()),
        icon_button(t("common.close"), "x", on_click=Frame.dismiss_problem),
        class_name="toast problem",
        role="alert",
    )
    done = rx.el.div(icon("check"), Frame.toast, class_name="toast passing", key=Frame.form_id)
    offline = rx.el.div(icon("unplug"), t("common.reconnecting"), class_name="toast")
    return rx.el.div(
        rx.el.div(shown_if(has_connection_errors, offline), shown_if(Frame.toast, done), role="status"),
        shown_if((Frame.problem.title != "") & (Frame.dialog == ""), problem),
        class_name="notices",
    )


def _browser_reports() -> rx.Component:
    prerendered = {"suppressHydrationWarning": True}
    # This reports the viewer's time zone each time that a page is drawn, which may be after its data has come.
    zone = Moment.create(format="Z", interval=0, on_change=Frame.begin_visit, custom_attrs=prerendered)
    return rx.fragment(
        rx.el.span(zone, hidden=True),
        rx.window_event_listener(on_visibility_change=Frame.note_visibility),
    )


def _frame(route: str, parent: str, header: rx.Component, body: rx.Component) -> rx.Component:
    is_loaded = Frame.route == route
    return rx.el.div(
        plain_link(t("nav.skip"), href="#content", class_name="skip"),
        rx.el.aside(
            _space_switcher(route, parent),
            _navigation(route, parent),
            unsent_drafts(),
            _preferences(),
            class_name="side-bar",
        ),
        rx.el.main(
            header,
            *_sub_entries(route, parent, "tabs sub-tabs"),
            *_topic_tabs(route, parent),
            rx.cond(is_loaded, rx.cond(Frame.failure.title, _failure(), body), _loading()),
            id="content",
            tab_index=-1,
            data_loaded=rx.cond(is_loaded, Frame.loaded, None),
        ),
        rx.el.div(class_name="progress", hidden=rx.State.is_hydrated),
        _notices(),
        outbox(),
        # In this order: a new visit closes the dialog, and then a draft asks for its own again.
        _browser_reports(),
        shown_if(is_loaded, dialog_reopener()),
        class_name=rx.cond(Frame.space_id, "app", "app starting"),
        lang=language_tag(),
    )
