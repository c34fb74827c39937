"""`listen --install`: having systemd or launchd keep the listener running for this user."""

import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from waypost.client.errors import LocalError
from waypost.client.files import replacing
from waypost.client.profiles import config_dir, private_folder

_UNIT, _LABEL = "waypost-listen.service", "waypost.listen"
# Where the hosts and their settings are. Keys and passwords are not copied into the service's file.
_KEPT_VARIABLES = ("PATH", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "TMUX_TMPDIR")
_RESTART_SECONDS = 30


class Service(NamedTuple):
    file: Path
    content: bytes
    # May fail, as when nothing was running.
    stop: list[str]
    start: list[list[str]]
    advice: str


def install(command: list[str]) -> Service:
    """Write the service and start it, in place of an earlier one."""
    if sys.platform == "win32":
        line = subprocess.list2cmdline(command)
        raise LocalError(f"--install needs systemd or launchd. Have Task Scheduler run this at logon: {line}")
    variables = {name: os.environ[name] for name in _KEPT_VARIABLES if os.environ.get(name)}
    variables["WAYPOST_CONFIG_DIR"] = str(config_dir())
    service = (_for_launchd if sys.platform == "darwin" else _for_systemd)(command, variables)
    service.file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(service.file, 0o644) as file:
        file.write(service.content)
    _fault_of(service.stop)
    for step in service.start:
        if fault := _fault_of(step):
            raise LocalError(
                f"{service.file} is written, but no listener is running: `{shlex.join(step)}` failed ({fault}). "
                f"Keep this running in some other way: {shlex.join(command)}"
            )
    return service


def _for_systemd(command: list[str], variables: dict[str, str]) -> Service:
    # systemd expands `$` in a command's arguments, but not in its program or in a variable's value.
    words = [command[0], *(word.replace("$", "$$") for word in command[1:])]
    lines = [
        *("[Unit]", "Description=Waypost's listener for every agent on this machine", "", "[Service]"),
        f"ExecStart={' '.join(map(_quoted, words))}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        *("Restart=on-failure", f"RestartSec={_RESTART_SECONDS}", "", "[Install]", "WantedBy=default.target", ""),
    ]
    systemctl = ["systemctl", "--user"]
    return Service(
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user" / _UNIT,
        os.fsencode("\n".join(lines)),
        [*systemctl, "stop", _UNIT],
        [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", _UNIT]],
        f"Its log: journalctl --user -u {_UNIT}\nTo keep it running while you are logged out: loginctl enable-linger\n"
        f"To end it: systemctl --user disable --now {_UNIT}",
    )


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "%": "%%"}
    return f'"{word.translate(str.maketrans(escapes))}"'


def _for_launchd(command: list[str], variables: dict[str, str]) -> Service:
    file, log = Path.home() / f"Library/LaunchAgents/{_LABEL}.plist", str(private_folder() / "listen.log")
    job = {
        "Label": _LABEL,
        "ProgramArguments": command,
        "EnvironmentVariables": variables,
        "WorkingDirectory": str(Path.home()),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": _RESTART_SECONDS,
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    domain = f"gui/{os.getuid()}"
    stop = ["launchctl", "bootout", domain, str(file)]
    advice = f"Its log: {log}\nTo end it: {shlex.join(stop)}, and delete that file."
    return Service(file, plistlib.dumps(job), stop, [["launchctl", "bootstrap", domain, str(file)]], advice)


def _fault_of(step: list[str]) -> str | None:
    try:
        ended = subprocess.run(step, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as fault:
        return fault.strerror
    return (ended.stderr.strip() or f"status {ended.returncode}") if ended.returncode else None
