"""Key presses and clicks that are dealt with in the browser, so that other typing sends nothing."""

from collections.abc import Mapping
from typing import Any

import reflex as rx
from reflex.vars import FunctionVar, ObjectVar

from waypost.reflex_internals import ArgsFunctionOperation, WindowEventListener


def _shortcut(event: ObjectVar[dict[str, Any]]) -> tuple[rx.Var[str]]:
    """The key that was pressed; or nothing while the user is typing in a field or holding a modifier."""
    pressed = event.to(dict)
    target, key = pressed["target"].to(dict), pressed["key"].to(str)
    takes_text = rx.Var.create(["text", "search", "password", "textarea", "select-one"]).contains(target["type"])
    is_taken = takes_text | pressed["ctrlKey"] | pressed["metaKey"] | pressed["altKey"]
    return (rx.cond(pressed["isComposing"] | (is_taken & (key != "Escape")), "", key),)


class _Shortcuts(WindowEventListener):
    on_key_down: rx.EventHandler[_shortcut]  # pyright: ignore[reportInvalidTypeForm, reportIncompatibleVariableOverride]


def shortcuts(events: Mapping[str, Any]) -> rx.Component:
    """A key has an event or a list of them. The listener is attached once, so they go by the state of that moment."""

    def event_for(key: rx.Var[str]) -> list[Any]:
        return [
            rx.cond(key == wanted, event, rx.noop())
            for wanted, given in events.items()
            for event in (given if isinstance(given, list) else [given])
        ]

    return _Shortcuts.create(on_key_down=event_for)


def _shortcut_and_page(event: ObjectVar[dict[str, Any]]) -> tuple[rx.Var[str], rx.Var[dict[str, Any]]]:
    """A key that is held down counts once."""
    pressed = event.to(dict)
    key = rx.cond(pressed["repeat"], "", _shortcut(event)[0])
    return key, pressed["target"].to(dict)["ownerDocument"].to(dict)


class _ButtonShortcuts(WindowEventListener):
    on_key_down: rx.EventHandler[_shortcut_and_page]  # pyright: ignore[reportInvalidTypeForm, reportIncompatibleVariableOverride]


def button_shortcuts(button_ids: Mapping[str, str]) -> rx.Component:
    """Each key clicks a button, if the page has it. The button's form then sends what is on the screen."""

    def click(key: rx.Var[str], page: ObjectVar[dict[str, Any]]) -> Any:
        button = page["getElementById"].to(FunctionVar).call(rx.Var.create(dict(button_ids))[key]).to(dict)
        return ArgsFunctionOperation.create((), rx.cond(button.is_none(), None, button["click"].to(FunctionVar).call()))

    props: dict[str, Any] = {"on_key_down": click}
    return _ButtonShortcuts.create(**props)


def _submit_request(event: ObjectVar[dict[str, Any]]) -> tuple[rx.Var[bool], rx.Var[dict[str, Any]]]:
    pressed = event.to(dict)
    is_asked = (pressed["key"] == "Enter") & (pressed["ctrlKey"] | pressed["metaKey"])
    return is_asked.to(bool), pressed["target"].to(dict)["form"].to(dict)


class _SubmittingTextArea(rx.el.Textarea):
    on_key_down: rx.EventHandler[_submit_request]  # pyright: ignore[reportInvalidTypeForm, reportIncompatibleVariableOverride]


def _submit_form(is_asked: rx.Var[bool], form: ObjectVar[dict[str, Any]]) -> Any:
    """Ctrl+Enter or Command+Enter presses the submit button, so a disabled one still holds the form back."""
    submitter = form["querySelector"].to(FunctionVar).call("[type=submit]").to(dict)
    return ArgsFunctionOperation.create(
        (), rx.cond(is_asked & form.is_not_none(), submitter["click"].to(FunctionVar).call(), None)
    )


def submitting_text_area(**props: Any) -> rx.Component:
    props["on_key_down"] = _submit_form
    return _SubmittingTextArea.create(**props)
