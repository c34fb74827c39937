"""The lines that differ between two texts."""

import difflib
from dataclasses import dataclass
from typing import Literal

_CONTEXT_LINES = 3


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["same", "added", "removed", "gap"]
    text: str = ""
    before: str = ""
    after: str = ""


def line_diff(before: str, after: str) -> list[DiffLine]:
    old, new = before.splitlines(), after.splitlines()
    lines: list[DiffLine] = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        if lines:
            lines.append(DiffLine("gap"))
        for tag, old_start, old_end, new_start, new_end in group:
            olds, news = range(old_start, old_end), range(new_start, new_end)
            if tag == "equal":
                lines += [DiffLine("same", old[i], str(i + 1), str(j + 1)) for i, j in zip(olds, news, strict=True)]
            else:
                lines += [DiffLine("removed", old[i], before=str(i + 1)) for i in olds]
                lines += [DiffLine("added", new[j], after=str(j + 1)) for j in news]
    return lines
