"""Answering the open message: the reply box, and a question's options."""

from collections.abc import Callable
from typing import Any

import reflex as rx

from waypost.components.controls import button, shown_if
from waypost.components.drafts.attachments import attach_button, attached_files, files_of
from waypost.components.drafts.expressions import handler, member
from waypost.components.drafts.form import draft_form, progress, send_props
from waypost.components.drafts.recipients import Recipients
from waypost.components.drafts.store import Draft, own_drafts, typed_in
from waypost.components.forms import TEXT_LENGTH, choice, hidden, text_area
from waypost.components.keys import shortcuts
from waypost.components.wording import t
from waypost.state.mail.reply import CHOICE, REPLY, Reply

_BOX = "text"
_QUOTED_CHARACTERS = 200
answered: Any = Reply.answered


def _reply_fields() -> rx.Component:
    """What makes a form a reply to the open message. If the viewer received that, replying signs it as read."""
    return rx.fragment(
        hidden("message_id", answered.message_id), hidden("ack", rx.cond(answered.is_received, "read", ""))
    )


def _reply_to_all(draft: Draft, to: Recipients) -> rx.Component:
    missing = answered.everyone_ids.filter(lambda each: ~to.ids.contains(each))
    also = answered.everyone_ids.filter(lambda each: ~(to.ids.contains(each) & answered.start_ids.contains(each)))
    fewer = to.ids.filter(lambda each: ~also.contains(each))
    switch = handler(lambda event: draft.edit(to=rx.cond(member(event, "target", "checked"), to.ids + missing, fewer)))
    label = t("reader.reply_all", who=to.labels(also))
    return shown_if(also, choice("checkbox", "reply_all", label, checked=~missing.bool(), on_change=switch))


def _invitations(to: Recipients) -> rx.Component:
    outsiders = to.ids.filter(lambda each: ~answered.insider_ids.contains(each))
    return shown_if(
        outsiders,
        rx.foreach(outsiders, lambda actor_id: hidden("invite", actor_id)),
        rx.el.small(t("draft.invites", who=to.labels(outsiders))),
    )


def _other_replies(draft: Draft) -> rx.Component:
    """A reply belongs to one message. One that was begun to another in this thread must not seem lost."""

    def link(other: Any) -> rx.Component:
        words = t("draft.other_reply", text=typed_in(other, "text")[:_QUOTED_CHARACTERS])
        return rx.el.a(words, href=typed_in(other, "href"), class_name="other-reply")

    in_thread = own_drafts().filter(lambda other: typed_in(other, "thread_id") == answered.thread_id)
    others = in_thread.filter(lambda other: (other["name"] != draft.name) & (typed_in(other, "text") != ""))
    return rx.fragment(hidden("thread_id", answered.thread_id), hidden("href", answered.href), rx.foreach(others, link))


def reply_box() -> rx.Component:
    draft = Draft(REPLY, answered.message_id)
    to = Recipients(draft, Reply.book, answered.start_ids)
    label = t("reader.reply_to", who=to.labels(to.ids))
    box = text_area(
        id=_BOX, placeholder=label, aria_label=label, required=~files_of(draft).bool(), rows=1, **draft.text("text")
    )
    actions = rx.el.div(
        attach_button(draft),
        rx.el.small(shown_if(answered.is_unread, rx.fragment(t("reader.reply_signs"))), class_name="grow"),
        button(t("compose.send"), glyph="send-horizontal", look="primary", type="submit", **send_props(draft)),
        class_name="actions",
    )
    replying = draft_form(
        draft,
        _reply_fields(),
        to.warnings(),
        shown_if(
            answered.owes_choice,
            rx.el.small(t("reader.choice_stays")),
            rx.foreach(answered.options, lambda option: hidden("owed_option", option)),
        ),
        _other_replies(draft),
        progress(draft),
        _reply_to_all(draft, to),
        _invitations(to),
        rx.el.div(
            rx.el.div(
                rx.el.small(t("column.to")), to.editor(), class_name="reply-to", role="group", aria_label=t("column.to")
            ),
            box,
            attached_files(draft),
            actions,
            class_name="reply-box",
        ),
        class_name="reply",
    )
    return shown_if(answered.everyone_ids, replying)


def option_buttons(
    label_of: Callable[[Any], Any] = lambda option: option, note_key: str = "reader.choice_note"
) -> rx.Component:
    draft = Draft(CHOICE, answered.message_id)

    def one(text: Any) -> rx.Component:
        return rx.el.button(
            label_of(text),
            type="submit",
            name="option",
            value=text,
            class_name="button option",
            disabled=~answered.can_choose | draft.is_sending,
            aria_pressed=draft.is_sending & (draft.value("option") == text),
        )

    # Not a one-line input, in which Enter would press the first option.
    label = t(note_key)
    note = rx.el.textarea(rows=1, placeholder=label, aria_label=label, max_length=TEXT_LENGTH, **draft.text("note"))
    choosing = draft_form(
        draft,
        _reply_fields(),
        rx.foreach(answered.start_ids, lambda actor_id: hidden("recipient", actor_id)),
        shown_if(answered.owes_choice | (draft.value("note") != ""), note),
        rx.el.div(
            rx.foreach(answered.options, one), class_name="options", role="group", aria_label=t("reader.options")
        ),
        progress(draft),
        class_name="choosing",
    )
    return shown_if(answered.options, choosing)


def reply_shortcut() -> rx.Component:
    return shown_if(answered.everyone_ids, shortcuts({"r": rx.set_focus(_BOX).prevent_default}))
