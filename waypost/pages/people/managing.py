"""The part of Settings that lists a Space's people, and invites more."""

from typing import Any, get_args

import reflex as rx

from waypost.components.controls import button, callout, shown_if
from waypost.components.dialog import confirmation, dialog, dialog_buttons, opens, shown_once
from waypost.components.forms import choice, field, form, group, hidden, text_input
from waypost.components.frame import section
from waypost.components.layout import card
from waypost.components.table import data_table
from waypost.components.wording import t
from waypost.contract.owner.people import SpaceRole
from waypost.state.frame import Frame
from waypost.state.people.managing import LINK_BOX, ChangeRole, People, RemovePerson, ShowLink, WithdrawLink
from waypost.state.settings import Settings

_subject = Frame.dialog_subject


def _roles(chosen: Any) -> rx.Component:
    choices = (
        choice("radio", "role", t(f"role.{role}.title"), role, t(f"role.{role}.hint"), default_checked=chosen == role)
        for role in get_args(SpaceRole)
    )
    return group(t("people.role"), *choices)


def _link_dialog() -> rx.Component:
    invite = form(
        ShowLink.invite,
        field(t("column.name"), text_input("name", required=True), t("people.name_hint")),
        _roles("member"),
        dialog_buttons(t("people.make_link")),
    )
    reset = confirmation(
        ShowLink.reset_password,
        t("people.reset"),
        hidden("actor_id", _subject[0]),
        rx.el.p(t("people.reset_consequence")),
    )
    warning = callout(t("people.out_of_reach"), glyph="triangle-alert", tone="warning")
    link = shown_once(
        LINK_BOX, t("people.link"), t("people.copy_link"), ShowLink.terms, shown_if(ShowLink.is_out_of_reach, warning)
    )
    title = rx.cond(_subject, t("people.reset_title", who=_subject[1]), t("people.invite"))
    return dialog(ShowLink, title, shown_if(ShowLink.terms == "", rx.cond(_subject, reset, invite)), link)


def _dialogs() -> rx.Component:
    person = hidden("actor_id", _subject[0])
    change = form(ChangeRole.save, person, _roles(_subject[2]), dialog_buttons(t("common.save")))
    remove = confirmation(RemovePerson.remove, t("people.remove"), person, rx.el.p(t("people.remove_consequence")))
    withdraw = confirmation(
        WithdrawLink.withdraw,
        t("people.withdraw"),
        hidden("invitation_id", _subject[0]),
        rx.el.p(t("people.withdraw_consequence")),
    )
    return rx.fragment(
        _link_dialog(),
        dialog(ChangeRole, t("people.role_title", who=_subject[1]), change),
        dialog(RemovePerson, t("people.remove_title", who=_subject[1]), remove),
        dialog(WithdrawLink, t("people.withdraw"), withdraw),
    )


@section(Settings, state=People, order=15)
def people() -> rx.Component:
    invite = button(t("people.invite"), glyph="user-plus", on_click=opens(ShowLink))
    listed = shown_if(People.people.rows, data_table(table=People.people))
    return rx.fragment(card(t("people.title"), listed, note=t("people.note"), aside=invite), _dialogs())
