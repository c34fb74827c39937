"""From the tool call that a host wants permission for, to the fields of `permission.ask`."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypedDict

from waypost.contract import limits
from waypost.contract.permission_text import ToolCall, mark_of, shortened

# Far more than the owner is shown, so that the privacy rules see whole whatever is. As JSON it still fits a request.
_MOST_SENT_CHARACTERS = 128_000
# What no request can carry, and the start of text that would pass for a mark. The server marks the rest.
_UNSENDABLE = re.compile("[\x00\ud800-\udfff]|⟨(?=U\\+|…)")


class Prompt(TypedDict):
    tool: str
    folder: str
    input: dict[str, str]
    is_cut: bool


def prompt_for(tool: str, folder: str, tool_input: Any, *, is_partial: bool = False) -> Prompt:
    """`tool_input` is any JSON value."""
    fields = _fields(tool_input if isinstance(tool_input, dict) else {"input": tool_input})
    kept = {_sendable(name): _sendable(value) for name, value in islice(fields, limits.MAX_INPUT_FIELDS)}
    whole = ToolCall(_sendable(tool), _sendable(folder), kept)
    sent = shortened(whole, _MOST_SENT_CHARACTERS)
    is_cut = is_partial or sent != whole or next(fields, None) is not None
    return Prompt(tool=sent.tool, folder=sent.folder, input=sent.input, is_cut=is_cut)


def _fields(value: dict[str, Any] | list[Any], path: str = "") -> Iterator[tuple[str, str]]:
    """Each text as it is, with no quoting to see through, under a name that no other field has."""
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        is_plain = isinstance(key, str) and re.fullmatch(r"[\w-]+", key)
        name = f"{path}.{key}".removeprefix(".") if is_plain else f"{path}[{json.dumps(key, ensure_ascii=False)}]"
        if member and isinstance(member, dict | list):
            yield from _fields(member, name)
        else:
            yield name, member if isinstance(member, str) else json.dumps(member)


def _sendable(text: str) -> str:
    return _UNSENDABLE.sub(lambda found: mark_of(found[0]), text)
