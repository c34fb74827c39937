"""The tab of Resources that shows what takes the room, and prunes."""

from typing import Any

import reflex as rx

from waypost.components.controls import button, callout, shown_if
from waypost.components.dialog import dialog, dialog_buttons, opens
from waypost.components.forms import choice, field, form, hidden, option, options, select
from waypost.components.frame import section
from waypost.components.layout import card, figure, grid, page_body, row
from waypost.components.table import data_table
from waypost.components.wording import t
from waypost.state.display import Fact
from waypost.state.frame import Frame
from waypost.state.owner_views.room import USUAL_AGE, PruneNow, Room
from waypost.state.resources import Resources


def _figures(facts: Any) -> rx.Component:
    def line(fact: Fact) -> rx.Component:
        return rx.el.li(rx.el.div(rx.el.span(fact.label), rx.el.strong(fact.value)))

    return rx.el.ul(rx.foreach(facts, line), class_name="figures")


def _files_only(**props: Any) -> rx.Component:
    return choice("checkbox", "files_only", t("prune.files_only"), hint=t("prune.files_only_hint"), **props)


def _prune_dialog() -> rx.Component:
    choose = form(
        PruneNow.count,
        field(t("prune.older_than"), select(options(PruneNow.ages), name="age", default_value=str(USUAL_AGE))),
        _files_only(),
        dialog_buttons(
            rx.cond(PruneNow.is_counting, t("prune.counting"), t("prune.count")), disabled=PruneNow.is_counting
        ),
    )
    confirm = form(
        PruneNow.remove,
        hidden("age", PruneNow.age),
        hidden("files_only", PruneNow.files_only),
        rx.el.p(PruneNow.heading, role="status"),
        shown_if(~PruneNow.finds_nothing, _figures(PruneNow.figures)),
        shown_if(PruneNow.kept, callout(PruneNow.kept)),
        rx.cond(
            PruneNow.finds_nothing,
            rx.el.div(button(t("common.close"), on_click=Frame.close_dialog), class_name="dialog-buttons"),
            dialog_buttons(t("prune.remove"), look="danger"),
        ),
        # It replaces the first form, so a double click on that one's button must not reach this one's.
        class_name="form confirming",
        key="confirm",
    )
    return dialog(PruneNow, t("prune.title"), rx.cond(PruneNow.heading, confirm, choose))


def _pruning() -> rx.Component:
    latest = rx.fragment(
        rx.el.p(Room.progress, role="status"),
        _figures(Room.last_figures),
        shown_if(Room.last_kept, rx.el.small(Room.last_kept)),
    )
    begin = button(t("prune.begin"), on_click=opens(PruneNow))
    return card(t("prune.title"), shown_if(Room.progress, latest), note=t("prune.note"), aside=begin)


def _daily() -> rx.Component:
    age = select(option(t("prune.off"), ""), options(Room.ages), name="age", default_value=Room.daily_age)
    setting = form(
        Room.set_daily,
        field(t("prune.daily_age"), age, Room.next_run),
        _files_only(default_checked=Room.daily_files_only),
        row(button(t("common.save"), type="submit")),
        key=f"{Room.space_id}:{Room.daily_age}:{Room.daily_files_only}",
    )
    return card(t("prune.daily"), setting, note=t("prune.daily_note"))


@section(Resources, state=Room)
def room() -> rx.Component:
    def total(fact: Fact) -> rx.Component:
        return figure(fact.label, fact.value)

    body = page_body(
        grid(rx.foreach(Room.totals, total), at_least=140),
        card(t("room.by_actor"), data_table(table=Room.by_actor), note=Room.note),
        grid(_pruning(), _daily()),
    )
    return shown_if(Room.is_shown, body, _prune_dialog())
