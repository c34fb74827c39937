"""Sends on PostgreSQL in turn with SQLite, and reads of a large store there."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import databases, growth, load, servers
from benchmarks.report import Row, Run


async def postgres(run: Run) -> AsyncIterator[Row]:
    if run.database_url is None:
        return
    for server_count, space_count in ((1, 1), (2, 1), (1, 4), (2, 4)):
        yield await sends(run, run.database_url, server_count, space_count)
    for row in await reads(run, run.database_url):
        yield row


async def sends(run: Run, server_url: str, server_count: int, space_count: int) -> Row:
    """A new database takes turns with a new SQLite store, which has one server and as many Spaces."""
    with ExitStack() as stack:
        shared = {"WAYPOST_DATABASE_URL": stack.enter_context(databases.scratch(server_url))}
        # Servers that share a database must share their files too.
        data = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=run.work)))
        group = [stack.enter_context(servers.waypost(run.work, data, **shared)) for _ in range(server_count)]
        on_sqlite = [stack.enter_context(servers.waypost(run.work))]
        sides = [await _senders(each, space_count) for each in (group, on_sqlite)]
        rates = [[await load.sustained(clients, 4000, 8000) for clients in sides] for _ in range(run.rounds)]
        alone = await load.median_ms(sides[0][0], 201)
    ratio = median(on_postgres / on_sqlite for on_postgres, on_sqlite in rates)
    postgres_rate, sqlite_rate = map(median, zip(*rates, strict=True))
    return Row(
        f"1 KiB sends on PostgreSQL, {_counted(server_count, 'server')} and {_counted(space_count, 'Space')}",
        f"{ratio:.2f}x SQLite ({postgres_rate:,.0f} against {sqlite_rate:,.0f} a second); {alone:.1f} ms alone",
        *(("0.6x", "0.8x") if server_count == space_count == 1 else ()),
    )


async def reads(run: Run, server_url: str) -> list[Row]:
    rows, _ = await growth.compare(run, [1000, run.largest], server_url)
    return [row._replace(work=f"On PostgreSQL, {row.work}") for row in rows]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


async def _senders(group: list[servers.Server], space_count: int) -> list[load.Call]:
    """The clients are spread over new Spaces, and those of each Space over all the servers."""
    clients = []
    for number in range(space_count):
        space_path = await group[0].add_space(f"Benchmark {number}")
        agents = await group[0].add_agents(load.CLIENTS // space_count, space_path=space_path)
        clients += [call for n, server in enumerate(group) for call in load.senders(server, agents[n :: len(group)])]
    return clients
