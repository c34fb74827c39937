"""Modal dialogs. Which one is open is state, so a form closes its dialog only by succeeding."""

from collections.abc import Sequence
from typing import Any

import reflex as rx

from waypost.components.controls import button, callout, copyable, icon_button, shown_if
from waypost.components.forms import form
from waypost.components.keys import shortcuts
from waypost.components.wording import Text, t
from waypost.state.display import Action
from waypost.state.frame import Frame


class _FocusScope(rx.Component):
    """Keeps the keyboard inside, and gives it back to whatever opened the dialog."""

    library = "@radix-ui/react-focus-scope@1.4.1"
    tag = "FocusScope"

    trapped: rx.Var[bool]
    loop: rx.Var[bool]


def opens(state: type[Frame], *subject: Any) -> Any:
    return Frame.open_dialog(state.get_name(), list(subject))


def action_button(action: Action) -> rx.Component:
    return button(action.label, look=f"small {action.look}", on_click=Frame.open_dialog(action.dialog, action.subject))


def problem_text() -> rx.Component:
    return rx.fragment(rx.el.strong(Frame.problem.title), shown_if(Frame.problem.detail, rx.el.p(Frame.problem.detail)))


def dialog_buttons(
    label: Text, *before: rx.Component, look: str = "primary", before_closing: Sequence[Any] = (), **props: Any
) -> rx.Component:
    """The end of a dialog's form: why it was refused, if it was, and its buttons."""
    return rx.fragment(
        shown_if(Frame.problem.title, callout(problem_text(), glyph="circle-alert", tone="danger", role="alert")),
        rx.el.div(
            rx.el.div(*before, class_name="grow"),
            button(t("common.cancel"), on_click=[*before_closing, Frame.close_dialog]),
            button(label, look=look, type="submit", **props),
            class_name="dialog-buttons",
        ),
    )


def confirmation(handler: Any, label: Text, *children: Any, look: str = "danger") -> rx.Component:
    """A dialog's form that needs no typing. The second half of the double click that opened it can't confirm it."""
    return form(handler, *children, dialog_buttons(label, look=look), class_name="form confirming")


def shown_once(box_id: str, label: Text, copy_label: Text, terms: Any, warning: rx.Component) -> rx.Component:
    """A secret that the server puts straight into the input `box_id`, and the `terms` on which it works.

    Until there are terms it is hidden, and not left out: the input must exist before the secret is put into it.
    """
    box = copyable(rx.el.input(id=box_id, read_only=True, aria_label=label), copy_label)
    return rx.el.div(warning, box, rx.el.p(terms), class_name="form", hidden=terms == "")


def dialog(
    state: type[Frame], title: Text, *children: Any, wide: bool = False, before_closing: Sequence[Any] = ()
) -> rx.Component:
    close = [*before_closing, Frame.close_dialog()]
    panel = _FocusScope.create(
        rx.el.h2(title),
        *children,
        icon_button(t("common.close"), "x", on_click=close),
        trapped=True,
        loop=True,
        class_name="dialog wide" if wide else "dialog",
        custom_attrs={"role": "dialog", "aria-modal": "true", "aria-label": title},
    )
    backdrop = rx.el.div(panel, shortcuts({"Escape": close}), class_name="backdrop")
    return shown_if(Frame.dialog == state.get_name(), backdrop)
