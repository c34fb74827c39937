"""What encryption at rest costs a send. A store with a key and one without take short turns, to share any noise."""

import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks import load, servers
from benchmarks.report import Row, Run
from waypost.store.encryption import keys

_TURNS_IN_A_ROUND = 10
_SENDS_IN_A_TURN = 500


async def encryption(run: Run) -> AsyncIterator[Row]:
    with (
        tempfile.TemporaryDirectory(dir=run.work) as folder,
        servers.waypost(run.work) as plain,
        servers.waypost(run.work, WAYPOST_KEY_FILE=str(keys.add_key(Path(folder) / "key").path)) as encrypted,
    ):
        both, seconds = (plain, encrypted), [0.0, 0.0]
        clients = [load.senders(server, await server.add_agents(load.CLIENTS)) for server in both]
        for senders in clients:
            await load.per_second(senders, 3000)
        before, turns = [server.cpu_seconds() for server in both], run.rounds * _TURNS_IN_A_ROUND
        for _ in range(turns):
            for side, senders in enumerate(clients):
                seconds[side] += _SENDS_IN_A_TURN / await load.per_second(senders, _SENDS_IN_A_TURN)
        without, with_key = (
            (server.cpu_seconds() - start) / (turns * _SENDS_IN_A_TURN) * 1e6
            for server, start in zip(both, before, strict=True)
        )
    measured = f"{seconds[0] / seconds[1]:.2f}x ({with_key:.0f} against {without:.0f} µs of processor time for each)"
    yield Row("1 KiB sends a second with encryption at rest, 32 clients", measured, "0.9x those without")
