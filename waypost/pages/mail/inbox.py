"""The inbox: tabs, the list, and the reading pane."""

from typing import Any, cast

import reflex as rx

from waypost.components.compose import compose_dialog
from waypost.components.controls import (
    avatar,
    badge,
    button,
    current_page,
    empty,
    icon,
    icon_link,
    name_and_handle,
    pager,
    shown_if,
)
from waypost.components.dialog import opens
from waypost.components.forms import form, hidden, search_box
from waypost.components.frame import page, title_bar
from waypost.components.keys import shortcuts
from waypost.components.reader import conversation, format_switch, mark_read_button, reader_dialogs
from waypost.components.reply import reply_box, reply_shortcut
from waypost.components.tokens import connect_button, token_dialogs
from waypost.components.wording import ago, t, when
from waypost.state.display import Pager
from waypost.state.frame import Frame
from waypost.state.mail.compose import Compose
from waypost.state.mail.inbox import TABS, Inbox
from waypost.state.mail.mail_rows import MailRow
from waypost.state.mail.reader import Reader


def _header() -> rx.Component:
    write = button(t("compose.action"), glyph="square-pen", look="primary", on_click=opens(Compose))
    return title_bar(t("nav.inbox"), search_box(t("inbox.search"), Inbox.search_text), write)


def _tabs() -> rx.Component:
    counts = {"needs_you": Frame.counts.needs_you, "new": Frame.counts.new, "waiting": Frame.counts.waiting}
    separator = rx.cond(Frame.space_query, "&", "?")
    return rx.el.nav(
        *(
            rx.el.a(
                *([icon("messages-square")] if tab == "agents" else []),
                t(f"inbox.tab.{tab}"),
                *([shown_if(counts[tab], rx.el.span(counts[tab], class_name="count"))] if tab in counts else []),
                href=f"/{Frame.space_query}" + ("" if tab == "all" else f"{separator}tab={tab}"),
                aria_current=current_page(Inbox.tab == tab),
                data_tab=tab,
            )
            for tab in TABS
        ),
        class_name="tabs",
        aria_label=t("inbox.views"),
    )


def _row_link(row: MailRow, **props: Any) -> rx.Component:
    who = rx.cond(row.parties, rx.el.bdi(row.parties, class_name="name"), name_and_handle(row.who))
    due = rx.el.small(icon("clock"), ago(row.due_at))
    return rx.el.a(
        rx.el.div(
            shown_if(row.is_new, rx.el.span(t("inbox.tab.new"), class_name="unseen")),
            rx.el.span(who, class_name="person"),
            shown_if(row.has_files, rx.el.span(icon("paperclip"), role="img", aria_label=t("inbox.has_files"))),
            when(row.time, brief=True),
            class_name="row-head",
        ),
        rx.el.div(row.subject, class_name="row-subject", dir="auto"),
        rx.el.div(row.preview, class_name="preview-text", dir="auto"),
        rx.el.div(rx.foreach(row.badges, badge), shown_if(row.due_at, due), class_name="row-marks"),
        href=row.href,
        **props,
    )


@rx.memo
def open_row_link(row: rx.Var[MailRow]) -> rx.Component:
    """It takes the focus, which keeps it in view under `j` and `k`, and tells a screen reader where it is."""
    return _row_link(row, id="open_row", aria_current="true", on_mount=rx.set_focus("open_row"))  # pyright: ignore[reportArgumentType]


@rx.memo
def mail_row(record: rx.Var[MailRow], is_open: rx.Var[bool]) -> rx.Component:
    """Memoized, so that opening a message redraws two rows and not fifty."""
    row: Any = record
    tick = rx.el.input(
        type="checkbox", name="message_id", value=row.message_id, aria_label=t("inbox.select", subject=row.subject)
    )
    return rx.el.li(
        rx.cond(
            row.is_unread,
            rx.el.label(avatar(row.who), tick, class_name="pick"),
            rx.el.span(avatar(row.who), class_name="pick"),
        ),
        rx.cond(is_open, open_row_link(row=row), _row_link(row)),
        class_name=rx.cond(row.is_new, "mail-row new", "mail-row"),
    )


