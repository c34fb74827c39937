"""The dialog that erases messages, files and wakes, and the way to it from the privacy page."""

import reflex as rx

from waypost.components.controls import button, callout, shown_if
from waypost.components.dialog import dialog, dialog_buttons, opens
from waypost.components.forms import choice, field, form, text_input
from waypost.components.layout import card
from waypost.components.wording import t
from waypost.state.frame import Frame
from waypost.state.privacy.erasing import Erase, Found


def erase_card() -> rx.Component:
    find = button(t("erase.find"), glyph="eraser", look="small", on_click=opens(Erase))
    return card(t("erase.title"), note=t("erase.note"), aside=find)


def _find() -> rx.Component:
    words = field(t("erase.words"), text_input("words", required=True), t("erase.words_hint"))
    return form(Erase.find, words, dialog_buttons(t("erase.show")))


def _confirm() -> rx.Component:
    def one(item: Found) -> rx.Component:
        return choice("checkbox", "erased_id", rx.el.bdi(item.name), item.id, item.facts, default_checked=True)

    return form(
        Erase.erase,
        rx.el.p(t("erase.consequence")),
        rx.el.div(rx.foreach(Erase.found, one), role="group", aria_label=t("erase.title"), class_name="choices"),
        shown_if(Erase.has_more, callout(t("erase.has_more"), glyph="triangle-alert", tone="warning")),
        shown_if(Erase.has_upgrade_copy, callout(t("erase.upgrade_copy"), glyph="archive", tone="warning")),
        shown_if(Erase.has_notes, choice("checkbox", "with_paths", t("erase.with_paths"))),
        field(t("erase.reason"), text_input("reason", required=True, auto_focus=True), t("erase.reason_hint")),
        dialog_buttons(t("erase.action"), look="danger"),
    )


def _done() -> rx.Component:
    backups = rx.foreach(Erase.backups, lambda backup: rx.el.p(backup, class_name="about"))
    return rx.el.div(
        rx.foreach(Erase.outcome, lambda line: rx.el.p(line)),
        shown_if(Erase.backups, callout(rx.el.strong(t("erase.backups")), backups, glyph="archive", tone="warning")),
        rx.el.div(
            button(t("erase.finish"), look="primary", on_click=Frame.close_dialog, auto_focus=True),
            class_name="dialog-buttons",
        ),
        role="status",
        class_name="form",
    )


def erase_dialog() -> rx.Component:
    steps = {"find": _find(), "confirm": _confirm(), "done": _done()}
    return dialog(Erase, t("erase.title"), *(shown_if(Erase.step == name, step) for name, step in steps.items()))
