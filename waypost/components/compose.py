"""The owner's writing: a new message, and the note that ends a request."""

from typing import Any

import reflex as rx

from waypost.components.controls import callout, folded, icon_button, shown_if
from waypost.components.dialog import dialog, dialog_buttons
from waypost.components.files import attach_button, attached_files
from waypost.components.forms import (
    DEADLINES,
    checkboxes,
    choice,
    duration_select,
    field,
    form,
    group,
    hidden,
    option,
    options,
    select,
    text_area,
    text_input,
)
from waypost.components.wording import t
from waypost.state.frame import Frame
from waypost.state.mail.compose import Compose, Recipient
from waypost.state.mail.drafts import Drafts
from waypost.state.obligations.closing import Complete


def kept_as(draft: Any) -> Any:
    return lambda text: Drafts.keep(draft, Frame.form_id, text).debounce(500)


def recipient_warning(recipient: Recipient) -> rx.Component:
    mend = shown_if(recipient.href, rx.el.a(t("compose.see_connections"), href=recipient.href))
    return shown_if(recipient.warning, callout(recipient.warning, " ", mend, glyph="triangle-alert", tone="warning"))


def _recipient_chip(recipient: Recipient) -> rx.Component:
    remove = Compose.remove_recipient(recipient.actor_id)
    return rx.el.span(
        hidden("recipient", recipient.actor_id),
        rx.el.bdi(recipient.label),
        icon_button(t("common.remove", name=recipient.label), "x", on_click=remove),
        class_name="chip",
    )


def _task_terms() -> rx.Component:
    assign = rx.el.div(
        group(
            t("compose.assign"),
            choice("radio", "assign", t("compose.assign_any"), "any", default_checked=Compose.has_group),
            choice("radio", "assign", t("compose.assign_each"), "each", default_checked=~Compose.has_group),
            look="segments",
        ),
        # A group among the recipients changes the default.
        key=Compose.has_group.to_string(),  # pyright: ignore[reportAttributeAccessIssue]
    )
    after = folded(
        t("compose.after"),
        checkboxes("after", Compose.unfinished),
        shown_if(Compose.unfinished_note, rx.el.small(Compose.unfinished_note)),
    )
    return rx.el.div(
        shown_if(Compose.has_group | (Compose.recipients.length() > 1), assign),  # pyright: ignore[reportAttributeAccessIssue]
        choice("checkbox", "needs_acceptance", t("compose.needs_acceptance"), hint=t("compose.needs_acceptance_hint")),
        shown_if(Compose.unfinished, after),
        class_name="form task-terms",
    )


def compose_dialog(first_kind: str = "info") -> rx.Component:
    picker = select(
        option(t("compose.add_recipient"), ""),
        options(Compose.others),
        value="",
        aria_label=t("compose.add_recipient"),
        required=~Compose.recipients.bool(),
        on_change=Compose.add_recipient,
    )
    kinds = (
        choice("radio", "kind", t(f"kind.{kind}"), kind, default_checked=kind == first_kind)
        for kind in ("info", "question", "task")
    )
    return dialog(
        Compose,
        t("board.add" if first_kind == "task" else "compose.title"),
        form(
            Compose.send,
            group(
                t("column.to"), rx.el.div(rx.foreach(Compose.recipients, _recipient_chip), picker, class_name="chips")
            ),
            rx.foreach(Compose.recipients, recipient_warning),
            field(t("column.subject"), text_input("subject", required=True)),
            field(
                t("compose.text"),
                text_area("text", rows=6, default_value=Compose.draft, on_change=kept_as(Frame.space_id)),
            ),
            attached_files(Frame.space_id),
            rx.el.div(
                group(t("compose.kind"), *kinds, look="segments"),
                field(t("compose.deadline"), duration_select("due_in_seconds", t("compose.no_deadline"), DEADLINES)),
                class_name="side-by-side",
            ),
            rx.el.small(t("compose.deadline_hint")),
            _task_terms(),
            dialog_buttons(
                t("compose.send"), attach_button("compose_files", Frame.space_id), disabled=Drafts.is_uploading
            ),
        ),
        wide=True,
    )


def complete_dialog() -> rx.Component:
    obligation_id, expect, outcome = (Frame.dialog_subject[place] for place in range(3))
    outcomes = (
        choice("radio", "outcome", t(f"complete.{name}"), name, default_checked=outcome == name)
        for name in ("done", "declined", "failed")
    )
    has_file = Drafts.files.filter(lambda file: file.draft == obligation_id).bool()
    attach = shown_if(~has_file, attach_button("result_file", obligation_id, multiple=False))
    hint = rx.cond(expect == "result", t("complete.result_hint"), t("complete.note_hint"))
    return dialog(
        Complete,
        t("complete.title"),
        form(
            Complete.complete,
            hidden("obligation_id", obligation_id),
            hidden("expect", expect),
            group(t("column.outcome"), *outcomes, look="segments"),
            field(t("complete.note"), text_area("note", rows=5), hint),
            attached_files(obligation_id),
            dialog_buttons(t("compose.send"), attach, disabled=Drafts.is_uploading),
        ),
    )
