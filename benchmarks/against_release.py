"""`memory push` and `pull`, each side with its own client and server, against release 0.1.0 on the same libraries."""

import filecmp
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import servers
from benchmarks.report import Row, Run

_RELEASE_COMMIT = "dd663ad"
_CHECKOUT = Path(__file__).parent.parent
_NOTES = {f"{n % 100}/{n}.md": f"Note {n}. " + "What we decided, and why.\n" * 10 for n in range(10_000)}
_TARGETS = {"push": ("2x", "4x"), "pull": ("6x", "15x")}


class _Cost(NamedTuple):
    seconds: float
    # Of the client and the server together.
    processor_seconds: float


async def folders(run: Run) -> AsyncIterator[Row]:
    release = _source_of_release(run.work)
    rounds = [(await _costs(run.work, _CHECKOUT), await _costs(run.work, release)) for _ in range(run.rounds)]
    for action, targets in _TARGETS.items():
        ours, theirs = ([costs[action] for costs in side] for side in zip(*rounds, strict=True))
        now, then = (_Cost(*map(median, zip(*side, strict=True))) for side in (ours, theirs))
        measured = (
            f"{then.seconds / now.seconds:.1f}x faster ({now.seconds:.1f} against {then.seconds:.1f} s; "
            f"processor {now.processor_seconds:.1f} against {then.processor_seconds:.1f} s)"
        )
        yield Row(f"`waypost memory {action}` of 10,000 small files, against 0.1.0", measured, *targets)


def _source_of_release(work: Path) -> Path:
    source = work / "release-0.1.0"
    source.mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "archive", _RELEASE_COMMIT, "waypost", "alembic"], cwd=_CHECKOUT)
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)
    return source


async def _costs(work: Path, source: Path) -> dict[str, _Cost]:
    # Without PYTHONSAFEPATH, `python -m` would find the package in the working folder first.
    program = {"PYTHONPATH": str(source), "PYTHONSAFEPATH": "1"}
    with servers.waypost(work, None, **program) as server, tempfile.TemporaryDirectory(dir=work) as home:
        [agent] = await server.add_agents(1, memory=True)
        here, there = Path(home, "here"), Path(home, "there")
        for name, text in _NOTES.items():
            (here / name).parent.mkdir(parents=True, exist_ok=True)
            (here / name).write_text(text)
        # Otherwise the first sync of the timed command would wait for these files too.
        os.sync()
        settings = {"WAYPOST_URL": server.url, "WAYPOST_TOKEN": agent["token"], "WAYPOST_CONFIG_DIR": home}

        def cost(action: str, folder: Path) -> _Cost:
            started, used = time.perf_counter(), _processor_seconds(server)
            command = [sys.executable, "-m", "waypost", "memory", action, folder]
            subprocess.run(command, env=os.environ | program | settings, capture_output=True, check=True)
            return _Cost(time.perf_counter() - started, _processor_seconds(server) - used)

        costs = {"push": cost("push", here), "pull": cost("pull", there)}
        assert filecmp.cmpfiles(here, there, _NOTES, shallow=False)[1:] == ([], [])
        return costs


def _processor_seconds(server: servers.Server) -> float:
    return server.cpu_seconds() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
