"""Prints the table of docs/performance.md."""

import os
from enum import StrEnum
from pathlib import Path

import cyclopts
import platformdirs
import uvloop

from benchmarks import (
    against_peer,
    against_release,
    claims,
    commands,
    dashboard,
    encryption,
    erasing,
    files_and_memory,
    growth,
    links,
    on_postgres,
    searching,
    servers,
    shapes,
    under_load,
    years,
)
from benchmarks.report import Row, Run

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        against_peer.sends,
        against_peer.unread,
        encryption.encryption,
        growth.growth,
        erasing.erase,
        claims.claims,
        under_load.waits,
        links.links,
        dashboard.pages,
        dashboard.tabs,
        under_load.overload,
        on_postgres.postgres,
        files_and_memory.files,
        files_and_memory.memory,
        searching.notes,
        under_load.first_calls,
        commands.commands,
        against_release.folders,
        shapes.shapes,
        years.years,
    )
}
Name = StrEnum("Name", list(BENCHMARKS))


def main(
    *only: Name,
    rounds: int = 5,
    largest: int = 1_000_000,
    work: Path | None = None,
    database_url: str | None = None,
    plot: Path | None = None,
    python: str | None = None,
) -> None:
    """Measure Waypost.

    Parameters
    ----------
    only: Which benchmarks to run; all of them if none is named.
    rounds: How many times each side runs; the median is reported.
    largest: The largest store, in messages. Filling a million takes about 15 minutes and 3 GB, once.
    work: Where the stores and the peer are kept. It must be on a real disk.
    database_url: A scratch PostgreSQL, for `postgres`, which makes databases there and keeps the filled ones.
    plot: Where `growth` saves its plot.
    python: Another version of Python for our server, such as 3.14. It is installed in `work`.
    """
    # An installed program runs from compiled bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    run = Run(
        (work or platformdirs.user_cache_path("waypost-benchmarks")).absolute(), rounds, largest, database_url, plot
    )
    run.work.mkdir(parents=True, exist_ok=True)
    if python:
        servers.run_ours_on(run.work, python)
    uvloop.run(_print_table(run, only or tuple(BENCHMARKS)))


async def _print_table(run: Run, names: tuple[str, ...]) -> None:
    print(Row("Work", "Measured", "Floor", "Goal"), Row(*["---"] * 4), sep="\n")
    for name in names:
        async for row in BENCHMARKS[name](run):
            print(row, flush=True)


cyclopts.run(main)
