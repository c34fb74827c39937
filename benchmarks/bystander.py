"""An agent that sends while another caller misbehaves. It has a process of its own, which the offender can't slow."""

import asyncio
import itertools
import multiprocessing
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection as Pipe
from pathlib import Path

import psutil

from benchmarks import prose
from benchmarks.servers import Server
from benchmarks.wire import Connection

CAP_MB = 512
_PAUSE_SECONDS = 0.02


@dataclass
class Observed:
    sends: int = 0
    failed: int = 0
    slowest_ms: float = 0
    # The most processor time that the server used during one send. Other programs' load hardly changes it.
    most_cpu_ms: float = 0
    slowest_health_ms: float = 0
    peak_mb: float = 0


@contextmanager
def watching(server: Server, token: str, recipient: str) -> Iterator[Observed]:
    """What it observed is filled in when the block ends."""
    context, observed = multiprocessing.get_context("spawn"), Observed()
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(theirs, server.port, server.process.pid, token, recipient))
    process.start()
    theirs.close()
    try:
        ours.recv()
        yield observed
        ours.send("stop")
        vars(observed).update(vars(ours.recv()))
    finally:
        process.kill()
        process.join()


def _run(pipe: Pipe, port: int, pid: int, token: str, recipient: str) -> None:
    server, observed = psutil.Process(pid), Observed()

    async def send() -> None:
        connection = Connection(port, {"Authorization": f"Bearer {token}"})
        # Every fifth is large enough to need a turn among the large bodies.
        texts = itertools.cycle([prose.english(size) for size in (1024, 1024, 1024, 1024, 20_000)])
        while not pipe.poll():
            message = {"recipient_ids": [recipient], "subject": str(time.time()), "body": {"text": next(texts)}}
            started, cpu, status = time.perf_counter(), sum(server.cpu_times()[:2]), None
            with suppress(OSError, EOFError):
                status, _ = await connection.exchange("POST", "/v0/messages", message)
            observed.sends += 1
            observed.failed += status != 200
            observed.slowest_ms = max(observed.slowest_ms, (time.perf_counter() - started) * 1000)
            observed.most_cpu_ms = max(observed.most_cpu_ms, (sum(server.cpu_times()[:2]) - cpu) * 1000)
            if observed.sends == 1:
                observed.slowest_ms = observed.most_cpu_ms = 0
                pipe.send("ready")
            await asyncio.sleep(_PAUSE_SECONDS)

    async def probe_health() -> None:
        connection = Connection(port, {})
        while not pipe.poll():
            started = time.perf_counter()
            with suppress(OSError, EOFError):
                await connection.exchange("GET", "/health")
            observed.slowest_health_ms = max(observed.slowest_health_ms, (time.perf_counter() - started) * 1000)
            await asyncio.sleep(5 * _PAUSE_SECONDS)

    async def enforce_cap() -> None:
        """As a container would. A limit on address space would count thread stacks that are never touched."""
        while not pipe.poll() and (peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())):
            observed.peak_mb = int(peak[1]) * 1024 / 1e6
            if observed.peak_mb > CAP_MB:
                server.kill()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def all_three() -> None:
        await asyncio.gather(send(), probe_health(), enforce_cap())

    asyncio.run(all_three())
    pipe.send(observed)
