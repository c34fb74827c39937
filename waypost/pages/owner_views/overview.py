"""A Space at a glance."""

from collections.abc import Sequence

import reflex as rx

from waypost.components.controls import card, link_button, shown_if
from waypost.components.frame import in_space, page, sections, title_bar
from waypost.components.table import data_table
from waypost.components.wording import ago, t
from waypost.state.overview import Figure, Overview


def _tile(figure: Figure) -> rx.Component:
    return rx.el.a(
        rx.el.span(figure.label), rx.el.strong(figure.value), href=figure.href, class_name=f"tile {figure.tone}"
    )


def _line(figure: Figure) -> rx.Component:
    parts = (
        rx.el.span(figure.label, dir="auto"),
        shown_if(figure.share, rx.el.span(class_name="meter", custom_attrs={"style": {"--share": figure.share}})),
        rx.el.strong(figure.value, class_name=figure.tone),
    )
    return rx.el.li(rx.cond(figure.href, rx.el.a(*parts, href=figure.href, title=figure.hint), rx.el.div(*parts)))


def _lines(figures: rx.Var[Sequence[Figure]]) -> rx.Component:
    return rx.el.ul(rx.foreach(figures, _line), class_name="figures")


def _day(day: Figure) -> rx.Component:
    bar = rx.el.span(class_name="bar", data_count=day.value, custom_attrs={"style": {"--share": day.share}})
    label = f"{day.hint}: {day.value}"
    return rx.el.div(bar, rx.el.small(day.label), role="img", aria_label=label, title=label)


@page(
    "/management",
    title=t("nav.management"),
    state=Overview,
    icon="sliders-horizontal",
    order=40,
    header=lambda: title_bar(t("nav.overview")),
)
def overview() -> rx.Component:
    def see(path: str) -> rx.Component:
        return link_button(t("overview.see_all"), in_space(f"/management/{path}"), look="small quiet")

    oldest = rx.el.small(t("overview.oldest_wait"), " ", ago(Overview.oldest_pending_at))
    no_threads = rx.el.p(t("records.messages.empty"), class_name="nothing")
    content = rx.el.div(
        rx.el.div(rx.foreach(Overview.attention, _tile), class_name="tiles"),
        rx.el.div(
            card(
                t("overview.per_day"),
                rx.el.div(rx.foreach(Overview.days, _day), class_name="chart"),
                aside=see("messages"),
            ),
            card(t("overview.states"), _lines(Overview.states), note=t("track.claims")),
            class_name="cards",
        ),
        rx.el.div(
            card(
                t("overview.threads"),
                rx.cond(Overview.threads, _lines(Overview.threads), no_threads),
                note=Overview.threads_note,
            ),
            card(
                t("nav.submissions"),
                _lines(Overview.submissions),
                shown_if(Overview.oldest_pending_at, oldest),
                note=t("overview.submissions_note"),
            ),
            card(t("overview.totals"), _lines(Overview.totals)),
            class_name="cards",
        ),
        card(t("overview.recent"), data_table(table=Overview.activity), aside=see("activity")),
        sections(Overview),
        class_name="padded",
    )
    return rx.el.div(content, class_name="scroll")
