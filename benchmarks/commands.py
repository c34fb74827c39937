"""An agent's commands as whole processes, against the imports that any Python client must pay for."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median

from benchmarks import load, servers
from benchmarks.report import Row, Run

_COMMANDS = ("hook claude-code", "mail", "send owner -s Report -m Done", "commitments", "search report", "whoami")


async def commands(run: Run) -> AsyncIterator[Row]:
    with servers.waypost(run.work) as server, tempfile.TemporaryDirectory(dir=run.work) as config:
        agents = await server.add_agents(2)
        await load.per_second(load.senders(server, agents), 200)
        environment = os.environ | {
            "WAYPOST_URL": server.url,
            "WAYPOST_TOKEN": agents[0]["token"],
            "WAYPOST_CONFIG_DIR": config,
        }

        def seconds(*command: str | Path) -> float:
            started = time.perf_counter()
            subprocess.run(command, env=environment, input=b"{}", capture_output=True, check=True)
            return time.perf_counter() - started

        waypost = Path(sys.executable).with_name("waypost")
        for command in _COMMANDS:
            pairs = [
                (seconds(waypost, *command.split()), seconds(sys.executable, "-c", "import httpx, pydantic"))
                for _ in range(11)
            ]
            ratio, ms = median(ours / bare for ours, bare in pairs), median(ours for ours, _ in pairs) * 1000
            measured = f"{ratio:.2f}x ({ms:.0f} ms)"
            name = command.split()[0]
            yield Row(
                f"`waypost {name}`, against importing httpx and pydantic",
                measured,
                "2x" if name in ("hook", "mail") else "",
            )


async def folders(run: Run) -> AsyncIterator[Row]:
    with servers.waypost(run.work) as server, tempfile.TemporaryDirectory(dir=run.work) as home:
        [agent] = await server.add_agents(1, memory=True)
        for number in range(10_000):
            note = Path(home, "here", str(number % 100), f"{number}.md")
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(f"Note {number}. " + "What we decided, and why.\n" * 10)
        environment = {"WAYPOST_URL": server.url, "WAYPOST_TOKEN": agent["token"], "WAYPOST_CONFIG_DIR": home}
        for action, folder in (("push", "here"), ("pull", "there")):
            command = Path(sys.executable).with_name("waypost"), "memory", action, Path(home, folder)
            started = time.perf_counter()
            subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
            yield Row(f"`waypost memory {action}` of 10,000 small files", f"{time.perf_counter() - started:.1f} s")
