"""The lines that differ between two texts."""

import difflib
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

_CONTEXT_LINES = 3
# Matching takes quadratic time at worst, so it stops this many lines after the first difference.
_MATCHED_LINES_AT_MOST = 1200


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["same", "added", "removed", "gap"]
    text: str = ""
    before: str = ""
    after: str = ""


def _shared_start(old: list[str], new: list[str]) -> int:
    """How many lines can be skipped before the context of the first difference."""
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
    return max(same - _CONTEXT_LINES, 0)


def line_diff(before: str, after: str) -> tuple[list[DiffLine], bool]:
    """The differing lines with some context, and whether the texts were compared to their ends."""
    old, new = before.splitlines(), after.splitlines()
    skipped = _shared_start(old, new)
    old, new = old[skipped:], new[skipped:]
    tail = _shared_start(old[::-1], new[::-1])
    is_whole = max(len(old), len(new)) - tail <= _MATCHED_LINES_AT_MOST
    old, new = (side[: min(len(side) - tail, _MATCHED_LINES_AT_MOST)] for side in (old, new))

    lines: list[DiffLine] = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        if lines:
            lines.append(DiffLine("gap"))
        for tag, old_start, old_end, new_start, new_end in group:
            olds = [(old[place], str(skipped + place + 1)) for place in range(old_start, old_end)]
            news = [(new[place], str(skipped + place + 1)) for place in range(new_start, new_end)]
            if tag == "equal":
                lines += [DiffLine("same", text, was, now) for (text, was), (_, now) in zip(olds, news, strict=True)]
            else:
                lines += [DiffLine("removed", text, before=number) for text, number in olds]
                lines += [DiffLine("added", text, after=number) for text, number in news]
    if not is_whole and any(line.kind == "same" for line in lines[_CONTEXT_LINES:]):
        # What follows the last match may differ only because the two were cut at different places.
        while lines[-1].kind != "same":
            lines.pop()
    return lines, is_whole
