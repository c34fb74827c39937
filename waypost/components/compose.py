"""The dialogs for writing: a new message, and the note that ends a request."""

from typing import Any

import reflex as rx

from waypost.components.controls import folded, shown_if
from waypost.components.drafts.attachments import attach_button, attached_files, files_of
from waypost.components.drafts.form import draft_buttons, draft_dialog
from waypost.components.drafts.recipients import Recipients
from waypost.components.drafts.store import Draft
from waypost.components.forms import DEADLINES, choice, duration_select, field, group, hidden, text_area, text_input
from waypost.components.wording import t
from waypost.contract import limits
from waypost.state.display import Option
from waypost.state.frame import Frame
from waypost.state.mail.compose import MESSAGE, Compose
from waypost.state.obligations.closing import COMPLETION, Complete


def _segments(draft: Draft, legend: str, name: str, chosen: Any, labels: dict[str, str]) -> rx.Component:
    radios = (choice("radio", name, t(key), value, **draft.tick(chosen == value)) for value, key in labels.items())
    return group(t(legend), *radios, look="segments")


def _task_terms(draft: Draft, to: Recipients) -> rx.Component:
    def needed(task: Option) -> rx.Component:
        is_needed = draft.values("after").contains(task.value)
        return choice("checkbox", "after", task.label, task.value, **draft.tick(is_needed))

    assigned = draft.value("assign", rx.cond(to.has_group, "any", "each"))
    assign = _segments(
        draft, "compose.assign", "assign", assigned, {way: f"compose.assign_{way}" for way in ("any", "each")}
    )
    acceptance = choice(
        "checkbox",
        "needs_acceptance",
        t("compose.needs_acceptance"),
        hint=t("compose.needs_acceptance_hint"),
        **draft.tick(draft.values("needs_acceptance").bool()),
    )
    after = folded(
        t("compose.after"),
        rx.el.div(rx.foreach(Compose.unfinished, needed), class_name="choices"),
        shown_if(Compose.unfinished_note, rx.el.small(Compose.unfinished_note)),
    )
    return rx.el.div(
        shown_if(to.has_group | (to.ids.length() > 1), assign),
        acceptance,
        shown_if(Compose.unfinished, after),
        class_name="form task-terms",
    )


def compose_dialog(first_kind: str = "info") -> rx.Component:
    """Each button that opens it has its own draft, so writing to one agent never takes over a letter to another."""
    draft = Draft(MESSAGE, Frame.dialog_subject.join(","))
    to = Recipients(draft, Compose.book, Compose.start_ids)
    kinds = {kind: f"kind.{kind}" for kind in ("info", "question", "task")}
    deadlines = duration_select(none=t("compose.no_deadline"), seconds=DEADLINES, **draft.text("due_in_seconds"))
    # Just over the limit, so that the server refuses a long subject rather than the browser cutting it silently.
    subject = text_input(required=True, max_length=limits.MAX_SUBJECT_BYTES + 1, **draft.text("subject"))
    return draft_dialog(
        Compose,
        t("board.add" if first_kind == "task" else "compose.title"),
        draft,
        group(t("column.to"), to.editor()),
        to.warnings(),
        field(t("column.subject"), subject),
        field(t("compose.text"), text_area(rows=6, **draft.text("text"))),
        attached_files(draft),
        rx.el.div(
            _segments(draft, "compose.kind", "kind", draft.value("kind", first_kind), kinds),
            field(t("compose.deadline"), deadlines),
            class_name="side-by-side",
        ),
        rx.el.small(t("compose.deadline_hint")),
        _task_terms(draft, to),
        draft_buttons(draft, t("compose.send"), attach_button(draft)),
        wide=True,
    )


def complete_dialog() -> rx.Component:
    obligation_id, expect, opened_as = (Frame.dialog_subject[place] for place in range(3))
    draft = Draft(COMPLETION, obligation_id)
    # Someone who began to decline, and now presses Complete, keeps the note but not the outcome.
    outcome = rx.cond(draft.value("opened_as") == opened_as, draft.value("outcome"), opened_as)
    outcomes = {name: f"complete.{name}" for name in ("done", "declined", "failed")}
    hint = rx.cond(expect == "result", t("complete.result_hint"), t("complete.note_hint"))
    return draft_dialog(
        Complete,
        t("complete.title"),
        draft,
        hidden("obligation_id", obligation_id),
        hidden("expect", expect),
        hidden("opened_as", opened_as),
        _segments(draft, "column.outcome", "outcome", outcome, outcomes),
        field(t("complete.note"), text_area(rows=5, **draft.text("note")), hint),
        attached_files(draft),
        draft_buttons(
            draft, t("compose.send"), shown_if(~files_of(draft).bool(), attach_button(draft, multiple=False))
        ),
    )
