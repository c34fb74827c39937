"""The list of agents, users, clients and groups."""

import reflex as rx

from waypost.components.controls import button, shown_if
from waypost.components.dialog import dialog, dialog_buttons, opens
from waypost.components.forms import form, hidden, search_box
from waypost.components.frame import for_role, page, sections, title_bar
from waypost.components.layout import tabs
from waypost.components.table import paged_table, scrolling
from waypost.components.tokens import connect_button, identity_fields, token_dialogs
from waypost.components.wording import t
from waypost.pages.identity.groups import group_dialogs
from waypost.pages.identity.invitations import withdraw_dialog
from waypost.state.frame import Frame
from waypost.state.identity.agents import Agents, NewIdentity
from waypost.state.identity.groups import NewGroup


def _header() -> rx.Component:
    search = search_box(t("agents.search"), Agents.search_text)
    return title_bar(t("nav.agents"), for_role("owner", search, connect_button()))


@page("/agents", title=t("nav.agents"), state=Agents, icon="bot", order=20, header=_header)
def agents() -> rx.Component:
    title = rx.cond(Agents.kind == "user", t("agents.new_user"), t("agents.new_client"))
    add = rx.cond(
        Agents.kind == "group",
        button(t("group.new"), glyph="plus", on_click=opens(NewGroup)),
        button(title, glyph="plus", on_click=opens(NewIdentity, Agents.kind)),
    )
    create = form(
        NewIdentity.create,
        hidden("kind", Frame.dialog_subject[0]),
        identity_fields(),
        dialog_buttons(t("common.create")),
    )
    return rx.fragment(
        tabs(t("agents.kinds"), Agents.tabs),
        scrolling(
            rx.el.div(sections(Agents), class_name="padded above-list"),
            shown_if((Agents.kind != "agent") & (Agents.kind != "outside"), rx.el.div(add, class_name="filters")),
            paged_table(),
        ),
        group_dialogs(),
        token_dialogs(),
        withdraw_dialog(),
        dialog(NewIdentity, title, create),
    )
