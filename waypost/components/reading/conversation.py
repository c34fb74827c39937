"""The open conversation."""

from typing import Any, cast

import reflex as rx

from waypost.components.compose import complete_dialog
from waypost.components.controls import (
    avatar,
    badge,
    button,
    callout,
    icon,
    icon_link,
    link_button,
    name_and_handle,
    person_link,
    plain_link,
    shown_if,
)
from waypost.components.dialog import action_button, opens
from waypost.components.files import file_card, preview_dialog
from waypost.components.forms import hidden
from waypost.components.permission import permission_request
from waypost.components.reading.body import message_body
from waypost.components.reading.clearing import clearing_form, deed_button
from waypost.components.reading.track import tracks
from waypost.components.reply import option_buttons
from waypost.components.tasks import needed_list, revise_dialog
from waypost.components.wording import ago, t, when
from waypost.state.display import Fact, Link
from waypost.state.files.preview import Preview
from waypost.state.mail.reader import Body, Entry, Reader, Thread
from waypost.state.mail.shown import Acceptance, Owed, Shown
from waypost.state.obligations.closing import Complete
from waypost.state.obligations.task_facts import BoundFile
from waypost.state.preferences import Preferences

thread = cast(Thread, Reader.thread)
_CURRENT = "current_message"


def files_mark(has_files: Any) -> rx.Component:
    return shown_if(has_files, rx.el.span(icon("paperclip"), role="img", aria_label=t("inbox.has_files")))


def _folded(entry: Entry) -> rx.Component:
    return rx.el.a(
        shown_if(entry.is_new, rx.el.span(t("inbox.tab.new"), class_name="unseen")),
        avatar(entry.who),
        rx.el.span(name_and_handle(entry.who), class_name="person"),
        rx.el.span(entry.preview, class_name="preview-text", dir="auto"),
        rx.foreach(entry.badges, badge),
        files_mark(entry.has_files),
        when(entry.time, brief=True),
        href=entry.href,
        class_name=rx.cond(entry.is_new, "thread-row new", "thread-row"),
    )


def _owed(owed: Owed) -> rx.Component:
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


def _picture(file: BoundFile) -> rx.Component:
    thumbnail = rx.el.button(
        rx.el.img(src=file.href, alt="", loading="lazy"),
        type="button",
        aria_label=t("preview.picture", name=file.filename),
        on_click=opens(Preview, file.blob_id),
    )
    return rx.el.div(thumbnail, file_card(file), class_name="picture")


def _listed_options(entry: Entry, message: Shown) -> rx.Component:
    """Only the current message can be answered, so another's options are only named."""
    listed = rx.foreach(message.options, lambda option: rx.el.span(option, class_name="named-option", dir="auto"))
    answer = shown_if(
        message.owed.obligation_id, link_button(t("reader.answer"), entry.href, glyph="reply", look="quiet")
    )
    return shown_if(message.options, rx.el.div(listed, answer, class_name="options"))


@rx.memo
def current_mark() -> rx.Component:
    """It brings its message into view if it is out of view, and otherwise moves nothing."""
    nearest: Any = {"block": "nearest"}
    return rx.el.span(id=_CURRENT, class_name="current-mark", on_mount=rx.scroll_to(_CURRENT, nearest))


def _header(entry: Entry, message: Shown, is_current: Any) -> rx.Component:
    signed = rx.el.span(icon("check-check"), t("reader.receipt_sent"), class_name="signed")
    has_banner = rx.Var.create(message.owed.obligation_id) | rx.Var.create(message.acceptances).bool()
    return rx.el.header(
        avatar(message.sender),
        rx.el.div(
            rx.el.div(
                person_link(message.sender),
                shown_if(message.sender.kind, rx.el.span(message.sender.kind, class_name="tag")),
                badge(entry.kind),
                shown_if(~has_banner, rx.foreach(entry.badges, badge)),
                shown_if(message.forwarded_href, rx.el.span(t("reader.forwarded"), class_name="badge")),
            ),
            rx.el.small(message.recipients, shown_if(message.is_signed, signed)),
        ),
        when(entry.time),
        icon_link(t("reader.reply_to_this"), "reply", rx.cond(is_current, "", entry.href)),
        shown_if(is_current, current_mark()),
    )


