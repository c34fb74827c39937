"""What a benchmark is given, and the rows that it gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass
class Run:
    work: Path
    rounds: int
    # The largest store, in messages.
    largest: int
    database_url: str | None
    plot: Path | None


class Row(NamedTuple):
    work: str
    measured: str
    floor: str = ""
    goal: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(self)} |"
