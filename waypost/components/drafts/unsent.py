"""The way back to drafts whose forms are not on the screen."""

from typing import Any

import reflex as rx

from waypost.components.controls import icon, shown_if
from waypost.components.drafts.expressions import call, handler, member, or_else
from waypost.components.drafts.outbox import on_each_connection
from waypost.components.drafts.store import amend, own_drafts, typed_in
from waypost.components.wording import t
from waypost.state.frame import Frame

_QUOTED_CHARACTERS = 80


def _is_open_here(draft: Any) -> Any:
    return draft["is_open"].bool() & (draft["href"] == Frame.loaded)


def _open_here() -> Any:
    return own_drafts().filter(_is_open_here)


def is_free_of_dialogs() -> Any:
    """No dialog is open, or about to come back."""
    return (Frame.dialog == "") & ~_open_here().bool()


def dialog_reopener() -> rx.Component:
    """The server forgets an open dialog at a reload or a restart, so the draft in it asks for it again."""
    draft = call(_open_here(), "at", 0)
    reopen = Frame.open_dialog(member(draft, "dialog").to(str), member(draft, "dialog_subject").to(list[str]))
    is_missing = (Frame.dialog == "") & _open_here().bool()
    return shown_if(is_missing, on_each_connection(rx.el.span(on_mount=reopen)))


def _gist(draft: Any) -> Any:
    """Its first words, or else its files' names. It is empty if nothing would be lost with the draft."""
    words = [call(typed_in(draft, name), "trim").to(str) for name in ("subject", "text", "note", "option")]
    file_names = or_else(draft["files"], []).to(list[dict[str, str]]).pluck("filename").join(", ")
    return (words[0] | words[1] | words[2] | words[3] | file_names).to(str)[:_QUOTED_CHARACTERS]


def _is_on_screen(draft: Any) -> Any:
    # A reply or a choice is about a message, and its form is wherever the address names that message.
    is_its_message_open = Frame.loaded.contains(draft["about"].to(str))
    return rx.cond(draft["dialog"], _is_open_here(draft), is_its_message_open).bool()


def unsent_drafts() -> rx.Component:
    def link(draft: Any) -> rx.Component:
        return rx.el.a(
            rx.cond(draft["stage"] == "sending", icon("clock"), icon("square-pen")),
            rx.el.bdi(_gist(draft)),
            href=draft["href"].to(str),
            on_click=handler(lambda _: amend(draft["name"], is_open=draft["dialog"] != "")),
            key=draft["name"],
        )

    out_of_sight = own_drafts().filter(lambda draft: _gist(draft).bool() & ~_is_on_screen(draft))
    title = t("draft.list")
    listed = rx.el.nav(rx.el.small(title), rx.foreach(out_of_sight, link), class_name="drafts", aria_label=title)
    return shown_if(out_of_sight, listed)
