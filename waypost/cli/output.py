"""Printing. Everything goes through `harmless`, since much of it is other people's text, and no markup is read."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from waypost.client.files import Progress

# Control characters but tab and line feed; line separators; what reorders text; halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """Text that can't steer a terminal. What could is shown as its JSON escape."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """For a subject or a name inside a line of ours, where a line break could pose as our next line."""
    return harmless(" ".join(text.split()))


def say(text: str = "") -> None:
    print(harmless(text), flush=True)


def warn(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def warn_of_outage(fault: Exception) -> None:
    warn(f"{fault} Trying again for as long as the wait lasts.")


def show_json(data: Any) -> None:
    """Models or plain data. The escapes that `say` adds are JSON's own, so the value is unchanged."""
    if isinstance(data, SimpleNamespace):
        # A light client's result, for which Pydantic was not loaded.
        return say(data.model_dump_json(indent=2))
    from pydantic_core import to_json

    say(to_json(data, indent=2).decode())


def show_json_list(items: Sequence[Any], name: str = "items") -> None:
    """All the pages of a list, in the shape of one last page."""
    show_json({name: items, "next_cursor": None, "has_more": False})


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never cut short, so that ids can be copied and lines piped."""
    from rich.cells import cell_len

    lines = [list(headings), *([one_line("-" if cell is None else str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    padded = (
        (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)) for line in lines
    )
    say("\n".join("  ".join(cells).rstrip() for cells in padded))


def show_facts(facts: dict[str, object]) -> None:
    """One labelled line for each fact that has a value."""
    given = {label: value for label, value in facts.items() if value not in (None, "")}
    width = max(map(len, given)) + 1
    say("\n".join(f"{label + ':':{width}} {one_line(str(value))}" for label, value in given.items()))


def show_more(has_more: bool, cursor: str | None) -> None:
    if has_more:
        say(f"There is more. Add --cursor {cursor}")


def local_time(timestamp: str | None) -> str | None:
    return timestamp and f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress_bar(label: str, *, in_bytes: bool = True) -> Iterator["Progress | None"]:
    """A bar on a terminal, which is gone when the block ends; nothing anywhere else."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    amount = progress.DownloadColumn(binary_units=True) if in_bytes else progress.MofNCompleteColumn()
    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn(), amount
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(one_line(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
