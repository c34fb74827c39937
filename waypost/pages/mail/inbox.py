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
    icon_button,
    icon_link,
    name_and_handle,
    pager,
    shown_if,
)
from waypost.components.dialog import opens
from waypost.components.drafts.unsent import is_free_of_dialogs
from waypost.components.forms import hidden, search_box
from waypost.components.frame import for_role, page, title_bar
from waypost.components.keys import button_shortcuts, shortcuts
from waypost.components.reading.clearing import clearing_form, clearing_notices, deed_button
from waypost.components.reading.conversation import (
    conversation,
    conversation_actions,
    files_mark,
    format_switch,
    is_in_view,
    reader_dialogs,
)
from waypost.components.reading.found import found_group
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
    def tab(name: str) -> rx.Component:
        parts = [*([icon("messages-square")] if name == "agents" else []), t(f"inbox.tab.{name}")]
        if name in ("needs_you", "new", "unsigned", "waiting"):
            # They count the whole view, and a search shows only a part of it.
            count = rx.cond(Inbox.search_text, 0, getattr(Frame.counts, name))
            parts.append(shown_if(count, rx.el.span(count, class_name="count")))
        return rx.el.a(*parts, href=Inbox.tab_hrefs[name], aria_current=current_page(Inbox.tab == name), data_tab=name)

    return rx.el.nav(
        *(for_role("owner" if name == "agents" else "member", tab(name)) for name in TABS),
        class_name="tabs mail-tabs",
        aria_label=t("inbox.views"),
    )


def _row_link(row: MailRow, **props: Any) -> rx.Component:
    who = rx.cond(row.parties, rx.el.bdi(row.parties, class_name="name"), name_and_handle(row.who))
    count = rx.el.span(row.message_count, class_name="count", title=t("mail.messages", count=row.message_count))
    due = rx.el.small(icon("clock"), ago(row.due_at))
    return rx.el.a(
        rx.el.div(
            shown_if(row.is_new, rx.el.span(t("inbox.tab.new"), class_name="unseen")),
            rx.el.span(who, shown_if(row.message_count > 1, count), class_name="person"),
            files_mark(row.has_files),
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
        type="checkbox", name="thread_id", value=row.thread_id, aria_label=t("inbox.select", subject=row.subject)
    )
    return rx.el.li(
        rx.el.label(avatar(row.who), tick, class_name="pick"),
        rx.cond(is_open, open_row_link(row=row), _row_link(row)),
        class_name=rx.cond(row.is_new, "mail-row new", "mail-row"),
    )


def _row(row: MailRow) -> rx.Component:
    return rx.fragment(mail_row(record=row, is_open=row.thread_id == Reader.thread.thread_id), key=row.thread_id)


def _is_on(*tabs: str) -> rx.Var[bool]:
    return rx.Var.create(list(tabs)).contains(Inbox.tab)


def _whole_view() -> rx.Component:
    has_other_pages = rx.Var.create(Inbox.pager.previous_href) | Inbox.pager.next_href
    may_be_unsigned = Inbox.rows.filter(lambda row: row.is_unsigned).bool() | has_other_pages
    can_mark = ~_is_on("sent", "waiting", "agents") & (Frame.counts.unsigned != 0) & may_be_unsigned
    return clearing_form(
        Inbox.through,
        hidden("view", Inbox.tab),
        hidden("q", Inbox.search_text),
        shown_if(can_mark, deed_button("read", t("clearing.mark_all"), "small quiet")),
        shown_if(_is_on("inbox", "new", "unsigned"), deed_button("archive", t("clearing.archive_all"), "small quiet")),
        class_name="deeds",
    )


def _list() -> rx.Component:
    ticked = rx.el.div(
        deed_button("read", t("reader.mark_read"), "small"),
        rx.cond(
            _is_on("archived"),
            deed_button("unarchive", t("clearing.unarchive"), "small"),
            deed_button("archive", t("clearing.archive"), "small"),
        ),
        icon_button(t("inbox.clear_ticks"), "x", type="reset"),
        class_name="ticked",
        role="group",
        aria_label=t("inbox.ticked"),
    )
    rows = clearing_form(Inbox.through, rx.el.ul(rx.foreach(Inbox.rows, _row)), ticked, reset_on_submit=True)
    wider = rx.el.a(Inbox.wider_search.label, href=Inbox.wider_search.href, class_name="button small quiet")
    return rx.el.section(
        rx.el.div(
            rx.cond(Inbox.rows, rows, empty("inbox", Inbox.empty.title, rx.el.p(Inbox.empty.detail))),
            rx.foreach(Inbox.also_found, found_group),
            class_name=rx.cond(Inbox.search_text, "scroll searching", "scroll"),
            key=Inbox.list_href,
        ),
        rx.el.footer(
            shown_if(Inbox.rows, _whole_view()),
            shown_if(Inbox.wider_search.href, wider),
            pager(cast(Pager, Inbox.pager)),
        ),
        class_name="mail-list",
        aria_label=t("inbox.list"),
    )


def _pane() -> rx.Component:
    back = icon_link(t("inbox.back"), "arrow-left", Inbox.list_href, look="back")
    tools = rx.el.div(
        back,
        conversation_actions(
            shown_if(is_in_view("inbox"), deed_button("archive", t("clearing.archive"), id="archive")),
            shown_if(is_in_view("archived"), deed_button("unarchive", t("clearing.unarchive"))),
        ),
        rx.el.span(class_name="grow"),
        format_switch(),
        icon_link(t("reader.details"), "list-checks", Reader.details_href),
        icon_button(t("inbox.previous"), "chevron-up", on_click=Inbox.step(-1), disabled=~Inbox.has_previous),
        icon_button(t("inbox.next"), "chevron-down", on_click=Inbox.step(1), disabled=~Inbox.has_next),
        class_name="pane-tools",
    )
    reading = rx.fragment(
        tools,
        rx.el.div(
            rx.el.div(conversation(), class_name="conversation"), class_name="scroll", key=Reader.start_id, tab_index=0
        ),
        reply_box(),
    )
    keys = (("j", "next"), ("k", "previous"), ("r", "reply"), ("e", "archive"), ("/", "search"))
    hints = rx.el.dl(
        *(rx.el.div(rx.el.dt(rx.el.kbd(key)), rx.el.dd(t(f"inbox.key.{name}"))) for key, name in keys),
        class_name="keys",
    )
    unreadable = empty("circle-alert", Inbox.unreadable.title, rx.el.p(Inbox.unreadable.detail), back, role="alert")
    return rx.el.section(
        rx.cond(
            Reader.message_id,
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
    buttons = button_shortcuts({"e": "archive", "z": "undo"})
    return shown_if(is_free_of_dialogs(), shortcuts(moves), buttons, shown_if(Reader.message_id, reply_shortcut()))


@page("/", title=t("nav.inbox"), state=Inbox, icon="inbox", order=10, header=_header, role="member")
def inbox() -> rx.Component:
    panes = rx.el.div(_list(), _pane(), class_name=rx.cond(Inbox.open_id, "panes reading", "panes"))
    welcome = empty("mailbox", t("inbox.welcome"), rx.el.p(t("inbox.welcome_text")), connect_button())
    return rx.fragment(
        rx.cond(Inbox.is_unused, welcome, rx.fragment(_tabs(), panes)),
        _shortcuts(),
        clearing_notices(),
        compose_dialog(),
        reader_dialogs(),
        token_dialogs(),
    )
