"""One agent, user or client."""

from typing import cast, get_args

import reflex as rx

from waypost.components.compose import compose_dialog
from waypost.components.controls import avatar, button, callout, fact, name_and_handle, shown_if
from waypost.components.dialog import confirmation, dialog, dialog_buttons, opens
from waypost.components.forms import choice, field, form, group, hidden, option, options, select
from waypost.components.frame import page, sections, title_bar
from waypost.components.layout import card, grid, padded, tabs
from waypost.components.renaming import rename_button, rename_dialog
from waypost.components.submissions import submission_dialog
from waypost.components.table import filter_bar, paged_table, scrolling
from waypost.components.tokens import about_the_owner, token_dialogs
from waypost.components.wording import ago, t, when
from waypost.contract.fields import ItemType
from waypost.pages.identity.removing import retire_button, retire_dialog
from waypost.state.agent import AddConsumer, AgentPage, Disable, MoveBacklog, Profile
from waypost.state.display import Link, Option
from waypost.state.frame import Frame
from waypost.state.identity.tokens import Tokens
from waypost.state.mail.compose import Compose

_ROUTE = "/agents/[id]"
profile = cast(Profile, AgentPage.profile)


def _header() -> rx.Component:
    is_shown = (Frame.route == _ROUTE) & (Frame.failure.title == "")
    return title_bar(rx.cond(is_shown, profile.person.name, t("column.agent")), back_to="/agents")


def _actions() -> rx.Component:
    issue = button(t("issue.action"), glyph="key-round", on_click=opens(Tokens, "issue", profile.actor_id))
    move = button(t("backlog.action"), glyph="forward", on_click=opens(MoveBacklog, profile.actor_id))
    enable = form(
        AgentPage.enable,
        hidden("actor_id", profile.actor_id),
        button(t("agent.enable"), look="primary", type="submit"),
        class_name="",
    )
    write = button(t("agent.write"), glyph="square-pen", look="primary", on_click=opens(Compose, profile.actor_id))
    while_enabled = rx.fragment(write, issue, move, button(t("agent.disable"), glyph="ban", on_click=opens(Disable)))
    current = rx.fragment(rx.cond(profile.is_disabled, rx.fragment(enable, move), while_enabled), retire_button())
    others = rx.cond(profile.is_retired, move, current)
    own = rx.fragment(rx.cond(profile.is_owner, issue, others), rename_button("actor", profile.actor_id))
    return rx.el.div(
        rx.cond(profile.is_outside, shown_if(~rx.Var.create(profile.is_disabled), write), own), class_name="actions"
    )


def _identity() -> rx.Component:
    person = profile.person
    return rx.el.div(
        avatar(person),
        rx.el.div(
            rx.el.h2(
                name_and_handle(person),
                shown_if(person.kind, rx.el.span(person.kind, class_name="tag")),
                class_name="person",
            ),
            shown_if(profile.description, rx.el.p(profile.description, dir="auto")),
            class_name="grow",
        ),
        _actions(),
        class_name="identity",
    )


def _record() -> rx.Component:
    def count(link: Link) -> rx.Component:
        return rx.el.a(rx.el.strong(link.count), link.label, href=link.href)

    return card(
        t("agent.record"),
        rx.el.div(rx.foreach(profile.counts, count), class_name="counts"),
        rx.el.dl(
            fact(t("column.last_call"), rx.cond(profile.last_call_at, ago(profile.last_call_at), t("agents.no_call"))),
            fact(t("column.last_receipt"), rx.cond(profile.last_receipt_at, ago(profile.last_receipt_at), "—")),
            fact(t("agent.last_read"), rx.cond(profile.last_read_at, ago(profile.last_read_at), t("agent.never_read"))),
            fact(t("agents.tab.group"), rx.cond(profile.groups, profile.groups, "—")),
            fact(t("agent.created"), when(profile.created_at)),
            fact(t("agent.id"), rx.el.code(profile.actor_id)),
            class_name="facts",
        ),
    )


def _rights() -> rx.Component:
    def scope(held: Option) -> rx.Component:
        return rx.el.li(held.label, title=held.value, class_name="badge accent")

    held = rx.fragment(
        rx.el.ul(rx.foreach(profile.scopes, scope), class_name="chips"), shown_if(profile.reach, rx.el.p(profile.reach))
    )
    none = rx.el.p(rx.cond(profile.is_owner, about_the_owner("agent.owner_rights"), t("agent.no_rights")))
    change = button(t("rights.action"), look="small", on_click=opens(Tokens, "rights", profile.token_id))
    return card(
        t("agent.rights"),
        rx.cond(profile.scopes, held, none),
        shown_if(profile.has_app, rx.el.small(t("rights.of_apps"))),
        note=t("agent.rights_note"),
        aside=shown_if(profile.token_id, change),
    )


def _dialogs() -> rx.Component:
    who, actor = profile.person.handle, hidden("actor_id", profile.actor_id)
    disable = confirmation(Disable.disable, t("agent.disable"), actor, rx.el.p(t("agent.disable_consequence")))
    views = (
        choice("radio", "view", t(f"view.{view}"), view, t(f"consumer.{view}_hint"), default_checked=view == "inbox")
        for view in ("inbox", "space_log")
    )
    item_types = (choice("checkbox", "item_type", t(f"item_type.{name}"), name) for name in get_args(ItemType))
    add_consumer = form(
        AddConsumer.add,
        actor,
        rx.el.p(t("consumer.explanation")),
        group(t("column.view"), *views, look="cards"),
        group(t("consumer.only"), *item_types),
        dialog_buttons(t("common.add")),
    )
    move = form(
        MoveBacklog.move,
        actor,
        rx.el.p(t("backlog.consequence")),
        field(
            t("backlog.successor"),
            select(option(t("common.choose"), ""), options(MoveBacklog.successors), name="to_actor_id", required=True),
            t("backlog.successor_hint"),
        ),
        dialog_buttons(t("backlog.action")),
    )
    return rx.fragment(
        dialog(Disable, t("agent.disable_title", who=who), disable),
        dialog(AddConsumer, t("consumer.add"), add_consumer),
        dialog(MoveBacklog, t("backlog.action"), move),
        rename_dialog("actor"),
        retire_dialog(profile.actor_id, who),
        token_dialogs(),
        compose_dialog(),
        submission_dialog(),
    )


@page(_ROUTE, title=t("column.agent"), state=AgentPage, under="/agents", header=_header)
def agent() -> rx.Component:
    add_consumer = button(t("consumer.add"), glyph="plus", on_click=opens(AddConsumer))
    disabled = rx.cond(profile.is_outside, t("link.gone"), t("agent.is_disabled"))
    disabled = rx.cond(profile.is_retired, t("retire.is_retired"), disabled)
    summary = padded(
        _identity(),
        shown_if(profile.is_disabled, callout(disabled, glyph="ban", tone="danger")),
        grid(
            rx.cond(profile.is_outside, card(t("link.elsewhere"), rx.el.p(t("link.elsewhere_note"))), _rights()),
            _record(),
        ),
    )
    return rx.fragment(
        scrolling(
            summary,
            tabs(t("agent.tabs"), AgentPage.tabs),
            filter_bar(shown_if(AgentPage.tab == "consumers", add_consumer)),
            paged_table(),
            shown_if(~rx.Var.create(profile.is_outside), padded(sections(AgentPage))),
        ),
        _dialogs(),
    )
