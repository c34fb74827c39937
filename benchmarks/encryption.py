"""What encryption at rest costs a send: a store with a key and one without, in turn."""

import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median

from benchmarks import load, servers
from benchmarks.report import Row, Run
from waypost.store.encryption import keys

_SENDS = 5000


async def _sends(run: Run, **settings: str) -> tuple[float, float]:
    """Sends a second, and the server's processor time for each in microseconds."""
    with servers.waypost(run.work, **settings) as server:
        clients = load.senders(server, await server.add_agents(load.CLIENTS))
        await load.per_second(clients, 300)
        before = server.cpu_seconds()
        rate = await load.per_second(clients, _SENDS)
        return rate, (server.cpu_seconds() - before) / _SENDS * 1e6


async def encryption(run: Run) -> AsyncIterator[Row]:
    with tempfile.TemporaryDirectory(dir=run.work) as folder:
        key_file = keys.add_key(Path(folder) / "key.json").path
        rounds = [(await _sends(run), await _sends(run, WAYPOST_KEY_FILE=str(key_file))) for _ in range(run.rounds)]
    share = median(encrypted[0] / plain[0] for plain, encrypted in rounds)
    plain_time, encrypted_time = (median(time for _, time in side) for side in zip(*rounds, strict=True))
    measured = f"{share:.2f}x ({encrypted_time:.0f} against {plain_time:.0f} µs of processor time for each)"
    yield Row("1 KiB sends a second with encryption at rest, 32 clients", measured, "0.9x those without")
