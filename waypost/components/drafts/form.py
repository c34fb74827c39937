"""A draft's form, on a page or in a dialog, and what it says about where the draft has got to."""

from typing import Any

import reflex as rx

from waypost.components.controls import button, callout, icon_button, link_button, shown_if
from waypost.components.dialog import dialog, dialog_buttons
from waypost.components.drafts.expressions import NOTHING, call, form_named, function, handler, in_turn, member
from waypost.components.drafts.outbox import on_each_connection
from waypost.components.drafts.store import CONNECTION_ID, IS_PERSISTENT, Draft, amend
from waypost.components.wording import Text, t
from waypost.reflex_internals import has_connection_errors
from waypost.state.frame import Frame
from waypost.state.mail.drafts import DraftDialog


class _Form(rx.el.Div):
    """`rx.el.form` would keep the handler that it was first drawn with, and so the first draft's name."""

    tag = "form"

    name: rx.Var[str]
    on_submit: rx.EventHandler[lambda event: ()]  # pyright: ignore[reportInvalidTypeForm]


def _caret_keeper(draft: Draft) -> rx.Component:
    """A restart draws the page anew. Without the keyboard back in its field, the next letters would be shortcuts."""
    caret = draft.part("caret", {}).to(dict)
    control = call(member(form_named(draft.name), "elements"), "namedItem", caret["field"])
    restored = in_turn(call(control, "focus"), call(control, "setSelectionRange", caret["at"], caret["at"]))
    was_interrupted = caret["field"].bool() & (caret["connection"] != CONNECTION_ID)
    # As an event it comes after whatever else takes the focus on mounting.
    restore = rx.call_function(function(lambda: rx.cond(was_interrupted, restored, NOTHING)))
    return rx.el.span(on_mount=restore, hidden=True)


def _putting_aside(draft: Draft) -> Any:
    """For when its dialog is closed on purpose, so that it is not opened again."""
    return rx.call_function(function(lambda: amend(draft.name, is_open=False)))


def draft_form(draft: Draft, *children: Any, **props: Any) -> rx.Component:
    """Tie its fields to the draft with `draft.text` and `draft.tick`."""
    on_submit = [rx.prevent_default, handler(draft.send)]
    return _Form.create(_caret_keeper(draft), *children, name=draft.name, key=draft.name, on_submit=on_submit, **props)


def send_props(draft: Draft) -> dict[str, Any]:
    return {"disabled": draft.is_sending | draft.is_uploading}


def progress(draft: Draft) -> rx.Component:
    def notice(text: Text, *actions: rx.Component, **props: Any) -> rx.Component:
        return callout(rx.el.span(text, class_name="grow"), *actions, **props)

    sending = rx.cond(has_connection_errors, t("draft.waiting"), t("draft.sending"))
    # It can appear where Send just was, so it lets the second click of a double click pass.
    stopping = handler(lambda click: rx.cond(click["detail"].to(int) > 1, NOTHING, draft.edit()))
    stop = button(t("draft.stop"), look="small", on_click=stopping)
    discard = button(t("draft.discard"), look="small", on_click=handler(lambda _: draft.discard()))
    see = link_button(t("draft.see_sent"), draft.part("sent_href", "").to(str), look="small")
    return rx.el.div(
        shown_if(draft.is_sending, notice(sending, stop, glyph="clock")),
        shown_if(draft.stage == "held", notice(t("draft.held"), glyph="pause")),
        shown_if(draft.stage == "overtaken", notice(t("draft.overtaken"), see, discard, tone="warning")),
        shown_if(draft.exists & ~IS_PERSISTENT, notice(t("draft.not_kept"), glyph="triangle-alert", tone="warning")),
        class_name="draft-progress",
        role="status",
    )


def draft_buttons(draft: Draft, label: Text, *before: rx.Component) -> rx.Component:
    discard = icon_button(t("draft.discard_all"), "trash-2", on_click=handler(lambda _: draft.discard()))
    # A draft that may have got through can't be promised to be gone.
    can_discard = draft.exists & (draft.stage == "")
    tools = rx.el.div(*before, shown_if(can_discard, discard), class_name="actions")
    buttons = dialog_buttons(label, tools, before_closing=[_putting_aside(draft)], **send_props(draft))
    return rx.fragment(progress(draft), buttons)


def draft_dialog(
    state: type[DraftDialog], title: Text, draft: Draft, *fields: Any, look: str = "", wide: bool = False
) -> rx.Component:
    """Closing it keeps the draft."""
    form = draft_form(draft, *fields, class_name=f"form {look}")
    return rx.cond(
        (state.sent_draft == draft.name) & ~draft.exists,
        on_each_connection(rx.el.span(on_mount=Frame.close_dialog)),
        dialog(state, title, form, wide=wide, before_closing=[_putting_aside(draft)]),
    )
