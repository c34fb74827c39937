"""The buttons that mark mail as read and archive it."""

from typing import Any

import reflex as rx
from reflex.vars import FunctionVar, ObjectVar

from waypost.components.controls import button, icon, icon_button, shown_if
from waypost.components.forms import form, hidden
from waypost.components.wording import Text, t
from waypost.reflex_internals import ArgsFunctionOperation
from waypost.state.mail.clearing import Clearing

_GLYPHS = {"read": "check-check", "archive": "archive", "unarchive": "archive-restore"}


def clearing_form(through: Any, *children: Any, **props: Any) -> rx.Component:
    """Its children say what it acts on, with a `view` or with `thread_id`s, and hold its `deed_button`s."""
    fields = (rx.el.input(type="hidden", name="deed"), hidden("through", through))
    return form(Clearing.clear, *fields, *children, **{"class_name": "", **props})


def _whole_event(event: ObjectVar[dict[str, Any]]) -> tuple[rx.Var[dict[str, Any]]]:
    return (event.to(dict),)


class _DeedButton(rx.el.Button):
    on_click: rx.EventHandler[_whole_event]  # pyright: ignore[reportInvalidTypeForm, reportIncompatibleVariableOverride]


def deed_button(deed: str, label: Text, look: str = "quiet", **props: Any) -> rx.Component:
    """The second click of a double click does nothing, since by then the form may name other mail."""

    def press(click: ObjectVar[dict[str, Any]]) -> Any:
        holder = click["currentTarget"].to(dict)["form"].to(dict)["elements"].to(dict)["deed"].to(dict)
        fill = holder["setAttribute"].to(FunctionVar).call("value", deed)
        ignore = click["preventDefault"].to(FunctionVar).call()
        return ArgsFunctionOperation.create((), rx.cond(click["detail"].to(int) > 1, ignore, fill))

    props |= {"type": "submit", "on_click": press, "class_name": f"button {look}"}
    hint = {"read": t("reader.mark_read_hint"), "archive": t("clearing.archive_hint")}.get(deed, label)
    return _DeedButton.create(icon(_GLYPHS[deed]), rx.el.span(label), title=hint, **props)


def clearing_notices() -> rx.Component:
    """How far a long job has got, and then the offer to undo an archiving."""
    under_way = rx.el.div(icon("clock"), Clearing.under_way, class_name="toast undo under-way")
    notice = form(
        Clearing.clear,
        hidden("deed", "unarchive"),
        hidden("archive_id", Clearing.archived.archive_id),
        rx.el.span(Clearing.archived.text),
        button(t("clearing.undo"), id="undo", look="small", type="submit"),
        icon_button(t("common.close"), "x", on_click=Clearing.dismiss),
        class_name="toast undo",
        key=Clearing.archived.archive_id,
    )
    shown = rx.cond(Clearing.under_way, under_way, shown_if(Clearing.archived.archive_id, notice))
    return rx.el.div(shown, aria_live="polite", on_unmount=Clearing.dismiss)
