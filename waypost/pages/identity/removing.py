"""The buttons and dialogs that retire an Actor, and remove a Collection or a Space."""

from typing import Any, Literal

import reflex as rx

from waypost.components.controls import button
from waypost.components.dialog import confirmation, dialog, dialog_buttons, opens
from waypost.components.forms import choice, field, form, hidden, text_input
from waypost.components.wording import t
from waypost.state.frame import Frame
from waypost.state.identity.removing import Remove, Retire

Kind = Literal["space", "collection"]


def retire_button() -> rx.Component:
    return button(t("retire.action"), glyph="user-x", on_click=opens(Retire))


def retire_dialog(actor_id: Any, who: Any) -> rx.Component:
    confirm = confirmation(
        Retire.retire,
        t("retire.action"),
        hidden("actor_id", actor_id),
        rx.el.p(t("retire.consequence")),
        choice("checkbox", "cancel_open", t("retire.cancel_open"), hint=t("retire.cancel_open_hint")),
    )
    return dialog(Retire, t("retire.title", who=who), confirm)


def remove_button(kind: Kind, record_id: Any, look: str = "") -> rx.Component:
    return button(t(f"remove.action.{kind}"), glyph="trash-2", look=look, on_click=opens(Remove, kind, record_id))


def remove_dialog(kind: Kind) -> rx.Component:
    confirm = form(
        Remove.remove,
        hidden("kind", kind),
        hidden("id", Frame.dialog_subject[1]),
        rx.el.p(t(f"remove.consequence.{kind}")),
        field(t("remove.type_name", name=Remove.name), text_input("confirm_name", required=True)),
        dialog_buttons(t("remove.confirm"), look="danger"),
    )
    return dialog(Remove, t("remove.title", name=Remove.name), confirm)
