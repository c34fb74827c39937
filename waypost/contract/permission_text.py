"""The text of a permission request, which the owner takes for exactly what would run.

Each field of the tool's input is its name on a line, and then its value with every line indented. So no value can pose
as another field, as the tool or as the folder, which follow the only empty line.
"""

import re
from typing import NamedTuple

ALLOW, DENY = "Allow", "Deny"
MARK = re.compile(r"(⟨U\+[0-9A-F]{4,6}⟩)")

_INDENT = "    "
_TOOL, _FOLDER = "Tool: ", "Folder: "
_FIELD = re.compile(rf"(\S.*):\n((?:{_INDENT}.*\n)++)")
_WHOLE = re.compile(rf"(?P<input>(?:{_FIELD.pattern})*)\n{_TOOL}(?P<tool>.*)\n{_FOLDER}(?P<folder>.*)")
_MOST_NAME_CHARACTERS = 100
_MOST_FOLDER_CHARACTERS = 1000
# Python takes these for printable, yet they show as nothing: fillers, variation selectors and the blank Braille cell.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


class ToolCall(NamedTuple):
    tool: str
    folder: str
    # By name. What is nested has a name such as `edits[0].new_string`.
    input: dict[str, str]


def mark_of(character: str) -> str:
    return f"⟨U+{ord(character):04X}⟩"


def visible(text: str, keep: str = "") -> str:
    """With a mark in place of each character that can't be seen, or that would move or hide others."""
    hidden = [each for each in set(text) - set(keep) if not each.isprintable() or _BLANK.match(each)]
    return text.translate({ord(each): mark_of(each) for each in hidden})


def shortened(call: ToolCall, characters: int) -> ToolCall:
    """The values share `characters`, and only the longest are cut: a file's content never pushes out its path."""
    lengths = sorted(map(len, call.input.values()))
    share = characters
    for done, length in enumerate(lengths):
        share = characters // (len(lengths) - done)
        if length > share:
            break
        characters -= length
    return ToolCall(
        _cut(call.tool, _MOST_NAME_CHARACTERS),
        _cut(call.folder, _MOST_FOLDER_CHARACTERS),
        {_cut(name, _MOST_NAME_CHARACTERS): _cut(value, share) for name, value in call.input.items()},
    )


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}⟨…⟩"


def write(call: ToolCall) -> str:
    """`call` is one whose texts have been made `visible`."""
    fields = [f"{name}:\n{_INDENT}" + value.replace("\n", f"\n{_INDENT}") + "\n" for name, value in call.input.items()]
    return "".join(fields) + f"\n{_TOOL}{call.tool}\n{_FOLDER}{call.folder}"


def read(text: str) -> ToolCall | None:
    """None if it is not as `write` left it, as after an erasure."""
    found = _WHOLE.fullmatch(text)
    if found is None:
        return None
    fields = _FIELD.findall(found["input"])
    values = {name: lines[len(_INDENT) : -1].replace(f"\n{_INDENT}", "\n") for name, lines in fields}
    return ToolCall(found["tool"], found["folder"], values)


def flaws(permission_input: str, text: str) -> list[str]:
    """How the text differs from what would run: any of `redacted`, `cut` and `marked`."""
    return [flaw for flaw in ("redacted", "cut") if flaw in permission_input] + ["marked"] * bool(MARK.search(text))
