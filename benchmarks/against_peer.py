"""Waypost and the peer in turn, in one run. Each figure is the median of the rounds' ratios."""

import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median

from benchmarks import load, servers
from benchmarks.report import Row, Run
from benchmarks.wire import Connection

MCP_REVISIONS = ("2025-11-25", "2026-07-28")
_TASKS = {"opened": False, "claimed": True}
_MESSAGES_WEIGHED = 50_000


def _ratio(ours: list[float], theirs: list[float]) -> float:
    return median(one / other for one, other in zip(ours, theirs, strict=True))


async def sends(run: Run) -> AsyncIterator[Row]:
    seen: dict[str, list[float]] = defaultdict(list)
    for _ in range(run.rounds):
        with servers.waypost(run.work) as server:
            agents = await server.add_agents(load.CLIENTS)
            # A server loads MCP in the background as it starts. One call waits until that is over.
            await load.senders(server, agents, MCP_REVISIONS[0])[0]()
            for interface in (None, *MCP_REVISIONS):
                clients = load.senders(server, agents, interface)
                seen[interface or "http"].append(await load.sustained(clients, 3000, 6000))
                if interface is None:
                    seen["alone"].append(await load.median_ms(clients[0], 301))
                    seen["resident"].append(server.resident_mb())
            seen["resident with mcp"].append(server.resident_mb())
            seen["start"].append(server.start_seconds)
            for way, for_team in _TASKS.items():
                doers = load.task_doers(server, agents, for_team=for_team)
                seen[way].append(await load.sustained(doers, 500, 1000))
        with servers.peer(run.work) as peer:
            clients = load.peer_senders(peer, await load.peer_agents(peer, load.CLIENTS))
            seen["peer"].append(await load.sustained(clients, 300, 3000))
            seen["peer alone"].append(await load.median_ms(clients[0], 301))

    def against_peer(name: str) -> str:
        rates = f"{median(seen[name]):,.0f} against {median(seen['peer']):,.0f} a second"
        return f"{_ratio(seen[name], seen['peer']):.2f}x ({rates})"

    yield Row("1 KiB sends, 32 clients, HTTP", against_peer("http"), "3x the peer", "4x")
    for revision in MCP_REVISIONS:
        yield Row(f"The same over MCP {revision}, against the peer's HTTP", against_peer(revision), "2.5x", "3.5x")
    alone = f"{median(seen['alone']):.2f} against {median(seen['peer alone']):.2f} ms"
    yield Row(
        "One client's send, median", f"{_ratio(seen['peer alone'], seen['alone']):.2f}x faster ({alone})", "1.5x", "2x"
    )
    for way in _TASKS:
        measured = f"{_ratio(seen[way], seen['http']):.2f} ({median(seen[way]):,.0f} a second)"
        yield Row(f"Whole tasks (sent, {way}, completed with 1 KiB), against our plain sends", measured, "0.2", "0.25")
    yield await _room(run)
    yield Row("First start-up", f"{median(seen['start']):.2f} s", "3 s", "1.5 s")
    resident = f"{median(seen['resident']):.0f} MB; {median(seen['resident with mcp']):.0f} MB with MCP"
    yield Row("Resident memory after load", resident, "250 MB", "150 MB")


async def _room(run: Run) -> Row:
    """All that the data folder holds once the server has stopped, with no allowance for an empty store."""
    count = min(_MESSAGES_WEIGHED, run.largest)
    with tempfile.TemporaryDirectory(dir=run.work) as data:
        with servers.waypost(run.work, Path(data)) as server:
            await load.per_second(load.senders(server, await server.add_agents(load.CLIENTS)), count)
        size = sum(file.stat().st_size for file in Path(data).rglob("*") if file.is_file())
    work = f"On disk for each of {count:,} messages of 1 KiB, with search and its retry key"
    return Row(work, f"{size / count:,.0f} bytes", "2,500 bytes")


async def unread(run: Run) -> AsyncIterator[Row]:
    """Others' 5,950 messages are stored, and the reader's 50."""
    with servers.waypost(run.work) as server, servers.peer(run.work) as peer:
        reader, *others = await server.add_agents(load.CLIENTS + 1)
        await load.per_second(load.senders(server, others), 5950)
        await load.per_second(load.senders(server, [others[0], reader])[:1], 50)
        ours = server.connect(reader["token"])
        assert len((await ours.data("POST", "/v0/mail"))["items"]) == 50

        peer_reader, *peer_others = await load.peer_agents(peer, load.CLIENTS + 1)
        await load.per_second(load.peer_senders(peer, peer_others), 5950)
        await load.per_second(load.peer_senders(peer, [peer_others[0], peer_reader])[:1], 50)
        theirs = Connection(peer.port, {"X-Agent-Name": peer_reader})

        our_ms, their_ms = [], []
        for _ in range(run.rounds):
            our_ms.append(await load.median_ms(lambda: ours.checked("POST", "/v0/mail"), 101))
            their_ms.append(await load.median_ms(lambda: theirs.checked("GET", f"/actors/{peer_reader}/inbox"), 11))
    measured = f"{_ratio(their_ms, our_ms):.0f}x ({median(our_ms):.2f} against {median(their_ms):.0f} ms)"
    yield Row("List 50 unread with 6,000 stored", measured, "20x the peer", "50x")
