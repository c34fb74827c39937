"""The two servers under test, each a process of its own on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from benchmarks.wire import Connection

PEER = "agent-inbox==1.8.0"
SECRET = "a-secret-for-benchmarks-on-loopback-only"
CHECKOUT = Path(__file__).parent.parent
UV = os.environ.get("UV", "uv")
# The Python that runs our server. The clients stay on this one.
_python = Path(sys.executable)


@dataclass
class Server:
    port: int
    process: psutil.Process
    start_seconds: float

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def resident_mb(self) -> float:
        return self.process.memory_info().rss / 1e6

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def connect(self, token: str, **headers: str) -> Connection:
        return Connection(self.port, {"Authorization": f"Bearer {token}", **headers})

    async def space_path(self) -> str:
        spaces = await self.connect(SECRET).data("GET", "/admin/v0/spaces")
        return f"/admin/v0/spaces/{spaces['spaces'][0]['space_id']}"

    async def add_space(self, name: str) -> str:
        """Its path."""
        space = await self.connect(SECRET).data("POST", "/admin/v0/spaces", {"display_name": name})
        return f"/admin/v0/spaces/{space['space_id']}"

    async def add_agents(
        self, count: int, stem: str = "agent", space_path: str | None = None, **fields: Any
    ) -> list[dict[str, Any]]:
        admin, path = self.connect(SECRET), space_path or await self.space_path()
        bodies = ({"display_name": f"{stem}-{n}", "preset": "teammate", **fields} for n in range(count))
        return [await admin.data("POST", f"{path}/agents", body) for body in bodies]


@contextmanager
def waypost(work: Path, data: Path | None = None, **settings: str) -> Iterator[Server]:
    """`waypost serve` with its defaults, but for the send limit."""
    port = free_port()
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        command = [
            str(_python),
            "-m",
            "waypost",
            "serve",
            "--data",
            str(data or scratch),
            "--listen",
            f"127.0.0.1:{port}",
        ]
        settings = {"WAYPOST_ADMIN_SECRET": SECRET, "WAYPOST_SEND_LIMIT_PER_HOUR": "0"} | settings
        with _serving(command, port, **settings) as server:
            yield server


@contextmanager
def peer(work: Path) -> Iterator[Server]:
    port = free_port()
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        settings = {"HOST": "127.0.0.1", "PORT": port, "DB": f"{scratch}/db", "PUBLIC_URL": f"http://127.0.0.1:{port}"}
        variables = {f"AGENT_INBOX_{name}": str(value) for name, value in settings.items()}
        with _serving([str(_install_peer(work)), "serve"], port, HOME=scratch, **variables) as server:
            yield server


def run_ours_on(work: Path, version: str) -> None:
    """From now on, serve this checkout's source with the locked libraries on another version of Python."""
    global _python
    home = work / f"python-{version}"
    if not (home / "bin/python").exists():
        _make_environment(home, version)
    _python = home / "bin/python"
    export = [UV, "export", "-q", "--frozen", "--all-extras", "--no-dev", "--no-hashes"]
    locked = subprocess.check_output(export, cwd=CHECKOUT)
    install = [UV, "pip", "install", "-q", "--compile-bytecode", "--python", _python, "-r", "-"]
    subprocess.run(install, input=locked, cwd=CHECKOUT, check=True)


def _make_environment(home: Path, version: str) -> None:
    if shutil.which("micromamba"):
        command = ["micromamba", "create", "-qy", "-p", home, "-c", "conda-forge", f"python={version}", "pip"]
    else:
        command = [UV, "venv", "--seed", "--python", version, home]
    subprocess.run(command, check=True)


def _install_peer(work: Path) -> Path:
    """It is GPL and needs Python 3.14, so it gets an environment of its own and is only ever run."""
    home = work / "peer"
    if not (home / "bin/agent-inbox").exists():
        _make_environment(home, "3.14")
        subprocess.run([home / "bin/python", "-m", "pip", "install", "-q", PEER], check=True)
    return home / "bin/agent-inbox"


def environment(**settings: str) -> dict[str, str]:
    """For a process of ours, which no setting of whoever runs the benchmarks may reach."""
    return {name: value for name, value in os.environ.items() if not name.startswith("WAYPOST_")} | settings


@contextmanager
def _serving(command: list[str], port: int, **settings: str) -> Iterator[Server]:
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=environment(**settings), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            # A kept store may first have to be upgraded.
            while not _answers(port):
                assert process.poll() is None and time.perf_counter() - started < 900, f"{command} did not start"
                time.sleep(0.01)
            yield Server(port, psutil.Process(process.pid), time.perf_counter() - started)
        finally:
            process.terminate()


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as probe:
        probe.sendall(b"GET /health HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n\r\n" % port)
        return probe.recv(5) == b"HTTP/"
    return False


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
