"""What a bystander notices of each offender, on a server with its default limits and a cap on its memory."""

import asyncio
import tempfile
import time
from pathlib import Path

import cyclopts
import platformdirs
import uvloop

from benchmarks import bystander, load, offences, servers, under_load
from benchmarks.offences import Offence, Scene

_COLUMNS = (
    "Offender",
    "Bystander's sends",
    "Slowest send",
    "Server's CPU in one send",
    "Slowest `/health`",
    "Peak memory",
    "The offender got",
)


async def _measure(work: Path, data: Path, name: str, offence: Offence, cast: list[dict[str, str]]) -> None:
    """Each offence has a server process of its own, so the peak is its own too."""
    with servers.waypost(work, data, WAYPOST_SEND_LIMIT_PER_HOUR="3600") as server:
        offender, worker, sender = cast or await server.add_agents(3, memory=True)
        scene = Scene(server, data, await server.space_path(), offender, worker)
        with bystander.watching(server, sender["token"], "owner" if cast else worker["handle"]) as seen:
            started = time.perf_counter()
            try:
                got = await offence(scene)
            except (OSError, EOFError, AssertionError) as fault:
                got = f"**broke off: {fault!r}**"
            seconds = time.perf_counter() - started
            # An offence may be over at once, and its effects come later.
            await asyncio.sleep(0.5)
    _print_row(
        name,
        f"**{seen.failed} of {seen.sends} failed**" if seen.failed else f"all {seen.sends} stored",
        *(f"{ms:,.0f} ms" for ms in (seen.slowest_ms, seen.most_cpu_ms, seen.slowest_health_ms)),
        f"**killed at {seen.peak_mb:.0f} MB**" if seen.peak_mb > bystander.CAP_MB else f"{seen.peak_mb:.0f} MB",
        f"{got} ({seconds:.1f} s)",
    )


async def _fill_backlog(work: Path, data: Path) -> list[dict[str, str]]:
    """The offender has set the worker 50,000 tasks."""
    with servers.waypost(work, data) as server:
        offender, worker, _ = cast = await server.add_agents(3)
        await server.connect(servers.SECRET).checked(
            "PUT", f"{await server.space_path()}/actors/{worker['actor_id']}/card", {}
        )
        connections = [server.connect(offender["token"]) for _ in range(load.CLIENTS)]
        calls: list[load.Call] = [
            lambda each=each: each.checked("POST", "/v0/messages", load.message(worker["handle"], kind="task"))
            for each in connections
        ]
        await load.per_second(calls, offences.BACKLOG)
    return cast


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


async def _print_table(work: Path, only: tuple[str, ...]) -> None:
    def chosen(table: dict[str, Offence]) -> list[tuple[str, Offence]]:
        return [row for row in table.items() if not only or any(word in row[0] for word in only)]

    under_load.allow_many_sockets()
    _print_row(*_COLUMNS)
    _print_row(*["---"] * len(_COLUMNS))
    for name, offence in chosen(offences.IN_AN_EMPTY_STORE):
        with tempfile.TemporaryDirectory(dir=work) as data:
            await _measure(work, Path(data), name, offence, [])
    if rows := chosen(offences.AT_A_BACKLOG):
        with tempfile.TemporaryDirectory(dir=work) as data:
            cast = await _fill_backlog(work, Path(data))
            for name, offence in rows:
                await _measure(work, Path(data), name, offence, cast)


def main(*only: str, work: Path | None = None) -> None:
    """Measure what one caller can do to the others. It needs Linux, and about 3 GB of disk.

    Parameters
    ----------
    only: Run only the offenders whose names hold one of these words.
    work: Where the stores are made. It must be on a real disk.
    """
    work = (work or platformdirs.user_cache_path("waypost-benchmarks")).absolute()
    work.mkdir(parents=True, exist_ok=True)
    uvloop.run(_print_table(work, only))


if __name__ == "__main__":
    cyclopts.run(main)
