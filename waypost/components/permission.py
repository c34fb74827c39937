"""A host's permission request: what would run, and Allow or Deny."""

from typing import Any

import reflex as rx

from waypost.components.controls import callout, shown_if
from waypost.components.reply import option_buttons
from waypost.components.wording import t
from waypost.contract.permission_text import ALLOW
from waypost.state.obligations.permission import InputField, Piece, ShownRequest


def _field(shown: InputField) -> rx.Component:
    def piece(part: Piece) -> rx.Component:
        return rx.cond(part.is_mark, rx.el.mark(part.text), rx.el.span(part.text))

    return rx.el.div(rx.el.dt(shown.name), rx.el.dd(rx.foreach(shown.pieces, piece)))


def permission_request(request: ShownRequest, is_current: Any) -> rx.Component:
    """Never as Markdown, and with nothing folded away: the buttons come only after the last line."""
    buttons = option_buttons(
        lambda option: rx.cond(option == ALLOW, t("permission.allow"), t("permission.deny")), "permission.reason"
    )
    return rx.el.div(
        rx.el.dl(rx.foreach(request.fields, _field), translate="no"),
        rx.foreach(request.warnings, lambda text: callout(text, glyph="triangle-alert", tone="warning")),
        shown_if(is_current & request.is_open, buttons),
        shown_if(request.is_withdrawn, callout(t("permission.withdrawn"), role="status")),
        class_name="permission",
    )
