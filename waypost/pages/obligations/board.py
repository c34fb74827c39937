"""The board of tasks, with the reservations below it."""

from typing import Any

import reflex as rx

from waypost.components.compose import compose_dialog
from waypost.components.controls import avatar, badge, button, callout, person_link, shown_if
from waypost.components.dialog import action_button, confirmation, dialog, opens
from waypost.components.files import file_card, preview_dialog
from waypost.components.forms import hidden
from waypost.components.frame import for_role, page, title_bar
from waypost.components.layout import card, page_body
from waypost.components.table import data_table
from waypost.components.tasks import lease_watch, needed_list, revise_dialog, timed
from waypost.components.wording import t
from waypost.contract.identity import EVERYONE
from waypost.state.frame import Frame
from waypost.state.mail.compose import Compose
from waypost.state.obligations.board import Board, Column, EndReservation, TakeTask, TaskCard


def _header() -> rx.Component:
    add = button(t("board.add"), glyph="plus", look="primary", on_click=opens(Compose, EVERYONE))
    return title_bar(t("nav.tasks"), add)


@rx.memo
def task_card(record: rx.Var[TaskCard]) -> rx.Component:
    task: Any = record
    return rx.el.li(
        rx.el.h3(rx.el.a(task.subject, href=task.href), dir="auto"),
        rx.el.div(avatar(task.who), person_link(task.who), class_name="byline"),
        rx.el.div(rx.foreach(task.badges, badge), class_name="chips"),
        shown_if(task.standing, rx.el.p(task.standing)),
        needed_list(t("task.waits_for"), task.waits_for, rx.el.small(task.waits_for_more)),
        shown_if(task.note, rx.el.blockquote(task.note, dir="auto", title=task.note)),
        shown_if(task.result.blob_id, file_card(task.result)),
        rx.el.small(
            timed(t("task.lease_ends"), task.lease_ends_at),
            timed(t("mail.due"), task.due_at),
            timed(task.ended, task.ended_at),
            rx.el.span(task.asked_by),
            class_name="task-facts",
        ),
        rx.el.div(rx.foreach(task.actions, action_button), class_name="actions"),
        class_name="task",
    )


def _column(column: Column) -> rx.Component:
    return rx.el.section(
        rx.el.h2(column.title, rx.el.span(column.count, class_name="count")),
        rx.el.ul(rx.foreach(column.cards, lambda task: rx.fragment(task_card(record=task), key=task.obligation_id))),
        shown_if(
            column.remark,
            rx.el.footer(column.remark, rx.foreach(column.rest, lambda link: rx.el.a(link.label, href=link.href))),
        ),
        aria_label=column.title,
        data_column=column.name,
        key=column.name,
    )


def _end_dialog() -> rx.Component:
    path, project = Frame.dialog_subject[0], Frame.dialog_subject[1]
    end = confirmation(
        EndReservation.end,
        t("reservation.end_action"),
        hidden("path", path),
        hidden("project", project),
        rx.el.p(t("reservation.consequence")),
    )
    return dialog(EndReservation, t("reservation.end_title", path=path), end)


def _take_dialog() -> rx.Component:
    take = confirmation(
        TakeTask.take,
        t("task.take"),
        hidden("message_id", Frame.dialog_subject[0]),
        rx.el.p(t("task.take_consequence")),
        look="primary",
    )
    return dialog(TakeTask, t("task.take"), take)


@page("/tasks", title=t("nav.tasks"), state=Board, icon="square-kanban", order=15, header=_header, role="member")
def tasks() -> rx.Component:
    reservations = card(
        t("reservation.title"),
        data_table(table=Board.reservations),
        shown_if(Board.more_reservations, callout(Board.more_reservations)),
        note=t("reservation.note"),
    )
    board = rx.el.div(rx.foreach(Board.columns, _column), class_name="board")
    return rx.fragment(
        page_body(board, for_role("owner", reservations)),
        lease_watch(),
        compose_dialog("task"),
        revise_dialog(),
        preview_dialog(),
        _end_dialog(),
        _take_dialog(),
    )
