"""Draws a `state.table.Table`, with its filters."""

from typing import Any, cast

import reflex as rx

from waypost.components.controls import button, code_block, folded, icon, pager, shown_if
from waypost.components.dialog import action_button
from waypost.components.forms import options, select
from waypost.components.wording import ago, t, when
from waypost.state.display import Link
from waypost.state.table import Cell, Filter, Row, Table, TableState


def _cell(cell: Cell, heading: Any) -> rx.Component:
    text = rx.cond(cell.href, rx.el.a(cell.text, href=cell.href), cell.text)
    value = rx.match(
        cell.kind,
        ("time", when(cell.text)),
        ("ago", ago(cell.text)),
        ("actions", rx.foreach(cell.actions, action_button)),
        ("folded", folded(cell.text, code_block(cell.note))),
        ("badge", rx.el.span(cell.text, class_name=f"badge {cell.look}")),
        text,
    )
    return rx.el.td(
        shown_if(cell.initial, rx.el.span(class_name=cell.look, data_initial=cell.initial, aria_hidden="true")),
        rx.el.div(value, class_name="value"),
        shown_if((cell.note != "") & (cell.kind != "folded"), rx.el.small(cell.note)),
        data_kind=cell.kind,
        data_look=rx.cond(cell.kind == "number", cell.look, None),
        data_heading=heading,
    )


@rx.memo
def data_table(table: rx.Var[Table]) -> rx.Component:
    shown: Any = table

    def row(record: Row) -> rx.Component:
        return rx.el.tr(rx.foreach(record.cells, lambda cell, place: _cell(cell, shown.columns[place])), key=record.key)

    def heading(text: str, place: int) -> rx.Component:
        return rx.el.th(text, scope="col", data_kind=shown.rows[0].cells[place].kind)

    drawn = rx.el.table(
        rx.el.thead(rx.el.tr(rx.foreach(shown.columns, heading))), rx.el.tbody(rx.foreach(shown.rows, row))
    )
    return rx.cond(shown.rows, rx.el.div(drawn, class_name="table"), rx.el.p(shown.empty, class_name="nothing"))


def _filter(choice: Filter) -> rx.Component:
    return select(
        options(choice.options),
        value=choice.value,
        aria_label=choice.label,
        on_change=lambda value: rx.redirect(rx.cond(value, f"{choice.partial_href}{value}", choice.cleared_href)),
        class_name=rx.cond(choice.value, "filter chosen", "filter"),
    )


def _chip(chip: Link) -> rx.Component:
    return rx.el.a(rx.el.span(chip.label), icon("x"), href=chip.href, class_name="chip", title=t("filter.remove"))


def filter_bar(*more: rx.Component) -> rx.Component:
    return rx.el.div(
        rx.foreach(TableState.filters, _filter), rx.foreach(TableState.chips, _chip), *more, class_name="filters"
    )


def paged_table() -> rx.Component:
    size = button(
        rx.cond(TableState.table.rows.length() > 50, t("table.fewer_rows"), t("table.more_rows")),  # pyright: ignore[reportAttributeAccessIssue]
        look="quiet small",
        on_click=TableState.switch_page_size,
    )
    return rx.fragment(data_table(table=TableState.table), pager(cast(Table, TableState.table).pager, size))


def scrolling(*children: rx.Component) -> rx.Component:
    """A page's body. Each page of its list starts at the top."""
    return rx.el.div(*children, class_name="scroll", key=TableState.table.pager.previous_href)


def listing(*beside_filters: rx.Component) -> rx.Component:
    """The whole body of a page that shows one list."""
    return scrolling(filter_bar(*beside_filters), paged_table())