def _row(row: MailRow) -> rx.Component:
    return rx.fragment(mail_row(record=row, is_open=row.message_id == Inbox.open_id), key=row.key)


def _list() -> rx.Component:
    ticked = rx.el.div(
        button(t("inbox.mark_ticked"), glyph="check-check", look="small primary", type="submit"),
        button(t("inbox.clear_ticks"), look="small quiet", type="reset"),
        class_name="ticked",
    )
    rows = form(Reader.mark_read, rx.el.ul(rx.foreach(Inbox.rows, _row)), ticked, class_name="", reset_on_submit=True)
    unread = Inbox.rows.filter(lambda row: row.is_unread)
    mark_all = form(
        Reader.mark_read,
        rx.foreach(unread, lambda row: hidden("message_id", row.message_id)),
        button(
            t("inbox.mark_page"),
            glyph="check-check",
            look="small quiet",
            type="submit",
            title=t("reader.mark_read_hint"),
        ),
        class_name="",
    )
    wider = rx.el.a(Inbox.wider_search.label, href=Inbox.wider_search.href, class_name="button small quiet")
    return rx.el.section(
        rx.el.div(
            rx.cond(Inbox.rows, rows, empty("inbox", Inbox.empty.title, rx.el.p(Inbox.empty.detail))),
            class_name="scroll",
            key=Inbox.list_href,
        ),
        rx.el.footer(
            shown_if(Inbox.wider_search.href, wider), shown_if(unread, mark_all), pager(cast(Pager, Inbox.pager))
        ),
        class_name="mail-list",
        aria_label=t("inbox.list"),
    )


def _pane() -> rx.Component:
    back = icon_link(t("inbox.back"), "arrow-left", Inbox.list_href, look="back")
    tools = rx.el.div(
        back,
        mark_read_button(),
        rx.el.span(class_name="grow"),
        format_switch(),
        icon_link(t("reader.details"), "list-checks", Reader.message.href),
        icon_link(t("inbox.previous"), "chevron-up", Inbox.previous_href),
        icon_link(t("inbox.next"), "chevron-down", Inbox.next_href),
        class_name="pane-tools",
    )
    reading = rx.fragment(
        tools,
        rx.el.div(
            rx.el.div(conversation(), class_name="conversation"), class_name="scroll", key=Inbox.open_id, tab_index=0
        ),
        reply_box(),
    )
    keys = (("j", "next"), ("k", "previous"), ("r", "reply"), ("/", "search"))
    hints = rx.el.dl(
        *(rx.el.div(rx.el.dt(rx.el.kbd(key)), rx.el.dd(t(f"inbox.key.{name}"))) for key, name in keys),
        class_name="keys",
    )
    unreadable = empty("circle-alert", Inbox.unreadable.title, rx.el.p(Inbox.unreadable.detail), back, role="alert")
    return rx.el.section(
        rx.cond(
            Reader.message.message_id,
            reading,
            rx.cond(
                Inbox.open_id, unreadable, empty("mail-open", t("inbox.none_open"), rx.el.p(t("inbox.looking")), hints)
            ),
        ),
        class_name="pane",
        aria_label=t("inbox.pane"),
    )


def _shortcuts() -> rx.Component:
    moves = {"j": Inbox.step(1), "k": Inbox.step(-1), "/": rx.set_focus("q").prevent_default}
    return shown_if(Frame.dialog == "", shortcuts(moves), shown_if(Reader.message.message_id, reply_shortcut()))


@page("/", title=t("nav.inbox"), state=Inbox, icon="inbox", order=10, header=_header)
def inbox() -> rx.Component:
    panes = rx.el.div(_list(), _pane(), class_name=rx.cond(Inbox.open_id, "panes reading", "panes"))
    welcome = empty("mailbox", t("inbox.welcome"), rx.el.p(t("inbox.welcome_text")), connect_button())
    return rx.fragment(
        rx.cond(Inbox.has_agents, rx.fragment(_tabs(), panes), welcome),
        _shortcuts(),
        compose_dialog(),
        reader_dialogs(),
        token_dialogs(),
    )
