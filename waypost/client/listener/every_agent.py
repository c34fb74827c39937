"""`listen --all`: a listener for each agent on this machine, as agents come and go.

Each runs in a process of its own, so that one agent's dead token or long wake holds up no other.
"""

import os
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from filelock import FileLock, Timeout

from waypost.client.errors import LocalError
from waypost.client.folders.connections import Connections
from waypost.client.listener.adapters import last_choice
from waypost.client.listener.service import is_listening
from waypost.client.listener.store import Store
from waypost.client.profiles import AGENT_VARIABLES, Profile, private_folder, saved_profiles

LOOK_SECONDS = 2
RESTART_SECONDS = 60


def agents_here(*, unused_too: bool) -> list[Profile]:
    """One profile for each. Left out are agents that run elsewhere, and those whose every folder has been removed."""
    connections, agents = Connections.read(), dict[Path, Profile]()
    once_connected = {name for in_folder in connections.folders.values() for name in in_folder.values()}
    for profile in saved_profiles():
        if profile.name in connections.everywhere.values() or connections.places_of(profile.name or ""):
            agents[profile.state_dir()] = profile
        # `agent add` saves a profile even for an agent on another machine, whose listener would then miss its mail.
        elif not (profile.name in once_connected or profile.is_shown) and (unused_too or profile.was_used()):
            agents.setdefault(profile.state_dir(), profile)
    return list(agents.values())


class EveryAgent:
    def __init__(self, program: str, options: list[str], report: Callable[[str], None], *, chose_wake: bool) -> None:
        self._program = program
        self._options = options
        self._report = report
        self._chose_wake = chose_wake
        self._stops: SimpleQueue[None] = SimpleQueue()
        self._running: dict[str, subprocess.Popen[str]] = {}
        # When each agent's listener was last started, and with which token.
        self._started: dict[str, tuple[float, str]] = {}

    def stop(self) -> None:
        """For a signal's handler, in which only this kind of queue is safe to use."""
        self._stops.put(None)

    def run(self) -> None:
        try:
            lock = FileLock(private_folder() / "listen-all.lock").acquire(blocking=False)
        except Timeout:
            raise LocalError("A listener for all agents is already running on this machine.") from None
        self._report("Listening for every agent on this machine, and for each new one.")
        with lock:
            try:
                while True:
                    self._look()
                    with suppress(Empty):
                        return self._stops.get(timeout=LOOK_SECONDS)
            finally:
                self._end(list(self._running))

    def _look(self) -> None:
        agents = {agent.name or "": agent for agent in agents_here(unused_too=self._chose_wake)}
        self._end([name for name, process in self._running.items() if name not in agents or process.poll() is not None])
        for name, agent in agents.items():
            started_at, token = self._started.get(name, (0, ""))
            is_due = token != agent.token or time.monotonic() - started_at > RESTART_SECONDS
            # An agent may have a listener of its own, and is taken over when that ends.
            if name not in self._running and is_due and not is_listening(agent):
                self._start(name, agent)

    def _start(self, name: str, agent: Profile) -> None:
        self._started[name] = time.monotonic(), agent.token
        self._running[name] = process = subprocess.Popen(
            [self._program, "listen", f"--profile={name}", *self._wake_of(agent), *self._options],
            env={variable: value for variable, value in os.environ.items() if variable not in AGENT_VARIABLES},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        threading.Thread(target=self._pass_on, args=[name, process], daemon=True).start()

    def _wake_of(self, agent: Profile) -> list[str]:
        """Unless one way was chosen for all: as the agent's own listener last did, or else through its host."""
        if self._chose_wake:
            return []
        with Store(agent.state_dir()) as store:
            return choice.options() if (choice := last_choice(store)) else ["--wake=auto"]

    def _pass_on(self, name: str, process: subprocess.Popen[str]) -> None:
        for line in process.stdout or ():
            self._report(f"{name}: {line.rstrip()}")

    def _end(self, names: list[str]) -> None:
        processes = [self._running.pop(name) for name in names]
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait()
