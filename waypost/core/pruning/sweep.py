"""What the stages of one pruning share.

A dry run takes the same steps as a real one, and leaves out the deleting. So that both count the same, a later stage
asks the `Sweep`, and not only the tables, what an earlier stage has taken.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from waypost.contract.owner.pruning import Hold
from waypost.core.feed import positions
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space

_LEAST_LOOKED_AT = 64


class PositionSet:
    """One byte for each position of a Space, where a set would take sixty for each member."""

    def __init__(self, space_number: int) -> None:
        self._start, self._flags = positions.start(space_number), bytearray()

    def __contains__(self, position: int) -> bool:
        offset = position - self._start
        return offset < len(self._flags) and bool(self._flags[offset])

    def mark(self, marked: Iterable[int], is_in: bool = True) -> None:
        for offset in (position - self._start for position in marked):
            self._flags.extend(bytes(max(offset + 1 - len(self._flags), 0)))
            self._flags[offset] = is_in


@dataclass
class Sweep:
    space: Space
    before: str
    dry_run: bool
    files_only: bool
    # The messages that something which stays refers to, as far as the mail up to `looked_through` shows.
    needed: PositionSet
    looked_through: int
    taken: PositionSet
    # By Collection: the oldest revision that stays.
    oldest_revisions: dict[str, int] = field(default_factory=dict)
    # The size of each content that a removed file had, and the contents of the files that stay.
    removed_contents: dict[str, int] = field(default_factory=dict)
    kept_contents: set[str] = field(default_factory=set)
    held_by: Hold | None = None

    @property
    def deletes_mail(self) -> bool:
        return not (self.dry_run or self.files_only)


class Stepped(NamedTuple):
    # Where the next step goes on. None after the last.
    place: Any
    # By the names in `Figures`.
    counts: Counter[str] = Counter()
    # How much of its stage is done, from 0 to 1.
    share: float = 0


def looked_at(size: int) -> int:
    """How many rows a step reads. Passing over one costs little, and most may have to stay."""
    return max(size, _LEAST_LOOKED_AT)


def until_enough(rows: list[Any], goes: Callable[[Any], object], size: int) -> list[Any]:
    """The first rows, of which at most `size` go."""
    ends = [place + 1 for place, row in enumerate(rows) if goes(row)]
    return rows[: ends[size - 1]] if len(ends) > size else rows


# Given the last step's place, or None at first, and about how many rows it may delete.
Step = Callable[[Transaction, Sweep, Any, int], Stepped]
