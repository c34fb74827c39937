"""The lines that differ between two texts."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from rapidfuzz.distance import Levenshtein

# Two texts of this many lines, with nothing in common, take about a fifth of a second.
MAX_LINES = 50_000
_CONTEXT_LINES = 3


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["same", "added", "removed", "gap"]
    text: str = ""
    before: str = ""
    after: str = ""


class _Matcher(difflib.SequenceMatcher[str]):
    """difflib's grouping into hunks, over RapidFuzz's matching: difflib's own takes minutes on a long file."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        # RapidFuzz compares the items of a list by their hashes, so give each distinct line a number.
        numbers: dict[str, int] = {}
        self._sides = [[numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new)]

    def get_opcodes(self) -> list[Any]:
        opcodes = []
        for is_same, run in groupby(Levenshtein.opcodes(*self._sides, score_hint=64), lambda step: step.tag == "equal"):
            steps = list(run)
            span = steps[0].src_start, steps[-1].src_end, steps[0].dest_start, steps[-1].dest_end
            opcodes.append(("equal" if is_same else "replace", *span))
        return opcodes


def line_diff(old: list[str], new: list[str]) -> Iterator[DiffLine]:
    """The differing lines, with some context."""
    for place, hunk in enumerate(_Matcher(old, new).get_grouped_opcodes(_CONTEXT_LINES)):
        if place:
            yield DiffLine("gap")
        for tag, old_start, old_end, new_start, new_end in hunk:
            olds, news = range(old_start, old_end), range(new_start, new_end)
            if tag == "equal":
                for was, now in zip(olds, news, strict=True):
                    yield DiffLine("same", old[was], str(was + 1), str(now + 1))
            else:
                yield from (DiffLine("removed", old[was], before=str(was + 1)) for was in olds)
                yield from (DiffLine("added", new[now], after=str(now + 1)) for now in news)
