"""Calls a hook, the bridge or an everyday command without the parser, which takes as long to load as Python does.

It reads the same signatures, and takes only what can mean nothing else. Whatever is in doubt is left to the parser,
which alone gives help and explains mistakes.
"""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from waypost.cli.commands import AGENT_COMMANDS

# Their modules take `Parameter` from `waypost.cli.options`, and import no model.
COMMANDS = ("hook", "mcp", "mail", "search", "send", "reply", "whoami", "commitments")
# `inspect.CO_VARARGS`.
_TAKES_ANY_NUMBER = 0x04


class _InDoubt(Exception):
    pass


class _Option(NamedTuple):
    # The parameter whose dataclass has it as a field, if it is not the command's own.
    within: str | None
    name: str
    kind: Any


def bound(words: list[str]) -> "partial[int | None] | None":
    """The command with its arguments, or None for the parser to read the words."""
    if not words or words[0] not in COMMANDS:
        return None
    module, _, name = next(command.target for command in AGENT_COMMANDS if command.name == words[0]).partition(":")
    try:
        return _bind(getattr(import_module(f"waypost.cli.{module}"), name), iter(words[1:]))
    except _InDoubt:
        return None


def _bind(command: Any, words: Iterator[str]) -> "partial[Any]":
    hints = command.__annotations__
    options = dict(_options({name: hints[name] for name in command.__kwdefaults__}, None))
    positional: list[str] = []
    given: dict[str | None, dict[str, Any]] = {}
    for word in words:
        if not word.startswith("-"):
            positional.append(word)
        elif (option := options.get(word)) and option.name not in given.setdefault(option.within, {}):
            given[option.within][option.name] = option.kind is bool or _value(option.kind, next(words, ""))
        else:
            raise _InDoubt
    named = given.pop(None, {})
    named |= {name: _declared(hints[name])[0](**fields) for name, fields in given.items() if name}
    return partial(command, *_arguments(command, positional), **named)


def _options(hints: dict[str, Any], within: str | None) -> Iterator[tuple[str, _Option]]:
    for name, hint in hints.items():
        kind, settings = _declared(hint)
        spelling = settings.get("name", f"--{name.replace('_', '-')}")
        if spelling == "*":
            yield from _options(kind.__annotations__, name)
        else:
            yield from ((each, _Option(within, name, kind)) for each in (spelling, settings.get("alias")) if each)


def _arguments(command: Any, words: list[str]) -> list[Any]:
    """Read from the function's code, since loading `inspect` would take a tenth of a hook's time."""
    code = command.__code__
    names = list(code.co_varnames[: code.co_argcount])
    if len(words) < len(names) - len(command.__defaults__ or ()):
        raise _InDoubt
    if code.co_flags & _TAKES_ANY_NUMBER:
        names += [code.co_varnames[code.co_argcount + code.co_kwonlyargcount]] * len(words)
    if len(words) > len(names):
        raise _InDoubt
    return [_value(_declared(command.__annotations__[name])[0], word) for name, word in zip(names, words, strict=False)]


def _declared(hint: Any) -> tuple[Any, dict[str, Any]]:
    """Its type without `| None`, and the settings of its `Parameter`."""
    kind, settings = hint, {}
    if get_origin(kind) is Annotated:
        kind, parameter = get_args(kind)
        settings = parameter.settings
    if get_origin(kind) in (Union, UnionType):
        [kind] = (member for member in get_args(kind) if member is not NoneType)
    return kind, settings


def _value(kind: Any, word: str) -> Any:
    # To the parser these may be an option, or no value at all.
    if not word or word.startswith("-") or word.lower() in ("none", "null"):
        raise _InDoubt
    if kind in (str, Path) or (kind is int and word.isascii() and word.isdigit() and len(word) < 10):
        return kind(word)
    if get_origin(kind) is Literal and word in get_args(kind):
        return word
    raise _InDoubt
