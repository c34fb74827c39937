"""The same reads in stores of 1,000 messages and up."""

from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import load, searching, servers, stores
from benchmarks.report import Row, Run
from benchmarks.searching import HARD, QUERIES

Reads = dict[str, load.Call]
# Each read's milliseconds, at each size.
Times = dict[str, list[float]]


def _reads(server: servers.Server, cast: dict[str, Any]) -> tuple[Reads, Reads]:
    """Lists, which fill a page at every size, and searches."""
    busy, rare, admin = (
        server.connect(token) for token in (cast["agent-0"]["token"], cast["rare"]["token"], servers.SECRET)
    )

    def inspect(kind: str, **filters: Any) -> load.Call:
        return partial(admin.checked, "POST", f"/admin/v0/spaces/{cast['space_id']}/inspect", {"kind": kind, **filters})

    def mail(reader: Any, **fields: Any) -> load.Call:
        return partial(reader.checked, "POST", "/v0/mail", fields)

    lists = {
        **{f"an agent's {box}": mail(busy, box=box) for box in ("unread", "inbox", "sent", "all")},
        "a rare recipient's unread": mail(rare),
        "an agent's feed": partial(busy.checked, "POST", "/v0/inbox/read"),
        "an agent's obligations": partial(busy.checked, "POST", "/v0/obligations/list", {"include_closed": True}),
        **{f"the owner's {kind}": inspect(kind) for kind in ("inbox", "messages", "threads", "feed", "receipts")},
        **{f"the owner's {kind}": inspect(kind) for kind in ("obligations", "submissions")},
        "the owner's, by a rare Actor": inspect("messages", actor_id=cast["rare"]["actor_id"]),
    }
    searches = {f"{what}, a busy reader": mail(busy, query=query) for what, query in QUERIES.items()}
    searches |= {f"{what}, a reader of 60": mail(rare, query=query) for what, query in QUERIES.items()}
    searches |= {f"{what}, the owner": inspect("messages", query=query) for what, query in QUERIES.items()}
    return lists, searches


async def growth(run: Run) -> AsyncIterator[Row]:
    sizes = [size for size in (1_000, 10_000, 100_000, 1_000_000) if size <= run.largest]
    rows, ms = await compare(run, sizes)
    for row in rows:
        yield row
    yield searching.index_size(run, sizes[-1])
    if run.plot:
        plotted = ("a common word", "Chinese", f"{HARD} in Chinese")
        _plot(run.plot, sizes, ms, [f"{what}, a busy reader" for what in plotted])


async def compare(run: Run, sizes: list[int], server_url: str | None = None) -> tuple[list[Row], Times]:
    """On SQLite, or on the PostgreSQL with this URL."""
    filled = {size: stores.of_size(run.work, size, server_url) for size in sizes}
    ms: Times = {}
    with ExitStack() as stack:
        reads = []
        for size, (data, cast) in filled.items():
            server = stack.enter_context(servers.waypost(run.work, data, **stores.settings(size, server_url)))
            # A server loads MCP in the background as it starts. One call waits until that is over.
            await load.tool_caller(server, cast["rare"]["token"], "waypost_describe", "2026-07-28")({})
            reads.append(_reads(server, cast))
        lists, searches = reads[0]
        for name in [*lists, *searches]:
            # The sizes take turns, so that a slow spell of the machine falls on all alike.
            rounds = [[await load.median_ms((a | b)[name], 7) for a, b in reads] for _ in range(run.rounds)]
            ms[name] = [median(column) for column in zip(*rounds, strict=True)]
    return list(_rows(sizes, ms, lists, searches)), ms


def _rows(sizes: list[int], ms: Times, lists: Reads, searches: Reads) -> Iterator[Row]:
    ratios = {name: ms[name][-1] / ms[name][0] for name in lists}
    worst = max(ratios, key=ratios.__getitem__)
    measured = f"median {median(ratios.values()):.2f}x; worst {ratios[worst]:.2f}x ({worst}, {ms[worst][-1]:.1f} ms)"
    yield Row(f"{len(lists)} lists at {sizes[-1]:,} messages, against 1,000", measured, "1.5x", "1.2x")
    hard = [name for name in searches if name.startswith(HARD)]
    groups = {
        "searches": [name for name in searches if name not in hard],
        "searches for a rare phrase of common words": hard,
    }
    large = [(column, size) for column, size in enumerate(sizes) if size >= 100_000]
    for (column, size), (label, names) in product(large, groups.items()):
        times = {name: ms[name][column] for name in names}
        worst = max(times, key=times.__getitem__)
        measured = f"median {median(times.values()):.1f} ms; worst {times[worst]:.1f} ms ({worst})"
        yield Row(
            f"{len(names)} {label} at {size:,} messages", measured, "60 ms" if size > 100_000 else "30 ms", "30 ms"
        )


def _plot(path: Path, sizes: list[int], ms: Times, searches: list[str]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for name in ("an agent's unread", "an agent's feed", "the owner's inbox"):
        axes.plot(sizes, ms[name], marker="o", label=f"List: {name}")
    for name in searches:
        axes.plot(sizes, ms[name], marker="s", linestyle="--", label=f"Search: {name}")
    axes.set(xscale="log", yscale="log", xlabel="Messages stored", ylabel="Median latency over HTTP (ms)")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9)
    figure.savefig(path, dpi=130)
