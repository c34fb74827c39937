"""One message, with everything that is recorded about it."""

import reflex as rx

from waypost.components.controls import (
    avatar,
    button,
    code_block,
    facts,
    folded,
    icon_button,
    link_button,
    person_link,
    shown_if,
)
from waypost.components.dialog import dialog, dialog_buttons, opens
from waypost.components.forms import choice, field, form, hidden, options, select
from waypost.components.frame import for_role, page, sections, title_bar
from waypost.components.layout import card
from waypost.components.reading.conversation import conversation, conversation_actions, format_switch, reader_dialogs
from waypost.components.reply import reply_box
from waypost.components.table import data_table
from waypost.components.wording import t
from waypost.pages.privacy.erasing import erase_dialog
from waypost.state.display import Link
from waypost.state.frame import Frame
from waypost.state.mail.reader import Reader
from waypost.state.message import AddMember, MessagePage
from waypost.state.privacy.erasing import Erase


def _header() -> rx.Component:
    is_shown = (Frame.route == "/messages/[id]") & (Frame.failure.title == "")
    erase = for_role("owner", icon_button(t("erase.this_message"), "eraser", on_click=opens(Erase, Reader.message_id)))
    return title_bar(
        t("message.title"), shown_if(is_shown, conversation_actions(), erase, format_switch()), back_to="/"
    )


def _members() -> rx.Component:
    def record(link: Link) -> rx.Component:
        return link_button(link.label, link.href, look="small")

    add = opens(AddMember, Reader.thread.thread_id, Reader.message_id)
    records = rx.el.div(
        rx.el.small(t("member.records")), rx.foreach(MessagePage.thread_links, record), class_name="actions"
    )
    return card(
        t("member.title"),
        rx.el.ul(
            rx.foreach(MessagePage.members, lambda member: rx.el.li(avatar(member), person_link(member))),
            class_name="people",
        ),
        for_role("owner", records),
        aside=for_role("owner", button(t("member.add"), glyph="user-plus", look="small", on_click=add)),
    )


def _technical() -> rx.Component:
    def part(key: str, text: rx.Var[str]) -> rx.Component:
        return shown_if(text, folded(t(key), code_block(text)))

    return rx.el.div(
        folded(t("message.ids"), facts(MessagePage.ids)),
        part("message.source", MessagePage.source),
        part("message.metadata", MessagePage.metadata),
        part("message.original", MessagePage.original),
        class_name="technical",
    )


def _add_member_dialog() -> rx.Component:
    return dialog(
        AddMember,
        t("member.add"),
        form(
            AddMember.add,
            hidden("thread_id", Frame.dialog_subject[0]),
            field(
                t("column.actor"),
                select(options(AddMember.candidates), name="actor_id", required=True),
                t("member.hint"),
            ),
            choice("checkbox", "include_history", t("member.history")),
            dialog_buttons(t("common.add")),
        ),
    )


@page("/messages/[id]", title=t("message.title"), state=MessagePage, under="/", header=_header, role="member")
def message() -> rx.Component:
    content = rx.el.div(
        conversation(),
        reply_box(),
        card(t("message.receipts"), data_table(table=MessagePage.receipts), note=t("message.receipts_note")),
        shown_if(
            MessagePage.wakes.rows,
            card(t("nav.wakes"), data_table(table=MessagePage.wakes), note=t("records.note.wakes")),
        ),
        _members(),
        sections(MessagePage),
        _technical(),
        class_name="conversation whole",
    )
    return rx.fragment(rx.el.div(content, class_name="scroll"), reader_dialogs(), _add_member_dialog(), erase_dialog())
