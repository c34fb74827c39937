"""Connecting a host in a folder to an agent, and taking that back. The commands only add the words."""

import shutil
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from waypost.client.errors import LocalError
from waypost.client.folders import conversations
from waypost.client.folders.checkouts import Checkout, main_root_around
from waypost.client.folders.connections import Connections
from waypost.client.hosts.entries import named_profiles, our_bridges, our_hooks, remove_entries
from waypost.client.hosts.settings_file import SettingsFile
from waypost.client.hosts.wiring import Wiring
from waypost.client.listener.conversation import Conversation, begin_in, last_conversation, note_conversation
from waypost.client.listener.store import Store
from waypost.client.profiles import Profile, find_profile
from waypost.client.repository import as_committed
from waypost.contract.host_setup import HOST_TITLES, HostName


class Disconnected(NamedTuple):
    # The profile that the host had been.
    agent: str | None
    changed: list[SettingsFile]
    # Files that keep their entries, because those are committed.
    left: list[SettingsFile] = []


def program() -> str:
    if not (found := shutil.which("waypost", path=sysconfig.get_path("scripts")) or shutil.which("waypost")):
        raise LocalError("The `waypost` program is not on the PATH, so a host couldn't start it.")
    return str(Path(found).absolute())


def install(
    agent: Profile, host: HostName, project: Path | None, files: list[SettingsFile], *, wakes_there: bool = True
) -> None:
    """Make this the host's agent in a project, or with None everywhere, and save what `Wiring.files` gave.

    Without `wakes_there`, `--wake auto` starts nothing in the project until the host's hooks have run in it.
    """
    name = agent.name or ""
    # The map comes first: entries that name no agent do nothing without it.
    with Connections.changing(project or Path.home()) as connections:
        if project:
            connections.connect(project, host, name)
        else:
            connections.everywhere[host] = name
    save(files)
    if project and wakes_there:
        with Store(agent.state_dir()) as store:
            begin_in(store, host, project)


def save(files: list[SettingsFile]) -> None:
    for file in files:
        if file.changed:
            file.save()


def is_connected(agent: Profile) -> bool:
    """Anywhere on this machine. 0.1.0 kept no map, but noted each host's folder for the listener."""
    connections = Connections.read()
    if agent.name in connections.everywhere.values() or connections.places_of(agent.name or ""):
        return True
    return any(Path(folder).is_dir() for host in HOST_TITLES if (folder := noted_conversation(agent, host).folder))


def noted_conversation(agent: Profile, host: HostName) -> Conversation:
    # Opening the store would make a profile that was never used here look as if it had been.
    if not agent.was_used():
        return Conversation()
    with Store(agent.state_dir()) as store:
        return last_conversation(store, host)


def disconnect_folder(folder: Path, host: HostName, *, keep_committed: bool = False) -> Disconnected:
    with Connections.changing(folder) as connections:
        name = connections.agent_at(folder, host)
        # Claude Code and Codex run the main checkout's hooks in its other worktrees too.
        others = [Path(one) for one, agents in connections.folders.items() if agents.get(host)]
        is_shared = host in ("claude-code", "codex") and folder in map(main_root_around, others)
        files = _without_entries(host, folder, keep_hooks=is_shared)
        left = [file for file in files if keep_committed and _has_committed_entries(file, host)]
        changed = [file for file in files if file not in left]
        connections.disconnect(folder, host)
    _forget(name, host, folder)
    save(changed)
    return Disconnected(name, changed, left)


def _has_committed_entries(file: SettingsFile, host: HostName) -> bool:
    """Entries of 0.1.0 don't count: they name their agent, and would go on acting as it."""
    with suppress(LocalError):
        committed = SettingsFile(file.path, file.syntax, content=as_committed(file.path))
        if our_bridges(committed) or our_hooks(committed, host):
            return not named_profiles(SettingsFile(file.path, file.syntax), host)
    return False


def disconnect_everywhere(host: HostName) -> Disconnected:
    with Connections.changing(Path.home()) as connections:
        name = connections.everywhere.pop(host, None)
        files = _users_files_unless_needed(connections, host)
    _forget(name, host, None)
    save(files)
    return Disconnected(name, files)


def end_team(checkout: Checkout, host: HostName) -> tuple[list[Path], list[SettingsFile]]:
    """Returns the worktrees that are still to be disconnected, and the user's own files that were changed."""
    with Connections.changing(checkout.root) as connections:
        if not (team := connections.team_at(checkout.root)) or host not in team.hosts:
            return [], []
        worktrees = [Path(one) for one in connections.folders if connections.team_at(Path(one)) is team]
        # The main checkout goes last, since it keeps its hooks while another worktree is connected.
        worktrees.sort(key=lambda one: main_root_around(one) is None)
        team.hosts.remove(host)
        connections.teams = {mark: one for mark, one in connections.teams.items() if one.hosts}
        files = _users_files_unless_needed(connections, host)
    save(files)
    return worktrees, files


def _users_files_unless_needed(connections: Connections, host: HostName) -> list[SettingsFile]:
    is_needed = host in connections.everywhere or connections.has_team(host)
    return [] if is_needed else _without_entries(host, None)


def _without_entries(host: HostName, project: Path | None, *, keep_hooks: bool = False) -> list[SettingsFile]:
    files = Wiring(host, "waypost", project).saved_files()
    for file in files:
        remove_entries(file, host, keep_hooks=keep_hooks)
    return [file for file in files if file.changed]


def _forget(name: str | None, host: HostName, folder: Path | None) -> None:
    """So that neither an open conversation nor a wake goes on as that agent there."""
    if agent := find_profile(name or ""):
        conversations.forget(name or "", host, folder)
        with Store(agent.state_dir()) as store:
            if not folder or Path(last_conversation(store, host).folder or "").is_relative_to(folder):
                note_conversation(store, host, Conversation())
