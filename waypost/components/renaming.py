"""The button and dialog that rename and describe a Space, an Actor or a Collection."""

from typing import Any, Literal

import reflex as rx

from waypost.components.controls import button
from waypost.components.dialog import dialog, dialog_buttons, opens
from waypost.components.forms import field, form, hidden, text_input
from waypost.components.wording import t
from waypost.state.frame import Frame
from waypost.state.identity.renaming import Rename

Kind = Literal["space", "actor", "collection"]


def rename_button(kind: Kind, record_id: Any, look: str = "") -> rx.Component:
    return button(t("rename.action"), glyph="pencil", look=look, on_click=opens(Rename, kind, record_id))


def rename_dialog(kind: Kind) -> rx.Component:
    name = text_input("display_name", required=True, default_value=Rename.name)
    edit = form(
        Rename.save,
        hidden("kind", kind),
        hidden("id", Frame.dialog_subject[1]),
        field(t("column.name"), name, t(f"rename.hint.{kind}")),
        field(t("column.description"), text_input("description", default_value=Rename.description)),
        dialog_buttons(t("common.save")),
    )
    return dialog(Rename, t("rename.title"), edit)
