"""The list of agents, users and clients."""

import reflex as rx

from waypost.components.controls import button, shown_if, tabs
from waypost.components.dialog import dialog, dialog_buttons, opens
from waypost.components.forms import form, hidden, search_box
from waypost.components.frame import page, title_bar
from waypost.components.table import paged_table, scrolling
from waypost.components.tokens import connect_button, identity_fields, token_dialogs
from waypost.components.wording import t
from waypost.state.frame import Frame
from waypost.state.identity.agents import Agents, NewIdentity


def _header() -> rx.Component:
    return title_bar(t("nav.agents"), search_box(t("agents.search"), Agents.search_text), connect_button())


@page("/agents", title=t("nav.agents"), state=Agents, icon="bot", order=20, header=_header)
def agents() -> rx.Component:
    title = rx.cond(Agents.kind == "user", t("agents.new_user"), t("agents.new_client"))
    add = rx.el.div(button(title, glyph="plus", on_click=opens(NewIdentity, Agents.kind)), class_name="filters")
    create = form(
        NewIdentity.create,
        hidden("kind", Frame.dialog_subject[0]),
        identity_fields(),
        dialog_buttons(t("common.create")),
    )
    return rx.fragment(
        tabs(t("agents.kinds"), Agents.tabs),
        scrolling(shown_if(Agents.kind != "agent", add), paged_table()),
        token_dialogs(),
        dialog(NewIdentity, title, create),
    )
