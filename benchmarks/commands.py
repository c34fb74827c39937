"""An agent's commands as whole processes, against a Python that only imports what it takes to make a call."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from statistics import median

from benchmarks import load, servers
from benchmarks.report import Row, Run

_BARE = "import json, http.client"
_PAIRS = 21
_HOOK, _EVERYDAY = ("2x", "1.5x"), ("3.5x", "2.5x")
# What is timed, the command's words, its standard input, and its floor and goal.
_COMMANDS = (
    ("`waypost hook` as a turn starts", "hook claude-code", {"hook_event_name": "UserPromptSubmit"}, _HOOK),
    ("`waypost hook` as a turn ends", "hook claude-code", {"hook_event_name": "Stop"}, _HOOK),
    ("`waypost mail`", "mail", {}, _EVERYDAY),
    ("`waypost send`", "send owner -s Report -m Done", {}, _EVERYDAY),
    ("The bridge's first answer", "mcp", load.INITIALIZE, _EVERYDAY),
    ("`waypost search`", "search report", {}, ()),
    ("`waypost commitments`", "commitments", {}, ()),
    ("`waypost whoami`", "whoami", {}, ()),
)


async def commands(run: Run) -> AsyncIterator[Row]:
    """No listener or bridge runs meanwhile. Each agent has a saved profile, and unread mail."""
    with (
        servers.waypost(run.work, WAYPOST_SEATS=f"127.0.0.1:{servers.free_port()}") as server,
        tempfile.TemporaryDirectory(dir=run.work) as folder,
    ):
        home = Path(folder)
        local, sender = await server.add_agents(2)
        invitation = {"display_name": "seat", "preset": "teammate"}
        invited = await server.connect(servers.SECRET).data(
            "POST", f"{await server.space_path()}/invitations", invitation
        )
        full = Path(sys.executable).parent
        _run(home / "local", [full / "waypost", "login", server.url], local["token"])
        _run(home / "seat", [full / "waypost", "join", invited["code"]])
        connection = server.connect(sender["token"])
        for handle in (local["handle"], "seat") * 20:
            await connection.checked("POST", "/v0/messages", load.message(handle))
        # The server has loaded MCP before any bridge is timed.
        await load.tool_caller(server, sender["token"], "waypost_describe", "2025-11-25")({})
        client = _client_install(home / "client")
        for how, programs, config in (
            ("", full, "local"),
            (" for a seat", full, "seat"),
            (" from the client wheel", client, "local"),
        ):
            for row in _rows(how, programs, home / config):
                yield row


def _rows(how: str, programs: Path, config: Path) -> Iterator[Row]:
    for what, words, given, targets in _COMMANDS:
        if targets or not how:
            command = [programs / "waypost", *words.split()]
            typed = json.dumps(given if words == "mcp" else given | {"session_id": "benchmark"})
            pairs = [
                (_run(config, command, typed), _run(config, [programs / "python", "-c", _BARE])) for _ in range(_PAIRS)
            ]
            ratio, ms = median(ours / bare for ours, bare in pairs), median(ours for ours, _ in pairs) * 1000
            yield Row(f'{what}{how}, against `python -c "{_BARE}"`', f"{ratio:.2f}x ({ms:.0f} ms)", *targets)


def _run(config: Path, command: list[str | Path], typed: str = "") -> float:
    """Seconds until it has ended, or until the bridge has answered."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WAYPOST_")}
    # WAYPOST_CONFIG_DIR would spare the command the search for its usual folder.
    environment |= {"HOME": str(config), "XDG_CONFIG_HOME": str(config)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    started, answered = time.perf_counter(), None
    with subprocess.Popen(command, env=environment, cwd=config.parent, text=True, **pipes) as process:
        if command[1] == "mcp":
            print(typed, file=process.stdin, flush=True)
            assert "result" in json.loads(process.stdout.readline())
            typed, answered = "", time.perf_counter()
        _, complaint = process.communicate(typed)
    assert process.returncode == 0, complaint
    return (answered or time.perf_counter()) - started


def _client_install(home: Path) -> Path:
    """The folder of programs in an environment that has only `waypost-client`."""
    subprocess.run([servers.UV, "venv", "-q", "--python", sys.executable, home], check=True)
    install = [servers.UV, "pip", "install", "-q", "--compile-bytecode", "--python", home / "bin/python"]
    subprocess.run([*install, "--reinstall-package", "waypost-client", servers.CHECKOUT / "client"], check=True)
    return home / "bin"
