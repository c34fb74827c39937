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
