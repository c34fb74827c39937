"""A Space at a glance."""

from collections.abc import Sequence

import reflex as rx

from waypost.components.controls import callout, link_button, shown_if
from waypost.components.frame import in_space, page, sections, title_bar
from waypost.components.layout import card, figure, grid, page_body
from waypost.components.table import data_table
from waypost.components.wording import ago, t
from waypost.state.overview import Figure, Overview


def _tile(each: Figure) -> rx.Component:
    return figure(each.label, each.value, href=each.href, tone=each.tone)


def _line(each: Figure) -> rx.Component:
    parts = (
        rx.el.span(each.label, dir="auto"),
        shown_if(each.share, rx.el.span(class_name="meter", custom_attrs={"style": {"--share": each.share}})),
        rx.el.strong(each.value, class_name=each.tone),
    )
    return rx.el.li(rx.cond(each.href, rx.el.a(*parts, href=each.href, title=each.hint), rx.el.div(*parts)))


def _lines(figures: rx.Var[Sequence[Figure]]) -> rx.Component:
    return rx.el.ul(rx.foreach(figures, _line), class_name="figures")


def _day(day: Figure) -> rx.Component:
    bar = rx.el.span(class_name="bar", data_count=day.value, custom_attrs={"style": {"--share": day.share}})
    label = f"{day.hint}: {day.value}"
    return rx.el.div(bar, rx.el.small(day.label), role="img", aria_label=label, title=label)


def _safekeeping() -> rx.Component:
    facts = Overview.safekeeping
    last = rx.cond(
        facts.last_backup_at,
        rx.el.strong(t("overview.backup.last"), " ", ago(facts.last_backup_at)),
        rx.el.strong(t("overview.backup.none")),
    )
    lines = rx.el.p(last), rx.el.p(facts.daily, " ", facts.encryption, overflow_wrap="anywhere")
    return shown_if(facts.daily, callout(*lines, glyph="database-backup", tone=facts.tone))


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
    return page_body(
        grid(rx.foreach(Overview.attention, _tile), at_least=150),
        _safekeeping(),
        grid(
            card(
                t("overview.per_day"),
                rx.el.div(rx.foreach(Overview.days, _day), class_name="chart"),
                aside=see("messages"),
            ),
            card(t("overview.states"), _lines(Overview.states), note=t("track.claims")),
        ),
        grid(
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
        ),
        card(t("overview.recent"), data_table(table=Overview.activity), aside=see("activity")),
        sections(Overview),
    )