def _unfolded(entry: Entry) -> rx.Component:
    message, is_current = cast(Shown, Reader.unfolded[entry.message_id]), entry.message_id == Reader.message_id
    source = plain_link(
        icon("external-link"),
        rx.el.span(message.source_url),
        href=message.source_url,
        target="_blank",
        rel="noopener noreferrer",
        class_name="source",
    )
    body = message_body(cast(Body, Reader.bodies[entry.message_id]))
    words = rx.fragment(
        rx.cond(message.is_erased, callout(t("reader.erased"), glyph="eraser"), body),
        rx.cond(is_current, option_buttons(), _listed_options(entry, message)),
    )
    card = rx.el.article(
        _header(entry, message, is_current),
        shown_if(message.owed.obligation_id, _owed(message.owed)),
        rx.foreach(message.acceptances, _acceptance),
        shown_if(entry.subject, rx.el.strong(entry.subject, class_name="own-subject", dir="auto")),
        shown_if(message.files, rx.el.div(rx.foreach(message.files, file_card), class_name="files")),
        shown_if(message.pictures, rx.el.div(rx.foreach(message.pictures, _picture), class_name="files")),
        rx.cond(message.permission.fields, permission_request(message.permission, is_current), words),
        rx.foreach(message.choices, _choice),
        needed_list(rx.cond(message.is_blocked, t("task.waits_for"), t("task.builds_on")), message.needed),
        shown_if(message.source_url, source),
        shown_if(message.about_href, link_button(t("reader.see_original"), message.about_href, look="small")),
        shown_if(message.forwarded_href, link_button(t("reader.see_forwarded"), message.forwarded_href, look="small")),
        class_name="message",
        aria_current=rx.cond(is_current, "true", "false"),
    )
    return rx.fragment(card, tracks(message.tracks, message.are_tracks_unfolded))


def _entry(entry: Entry) -> rx.Component:
    is_unfolded = Reader.unfolded.contains(entry.message_id)
    return rx.el.div(rx.cond(is_unfolded, _unfolded(entry), _folded(entry)), class_name="entry", key=entry.message_id)


def _beyond(link: Link) -> rx.Component:
    return shown_if(link.href, rx.el.a(link.label, href=link.href, class_name="thread-row more"))


@rx.memo
def opening() -> rx.Component:
    """It is made anew for each conversation, and scrolls to the message at which that was opened."""
    return rx.el.span(hidden=True, on_mount=rx.scroll_to(_CURRENT))


def conversation() -> rx.Component:
    return rx.fragment(
        rx.el.div(rx.el.h2(thread.subject, dir="auto"), class_name="subject"),
        _beyond(thread.earlier),
        rx.foreach(Reader.entries, _entry),
        _beyond(thread.later),
        opening(),
        key=Reader.start_id,
    )


def is_in_view(view: str) -> rx.Var[bool]:
    return rx.Var.create(thread.views).contains(view)


def conversation_actions(*before: rx.Component) -> rx.Component:
    mark = shown_if(is_in_view("unsigned"), deed_button("read", t("reader.mark_read")))
    return clearing_form(Reader.through, hidden("thread_id", thread.thread_id), *before, mark, class_name="deeds")


def format_switch() -> rx.Component:
    is_on = Preferences.body_format == "markdown"
    return button("Markdown", look="quiet", aria_pressed=is_on, on_click=Reader.switch_body_format)


def reader_dialogs() -> rx.Component:
    return rx.fragment(complete_dialog(), revise_dialog(), preview_dialog())
