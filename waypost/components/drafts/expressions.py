"""Reflex expressions that the browser works out by itself, with no round trip to the server."""

import inspect
from collections.abc import Callable
from typing import Any

import reflex as rx
from reflex.vars import FunctionVar, get_unique_variable_name

from waypost.reflex_internals import ArgsFunctionOperation

# As the value of a key, it takes the key out of what is stored.
NOTHING: Any = rx.Var("undefined")


def function(body: Callable[..., Any]) -> Any:
    """The browser's version of a Python function of Vars."""
    names = [get_unique_variable_name() for _ in inspect.signature(body).parameters]
    return ArgsFunctionOperation.create(names, body(*(rx.Var(name).to(dict) for name in names)))


def handler(body: Callable[[Any], Any]) -> Any:
    """Handles the browser's own event at once. A Reflex event would wait its turn while the line is down."""
    return lambda: function(body)


def member(target: Any, *path: Any) -> Any:
    for name in path:
        target = target.to(dict)[name if isinstance(name, str) else name.to(str)]
    return target


def call(target: Any, method: str, *arguments: Any) -> Any:
    return member(target, method).to(FunctionVar).call(*arguments)


def merged(*objects: Any) -> Any:
    return call(rx.Var("Object"), "assign", {}, *objects)


def or_else(value: Any, default: Any) -> Any:
    return rx.cond(value.is_not_none(), value, default)


def in_turn(*steps: Any) -> Any:
    """Works out each step, and has the value of the last."""
    return rx.Var.create(list(steps))[len(steps) - 1]


def form_named(name: Any) -> Any:
    return call(member(rx.Var("document"), "forms"), "namedItem", name)


def fields_of(form: Any, *pressed_button: Any) -> Any:
    """What the form would submit, as pairs of name and value."""
    data = call(rx.Var("Reflect"), "construct", rx.Var("FormData"), [form, *pressed_button])
    return call(rx.Var("Array"), "from", data)
