"""The ways to wake an agent. Each hands over the fixed notice and nothing else."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import httpx

from waypost.client.folders.connections import Connections
from waypost.client.listener.conversation import last_conversation, working_host
from waypost.client.listener.notice import Notice
from waypost.client.listener.resuming import begin_anew, resumption
from waypost.client.listener.store import Store
from waypost.client.listener.waking import Adapter, WakeFailed
from waypost.client.profiles import Profile
from waypost.contract.host_setup import HostName

AdapterName = Literal["auto", "command", "claude", "codex", "opencode", "tmux"]

OPENCODE_URL = "http://127.0.0.1:4096"
DEFAULT_TIMEOUT_SECONDS = 3600
_SHELLS = {"sh", "ash", "bash", "dash", "zsh", "fish", "ksh", "csh", "tcsh", "nu", "pwsh"}
_OUTPUT_BYTES = 4000
_HOSTS_ADAPTERS: dict[HostName, AdapterName] = {"claude-code": "claude", "codex": "codex", "opencode": "opencode"}


class WakeChoice(NamedTuple):
    adapter: AdapterName
    # The shell command, the tmux pane or OpenCode's address.
    target: str = ""
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS

    def options(self) -> list[str]:
        """As `waypost listen` takes it."""
        target = f"--wake-{'command' if self.adapter == 'command' else 'target'}={self.target}"
        return [f"--wake={self.adapter}", f"--wake-timeout={self.timeout_seconds}", *[target] * bool(self.target)]


def note_choice(store: Store, choice: WakeChoice) -> None:
    store.set_note("wake_choice", list(choice))


def last_choice(store: Store) -> WakeChoice | None:
    return WakeChoice(*noted) if (noted := store.note("wake_choice")) else None


def opencode_auth() -> tuple[str, str] | None:
    password = os.environ.get("OPENCODE_SERVER_PASSWORD")
    return (os.environ.get("OPENCODE_SERVER_USERNAME", "opencode"), password) if password else None


class Ended(NamedTuple):
    program: str
    status: int
    output: str

    def failed_with(self, words: str) -> bool:
        return self.status != 0 and words in self.output

    def check(self) -> str:
        if self.status:
            raise WakeFailed(f"{self.program} ended with status {self.status}.", self.output)
        return self.output


@dataclass(frozen=True)
class Adapters:
    profile: Profile
    choice: WakeChoice
    report: Callable[[str], None]

    def chosen(self) -> Adapter | None:
        """None for `auto`, while the agent is connected to no host that can be woken."""
        name = self._hosts_adapter() if self.choice.adapter == "auto" else self.choice.adapter
        return Adapter(name, getattr(self, name)) if name else None

    def _hosts_adapter(self) -> AdapterName | None:
        everywhere = [host for host, name in Connections.read().everywhere.items() if name == self.profile.name]
        with Store(self.profile.state_dir()) as store:
            hosts: list[HostName] = [
                host for host in _HOSTS_ADAPTERS if host in everywhere or last_conversation(store, host).folder
            ]
            hosts.sort(key=lambda host: host != working_host(store))
        return _HOSTS_ADAPTERS[hosts[0]] if hosts else None

    def command(self, notice: Notice) -> None:
        variables = {
            "WAYPOST_NOTICE": notice.text,
            "WAYPOST_UNREAD": str(notice.unread),
            "WAYPOST_OWED": str(notice.owed),
            "WAYPOST_CLAIMABLE": str(notice.claimable),
        }
        if self.profile.name:
            variables["WAYPOST_PROFILE"] = self.profile.name
        if output := self._run(self.choice.target, stdin=f"{notice.text}\n", variables=variables).check():
            self.report(output)

    def claude(self, notice: Notice) -> None:
        conversation_id, folder, variables = resumption(self.profile, "claude-code")
        run = partial(self._run, folder=folder, variables=variables)
        resume = ["--resume", conversation_id] if conversation_id else []
        ended = run(["claude", "-p", *resume, notice.text])
        # Claude Code keeps no conversation that had no prompt, and deletes old ones.
        if resume and ended.failed_with("No conversation found"):
            begin_anew(self.profile, "claude-code", folder)
            ended = run(["claude", "-p", notice.text])
        ended.check()

    def codex(self, notice: Notice) -> None:
        thread, folder, variables = resumption(self.profile, "codex")
        run = partial(self._run, folder=folder, variables=variables)
        # Unless told to wait, Codex begins its turn without the tools of a server that is slow to start.
        execute = ["codex", "exec", "--skip-git-repo-check", "-c", "mcp_optional_startup_grace_ms=30000"]
        # Otherwise it resumes in the folder that it last had, which may have been moved, and has no tools there.
        execute += ["--cd", folder]
        ended = run([*execute, *(["resume", thread] if thread else []), notice.text])
        # An open conversation can only be queued to. Queueing to a closed one succeeds too, but wakes nobody.
        if thread and ended.failed_with("already has an active writer"):
            ended = run(["codex", "queue", "--thread", thread, "--message", notice.text])
        elif thread and ended.failed_with("no rollout found"):
            begin_anew(self.profile, "codex", folder)
            ended = run([*execute, notice.text])
        ended.check()

    def opencode(self, notice: Notice) -> None:
        auth = opencode_auth()
        place = {"directory": resumption(self.profile, "opencode").folder}
        url = self.choice.target or OPENCODE_URL
        try:
            with httpx.Client(base_url=url, auth=auth, params=place, timeout=60, trust_env=False) as server:
                # The one that was used last comes first.
                sessions = server.get("/session", params={"roots": "true", "limit": 1}).raise_for_status().json()
                session = sessions[0] if sessions else server.post("/session", json={}).raise_for_status().json()
                prompt = {"parts": [{"type": "text", "text": notice.text}]}
                server.post(f"/session/{session['id']}/prompt_async", json=prompt).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError) as fault:
            advice = f"{url}: {fault}. Start OpenCode with --port 4096, or give its address as --wake-target."
            raise WakeFailed("OpenCode's server didn't take the notice.", advice) from None

    def tmux(self, notice: Notice) -> None:
        self._check_pane()
        shown_before = self._times_shown(notice)
        buffer = f"waypost-{os.getpid()}"
        self._tmux("set-buffer", "-b", buffer, notice.text)
        # As a paste, so that no character answers an open question, and Enter only once a prompt has taken the text.
        self._tmux("paste-buffer", "-p", "-d", "-b", buffer, "-t", self.choice.target)
        sightings = 0
        for _ in range(16):
            time.sleep(0.3)
            sightings = sightings + 1 if self._times_shown(notice) > shown_before else 0
            # Gemini CLI takes an Enter that closely follows a paste for a line break.
            if sightings == 3:
                self._tmux("send-keys", "-t", self.choice.target, "Enter")
                return
        raise WakeFailed("The pane didn't take the notice. It may be waiting for an answer to a question.")

    def _check_pane(self) -> None:
        # For a pane that doesn't exist, `display-message` would answer for another.
        self._tmux("has-session", "-t", self.choice.target)
        facts = "#{pane_in_mode} #{pane_tty} #{pane_current_command}"
        in_mode, terminal, program = self._tmux("display-message", "-p", "-t", self.choice.target, facts).split(" ", 2)
        if in_mode != "0":
            raise WakeFailed("Someone is scrolling in the pane.")
        if program in _SHELLS:
            # A shell that only wraps the agent shares the foreground with it, which `ps` marks with a plus.
            rows = [
                row.split(None, 1)
                for row in self._run(["ps", "-o", "stat=,comm=", "-t", terminal]).check().splitlines()
            ]
            if all(Path(name).name.lstrip("-") in _SHELLS for state, name in rows if "+" in state):
                raise WakeFailed("The pane shows a shell, not an agent.")

    def _times_shown(self, notice: Notice) -> int:
        screen = self._tmux("capture-pane", "-p", "-S", "-20", "-t", self.choice.target)
        return _letters(screen).count(_letters(notice.text))

    def _tmux(self, *arguments: str) -> str:
        return self._run(["tmux", *arguments], output_bytes=1 << 20).check()

    def _run(
        self,
        command: str | list[str],
        folder: str | None = None,
        *,
        stdin: str = "",
        variables: dict[str, str] | None = None,
        output_bytes: int = _OUTPUT_BYTES,
    ) -> Ended:
        """Text is run by the shell. Only the end of the output is kept."""
        program = "The wake command" if isinstance(command, str) else command[0]
        # A file, not a pipe: what the command leaves running in the background mustn't keep the wake from ending.
        with tempfile.TemporaryFile() as output:
            try:
                process = subprocess.Popen(
                    # Windows looks only for an .exe by itself, and npm installs `codex.cmd`.
                    command if isinstance(command, str) else [shutil.which(program) or program, *command[1:]],
                    shell=isinstance(command, str),
                    cwd=folder,
                    env=os.environ | (variables or {}),
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as fault:
                raise WakeFailed(f"{program} couldn't be started.", f"{fault.filename}: {fault.strerror}.") from None
            try:
                process.communicate(stdin.encode(), self.choice.timeout_seconds)
            except subprocess.TimeoutExpired:
                raise WakeFailed(f"{program} was stopped after {self.choice.timeout_seconds:g} s.") from None
            finally:
                _stop(process)
            output.seek(max(0, output.seek(0, os.SEEK_END) - output_bytes))
            return Ended(program, process.returncode, output.read().decode(errors="replace").strip())


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End a program that is still running, and whatever it has started."""
    if os.name == "posix" and process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)
        try:
            process.wait(3)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    # A signal that interrupts Popen's own wait can leave its lock held, and a wait with no limit would then never end.
    with suppress(subprocess.TimeoutExpired):
        process.wait(3)


def _letters(text: str) -> str:
    """Without the spaces, line breaks and borders that a terminal program puts around it."""
    return "".join(filter(str.isalnum, text))
