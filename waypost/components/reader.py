"""The open message in its thread."""

from typing import cast

import reflex as rx

from waypost.components.body import message_body
from waypost.components.compose import complete_dialog
from waypost.components.controls import (
    avatar,
    badge,
    button,
    callout,
    icon,
    link_button,
    name_and_handle,
    person_link,
    plain_link,
    shown_if,
)
from waypost.components.dialog import action_button, opens
from waypost.components.files import file_card, preview_dialog
from waypost.components.forms import form, hidden
from waypost.components.reply import option_buttons
from waypost.components.tasks import needed_list, revise_dialog
from waypost.components.track import tracks
from waypost.components.wording import ago, t, when
from waypost.state.display import Fact
from waypost.state.mail.mail_rows import MailRow
from waypost.state.mail.reader import Acceptance, Reader, Shown
from waypost.state.obligations.closing import Complete
from waypost.state.preferences import Preferences

message = cast(Shown, Reader.message)


def _other_message(row: MailRow) -> rx.Component:
    return rx.el.a(
        avatar(row.who),
        rx.el.span(name_and_handle(row.who), class_name="person"),
        rx.el.span(row.preview, class_name="preview-text"),
        when(row.time, brief=True),
        href=row.href,
        class_name=rx.cond(row.is_new, "thread-row new", "thread-row"),
        key=row.message_id,
    )


def _owed() -> rx.Component:
    owed = message.owed

    def ends(label: str, outcome: str, look: str) -> rx.Component:
        return button(t(label), look=look, on_click=opens(Complete, owed.obligation_id, owed.expect, outcome))

    due = rx.el.span(rx.cond(owed.is_overdue, t("mail.was_due"), t("mail.due")), " ", ago(owed.due_at))
    return rx.el.div(
        icon("circle-dot"),
        rx.el.p(rx.el.strong(owed.text), shown_if(owed.due_at, due)),
        rx.el.div(
            ends("complete.decline", "declined", "small"),
            shown_if(owed.expect == "result", ends("complete.action", "done", "small primary")),
            class_name="actions",
        ),
        class_name=rx.cond(owed.is_overdue, "owed overdue", "owed"),
    )


def _acceptance(waiting: Acceptance) -> rx.Component:
    actions = rx.el.div(rx.foreach(waiting.actions, action_button), class_name="actions")
    return rx.el.div(icon("circle-dot"), rx.el.p(rx.el.strong(waiting.text)), actions, class_name="owed")


def _choice(made: Fact) -> rx.Component:
    note = shown_if(made.value, rx.el.p(made.value, class_name="plain", dir="auto"))
    return callout(rx.el.strong(made.label, dir="auto"), note, glyph="circle-check")


def _open_message() -> rx.Component:
    header = rx.el.header(
        avatar(message.sender),
        rx.el.div(
            rx.el.div(
                person_link(message.sender),
                shown_if(message.sender.kind, rx.el.span(message.sender.kind, class_name="tag")),
            ),
            rx.el.small(message.recipients),
        ),
        when(message.time),
    )
    source = plain_link(
        icon("external-link"),
        rx.el.span(message.source_url),
        href=message.source_url,
        target="_blank",
        rel="noopener noreferrer",
        class_name="source",
    )
    return rx.el.article(
        header,
        rx.cond(message.is_erased, callout(t("reader.erased"), glyph="eraser"), message_body(Reader.body)),
        option_buttons(),
        rx.foreach(message.choices, _choice),
        needed_list(rx.cond(message.is_blocked, t("task.waits_for"), t("task.builds_on")), message.needed),
        shown_if(message.files, rx.el.div(rx.foreach(message.files, file_card), class_name="files")),
        shown_if(message.source_url, source),
        shown_if(message.about_href, link_button(t("reader.see_original"), message.about_href, look="small")),
        shown_if(message.forwarded_href, link_button(t("reader.see_forwarded"), message.forwarded_href, look="small")),
        class_name="message",
        key=message.message_id,
    )


def mark_read_button() -> rx.Component:
    mark = button(
        t("reader.mark_read"), glyph="check-check", look="quiet", type="submit", title=t("reader.mark_read_hint")
    )
    return rx.cond(
        message.is_unread,
        form(Reader.mark_read, hidden("message_id", message.message_id), mark, class_name=""),
        shown_if(message.outcome, rx.el.span(icon("check-check"), message.outcome, class_name="outcome")),
    )


def format_switch() -> rx.Component:
    is_on = Preferences.body_format == "markdown"
    return button("Markdown", look="quiet", aria_pressed=is_on, on_click=Preferences.switch_body_format)


def conversation() -> rx.Component:
    forwarded = shown_if(message.forwarded_href, rx.el.span(t("reader.forwarded"), class_name="badge"))
    whole = rx.el.a(t("reader.whole_thread"), href=Reader.whole_thread_href, class_name="thread-row more")
    return rx.fragment(
        rx.el.div(rx.el.h2(message.subject, dir="auto"), badge(message.kind), forwarded, class_name="subject"),
        shown_if(message.owed.obligation_id, _owed()),
        rx.foreach(Reader.acceptances, _acceptance),
        shown_if(Reader.whole_thread_href, whole),
        rx.foreach(Reader.earlier, _other_message),
        _open_message(),
        tracks(),
        rx.foreach(Reader.later, _other_message),
    )


def reader_dialogs() -> rx.Component:
    return rx.fragment(complete_dialog(), revise_dialog(), preview_dialog())
