"""The part of Settings that links this Space to one on another server."""

from typing import Any

import reflex as rx

from waypost.components.controls import badge, button, callout, fact, folded, shown_if
from waypost.components.dialog import action_button, confirmation, dialog, dialog_buttons, opens, shown_once
from waypost.components.forms import checkboxes, choice, field, form, group, hidden, text_input
from waypost.components.frame import section
from waypost.components.layout import card, row, stack
from waypost.components.wording import ago, t
from waypost.state.frame import Frame
from waypost.state.integrations.links import (
    CODE_BOX,
    ChangeLink,
    InviteServer,
    JoinServer,
    LinkCard,
    Links,
    RemoveLink,
)
from waypost.state.settings import Settings

_subject = Frame.dialog_subject


def _link(link: LinkCard) -> rx.Component:
    since = shown_if(link.waiting_since, rx.el.small(" · ", t("link.oldest"), " ", ago(link.waiting_since)))
    contact = rx.cond(link.last_contact_at, ago(link.last_contact_at), t("link.never"))
    return stack(
        row(
            rx.el.strong(rx.el.bdi(link.name)),
            badge(link.state),
            row(rx.foreach(link.actions, action_button), margin_left="auto"),
        ),
        shown_if(link.fault, callout(link.fault, glyph="triangle-alert", tone="warning")),
        rx.el.dl(
            fact(t("link.shared"), link.shared),
            fact(t("link.peer_handles"), link.peer_handles),
            fact(t("link.waiting"), link.waiting, since),
            fact(t("link.last_contact"), contact, shown_if(link.last_path, rx.el.small(" · ", link.last_path))),
            shown_if(link.relay, fact(t("link.relay"), link.relay)),
            class_name="facts",
        ),
        spacing="2",
        padding_top="12px",
        border_top="1px solid var(--line)",
        key=link.link_id,
        role="group",
        aria_label=link.name,
    )


def _sharing(candidates: Any, checked: Any = None) -> rx.Component:
    return group(t("link.share"), checkboxes("share", candidates, checked), rx.el.small(t("link.share_hint")))


def _relay(*more: rx.Component) -> rx.Component:
    fields = stack(
        rx.el.small(t("link.relay_hint")),
        field(t("link.relay_url"), text_input("relay_url", type="url")),
        field(t("link.relay_token"), text_input("relay_token", type="password")),
        *more,
        spacing="3",
    )
    return folded(t("link.relay"), fields)


def _name() -> rx.Component:
    return field(t("link.name"), text_input("name", required=True), t("link.name_hint"))


def _invite_dialog() -> rx.Component:
    invite = form(
        InviteServer.invite, _name(), _sharing(InviteServer.candidates), _relay(), dialog_buttons(t("link.make_code"))
    )
    warning = callout(t("link.out_of_reach"), glyph="triangle-alert", tone="warning")
    code = shown_once(
        CODE_BOX,
        t("link.code"),
        t("link.copy_code"),
        InviteServer.terms,
        shown_if(InviteServer.is_out_of_reach, warning),
    )
    return dialog(InviteServer, t("link.invite"), shown_if(InviteServer.terms == "", invite), code)


def _dialogs() -> rx.Component:
    link_id = hidden("link_id", _subject[0])
    join = form(
        JoinServer.join,
        field(t("link.code"), text_input("code", required=True), t("link.code_hint")),
        _name(),
        _sharing(JoinServer.candidates),
        _relay(),
        dialog_buttons(t("link.join_action")),
    )
    change = form(
        ChangeLink.save,
        link_id,
        rx.foreach(ChangeLink.shared, lambda handle: hidden("was_shared", handle)),
        _sharing(ChangeLink.candidates, ChangeLink.shared),
        rx.el.p(t("link.unshare_consequence")),
        _relay(shown_if(ChangeLink.has_relay, choice("checkbox", "no_relay", t("link.no_relay")))),
        dialog_buttons(t("common.save")),
    )
    remove = confirmation(RemoveLink.remove, t("link.remove"), link_id, rx.el.p(t("link.remove_consequence")))
    return rx.fragment(
        _invite_dialog(),
        dialog(JoinServer, t("link.join"), join),
        dialog(ChangeLink, t("link.change_title", name=_subject[1]), change),
        dialog(RemoveLink, t("link.remove_title", name=_subject[1]), remove),
    )


@section(Settings, state=Links, order=17)
def links() -> rx.Component:
    begin = row(
        button(t("link.invite"), glyph="link", on_click=opens(InviteServer)),
        button(t("link.join"), on_click=opens(JoinServer)),
    )
    return rx.fragment(card(t("link.title"), begin, rx.foreach(Links.cards, _link), note=t("link.note")), _dialogs())
