"""The parts of a task that the board and the reader both draw."""

from typing import Any

import reflex as rx

from waypost.components.controls import badge, shown_if
from waypost.components.drafts.form import draft_buttons, draft_dialog
from waypost.components.drafts.store import Draft
from waypost.components.files import file_card
from waypost.components.forms import (
    DEADLINES,
    choice,
    duration_select,
    field,
    hidden,
    option,
    options,
    select,
    text_area,
)
from waypost.components.wording import Moment, Text, ago, t
from waypost.state.frame import Frame
from waypost.state.obligations.revising import REVISION, Revise
from waypost.state.obligations.task_facts import Needed

_TICK_MILLISECONDS = 20_000


def lease_watch() -> rx.Component:
    """A lease can be renewed, and a reservation run out, with no push. So a page that shows one also asks."""
    return rx.el.span(Moment.create(interval=_TICK_MILLISECONDS, on_change=Frame.tick), hidden=True)


def timed(label: Text, moment: Any) -> rx.Component:
    return shown_if(moment, rx.el.span(label, " ", ago(moment)))


def needed_list(title: Text, tasks: Any, *after: rx.Component) -> rx.Component:
    def needed(task: Needed) -> rx.Component:
        return rx.el.li(
            rx.el.a(task.subject, href=task.href, dir="auto"),
            badge(task.status),
            shown_if(task.result.blob_id, file_card(task.result)),
        )

    listed = rx.el.div(rx.el.small(title), rx.el.ul(rx.foreach(tasks, needed)), *after, class_name="needed")
    return shown_if(tasks, listed)


def revise_dialog() -> rx.Component:
    obligation_id, verb = Frame.dialog_subject[0], Frame.dialog_subject[1]
    needs_note = (verb == "cancel") | (verb == "reopen")
    draft = Draft(REVISION, f"{obligation_id}:{verb}")
    to = select(option(t("common.choose"), ""), options(Revise.candidates), required=True, **draft.text("to"))
    deadlines = duration_select(none=t("compose.no_deadline"), seconds=DEADLINES, **draft.text("due_in_seconds"))
    deadline = field(t("compose.deadline"), deadlines)
    is_for_all = draft.tick(draft.values("whole_message_id").bool())
    for_all = choice("checkbox", "whole_message_id", Revise.for_all, Frame.dialog_subject[2], **is_for_all)
    return draft_dialog(
        Revise,
        Revise.title,
        draft,
        hidden("obligation_id", obligation_id),
        hidden("verb", verb),
        rx.el.p(rx.el.strong(Revise.about), class_name="about", dir="auto"),
        shown_if(Revise.for_all, for_all),
        shown_if(verb == "reassign", field(t("revise.to"), to)),
        field(
            rx.cond(needs_note, t("revise.note"), t("revise.optional_note")),
            text_area(rows=3, required=needs_note, **draft.text("note")),
            Revise.hint,
        ),
        shown_if(verb == "reopen", deadline),
        draft_buttons(draft, Revise.title),
        look="confirming",
    )
