"""Answering the open message: the reply box, and a question's options."""

import reflex as rx

from waypost.components.compose import kept_as, recipient_warning
from waypost.components.controls import button, shown_if
from waypost.components.files import attach_button, attached_files
from waypost.components.forms import choice, form, hidden, text_area
from waypost.components.keys import option_button, shortcuts
from waypost.components.wording import t
from waypost.state.mail.drafts import Drafts
from waypost.state.mail.reply import Reply

_BOX = "text"


def _reply_fields() -> rx.Component:
    """What makes a form's text a reply to the open message. Replying to one's own mail signs it as read."""
    return rx.fragment(
        hidden("message_id", Reply.answered.message_id),
        hidden("ack", rx.cond(Reply.answered.is_received, "read", "")),
        rx.foreach(Reply.reply_to, lambda recipient: hidden("recipient", recipient.actor_id)),
    )


def reply_box() -> rx.Component:
    message_id = Reply.answered.message_id
    label = t("reader.reply_to", who=Reply.reply_to.map(lambda recipient: recipient.label).join(", "))
    box = text_area(
        _BOX,
        id=_BOX,
        default_value=Reply.draft,
        placeholder=label,
        aria_label=label,
        required=True,
        rows=1,
        on_change=kept_as(message_id),
    )
    replying = form(
        Reply.reply,
        _reply_fields(),
        rx.foreach(Reply.reply_to, recipient_warning),
        shown_if(Reply.answered.owes_choice, rx.el.small(t("reader.choice_stays"))),
        shown_if(Reply.reply_also, choice("checkbox", "reply_all", t("reader.reply_all", who=Reply.reply_also))),
        rx.el.div(
            box,
            attached_files(message_id),
            rx.el.div(
                attach_button("reply_files", message_id),
                rx.el.small(
                    shown_if(Reply.answered.is_unread, rx.fragment(t("reader.reply_signs"))), class_name="grow"
                ),
                button(
                    t("compose.send"),
                    glyph="send-horizontal",
                    look="primary",
                    type="submit",
                    disabled=Drafts.is_uploading,
                ),
                class_name="actions",
            ),
            class_name="reply-box",
        ),
        class_name="reply",
        key=f"{message_id}:{Reply.replies_sent}",
    )
    return shown_if(Reply.reply_to, replying)


def option_buttons() -> rx.Component:
    def one(text: str) -> rx.Component:
        return option_button(
            "option", text, class_name="button option", disabled=~rx.Var.create(Reply.answered.can_choose)
        )

    # Not a one-line input, in which Enter would press the first option.
    label = t("reader.choice_note")
    note = rx.el.textarea(name="note", rows=1, placeholder=label, aria_label=label)
    choosing = form(
        Reply.choose,
        _reply_fields(),
        rx.el.input(type="hidden", name="option"),
        shown_if(Reply.answered.owes_choice, note),
        rx.el.div(
            rx.foreach(Reply.answered.options, one), class_name="options", role="group", aria_label=t("reader.options")
        ),
        class_name="choosing",
    )
    return shown_if(Reply.answered.options, choosing)


def reply_shortcut() -> rx.Component:
    return shown_if(Reply.reply_to, shortcuts({"r": rx.set_focus(_BOX).prevent_default}))
