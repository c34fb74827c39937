"""Edits to JSON text that leave every other character, comments too, where it was."""

import json
import re
from dataclasses import dataclass
from typing import Any

Key = str | int

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])", re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_decode = json.JSONDecoder().raw_decode


@dataclass(frozen=True)
class _Member:
    """An object's property or an array's element, by its offsets in the text."""

    key: Key
    start: int
    value_start: int
    end: int


def loads(text: str) -> Any:
    return json.loads(_plain(text))


def put(text: str, path: tuple[Key, ...], value: Any) -> str:
    """Replace or add one value. Its parent exists; an index past the end appends."""
    plain = _plain(text)
    parent = _opening_of(plain, path[:-1])
    members = _members(plain, parent)
    step = _indent_step(plain)
    if old := {member.key: member for member in members}.get(path[-1]):
        return text[: old.value_start] + _render(value, _indent_at(text, old.start), step) + text[old.end :]

    outer = _indent_at(text, parent)
    on_own_lines = members and "\n" in text[parent : members[-1].start]
    inner = _indent_at(text, members[-1].start) if on_own_lines else outer + step
    name = "" if isinstance(path[-1], int) else f"{json.dumps(path[-1])}: "
    addition = f"\n{inner}{name}{_render(value, inner, step)}"

    last_end = members[-1].end if members else parent + 1
    close = _skip(plain, last_end)
    # What follows the last member, such as a comment about it, stays beside it.
    tail = text[last_end:close].rstrip()
    gap = text[last_end + len(tail) : close]
    comma = "," if members and "," not in _blank(_COMMENT, tail) else ""
    return text[:last_end] + comma + tail + addition + (gap if "\n" in gap else f"\n{outer}") + text[close:]


def remove(text: str, path: tuple[Key, ...]) -> str:
    """Take out one value, with its comma and the space before it."""
    plain = _plain(text)
    members = _members(plain, _opening_of(plain, path[:-1]))
    at = {member.key: at for at, member in enumerate(members)}[path[-1]]
    gone, uncommented = members[at], _blank(_COMMENT, text)
    comma = uncommented.find(",", gone.end, _skip(plain, gone.end))
    if comma < 0 and at:
        comma = uncommented.find(",", members[at - 1].end)
    start = len(text[: gone.start].rstrip())
    # The line break that ends a comment must stay.
    if text[start - 1] != uncommented[start - 1] and not text[gone.end :].lstrip(" \t,").startswith("\n"):
        start = gone.start
    for cut_from, cut_to in sorted([(start, gone.end), *[(comma, comma + 1)] * (comma >= 0)], reverse=True):
        text = text[:cut_from] + text[cut_to:]
    return text


def _opening_of(plain: str, path: tuple[Key, ...]) -> int:
    opening = plain.index("{")
    for key in path:
        opening = {member.key: member for member in _members(plain, opening)}[key].value_start
    return opening


def _plain(text: str) -> str:
    """Strict JSON with the same offsets and line numbers."""
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text)


def _members(plain: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    start = _skip(plain, opening + 1)
    while plain[start] not in "}]":
        key, after_key = _decode(plain, start) if plain[opening] == "{" else (len(members), start)
        value_start = _skip(plain, after_key)
        members.append(_Member(key, start, value_start, _decode(plain, value_start)[1]))
        start = _skip(plain, members[-1].end)
    return members


def _skip(plain: str, position: int) -> int:
    return found.end() if (found := _SEPARATORS.match(plain, position)) else position


def _indent_at(text: str, position: int) -> str:
    return found[0] if (found := _INDENT.match(text, text.rfind("\n", 0, position) + 1)) else ""


def _indent_step(plain: str) -> str:
    return found[1] if (found := re.search(r'^([ \t]+)"', plain, re.MULTILINE)) else "  "


def _render(value: Any, indent: str, step: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", f"\n{indent}")
