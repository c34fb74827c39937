"""`Popen` and `run` for Waypost's programs, without the second or so that each would spend on imports.

The program is forked from a server that has done them. It is still a real child of this process, with its own
environment, working folder and streams. A test of start-up itself (what is imported, how much memory it takes, what
the command line shows) must use `subprocess`.
"""

import atexit
import ctypes
import json
import os
import socket
import subprocess
import sys
import sysconfig
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path

WAYPOST = Path(sysconfig.get_path("scripts"), "waypost")
LATE_CLOCK = Path(__file__).with_name("late_clock")

_PACKAGE = Path(__file__).resolve().parents[2] / "waypost"
_AGENT_MODULES = (
    "waypost.cli.main",
    "waypost.cli.agent.listen",
    "waypost.cli.agent.sending",
    "httpcore",
    "rich.console",
)
_SERVER_MODULES = (
    "waypost.cli.main",
    "waypost.cli.server.serve",
    "waypost.server.serving",
    "sqlalchemy.dialects.sqlite",
    "mcp.server",
)
_SERVER_COMMANDS = {"serve", "check", "backup", "restore", "encrypt"}
# The interpreter or the dynamic loader reads these as it starts, which is too early for a fork to change them.
_START_UP_VARIABLES = ("PYTHON", "LD_", "LC_", "LANG")
_FORKABLE_OPTIONS = {"stdin", "stdout", "stderr", "env", "cwd", "text", "encoding", "errors", "bufsize"}
_PR_SET_CHILD_SUBREAPER = 36

_first_environment = dict(os.environ)
_one_fork_at_a_time = threading.Lock()


class Popen(subprocess.Popen):
    """Whatever a fork could not do faithfully is started in the ordinary way."""

    def __init__(self, command, **options):
        self._words = _python_words(command) if _can_fork(options) else None
        self._place = {
            "cwd": str(Path(options.get("cwd") or "").absolute()),
            "env": {name: os.fspath(value) for name, value in _environment_in(options).items()},
        }
        super().__init__(command, **options)

    def _execute_child(self, *arguments):
        if not self._words:
            return super()._execute_child(*arguments)
        # The reading and the writing end that Popen has opened for each standard stream; -1 where there is none.
        ends = arguments[10:16]
        streams = [number if end == -1 else end for number, end in enumerate((ends[0], ends[3], ends[5]))]
        modules = _SERVER_MODULES if _SERVER_COMMANDS & set(self._words) else _AGENT_MODULES
        with _one_fork_at_a_time:
            channel = _fork_server(modules, self._place["env"].get("PYTHONPATH"))
            with _adopting_orphans():
                socket.send_fds(channel, [json.dumps(self._place | {"words": self._words}).encode()], streams)
                pid = channel.recv(20)
        assert pid, "the fork server has ended; the first test that used it shows why"
        self.pid = int(pid)
        self._child_created = True
        self._close_pipe_fds(*ends)


def run(command, *, input=None, timeout=None, check=False, **options):
    """As `subprocess.run` with `capture_output`; `check` asserts."""
    with Popen(command, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options) as process:
        try:
            printed = process.communicate(input, timeout)
        finally:
            process.kill()
    assert not (check and process.returncode), printed
    return subprocess.CompletedProcess(command, process.returncode, *printed)


def _python_words(command):
    """What would follow `python`, or None for any other program."""
    program, *words = map(os.fspath, command)
    if program == str(WAYPOST):
        return [program, *words]
    return words if program == sys.executable and (words[0] in ("-c", "-m") or words[0].endswith(".py")) else None


def _environment_in(options):
    return os.environ if options.get("env") is None else options["env"]


def _can_fork(options):
    def read_at_start(environment):
        return {name: value for name, value in environment.items() if name.startswith(_START_UP_VARIABLES)}

    wanted, usual = read_at_start(_environment_in(options)), read_at_start(_first_environment)
    # Tests ask for a late clock often enough for it to have a fork server of its own.
    starts_alike = wanted in (usual, usual | {"PYTHONPATH": str(LATE_CLOCK)})
    package = Path(options.get("cwd") or "", "waypost").resolve()
    has_other_source = package.is_dir() and package != _PACKAGE
    return sys.platform == "linux" and starts_alike and not has_other_source and options.keys() <= _FORKABLE_OPTIONS


@cache
def _fork_server(modules, python_path):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    command = [sys.executable, "-P", Path(__file__).with_name("fork_server.py"), str(theirs.fileno()), *modules]
    environment = _first_environment | ({"PYTHONPATH": python_path} if python_path else {})
    with theirs:
        server = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
    atexit.register(lambda: (ours.close(), server.wait()))
    return ours


@contextmanager
def _adopting_orphans():
    """For this moment a descendant whose parent ends becomes our child, so `wait` and `kill` work as usual."""
    prctl = ctypes.CDLL(None).prctl
    assert prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
