"""Bringing entries up to date: those of 0.1.0, which name their agent, and those of an install that has moved."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from waypost.client.errors import LocalError
from waypost.client.folders.checkouts import Checkout, main_root_around, up_to_root
from waypost.client.folders.connections import Connections
from waypost.client.hosts import connecting
from waypost.client.hosts.entries import named_profiles, our_bridges
from waypost.client.hosts.settings_file import SettingsFile
from waypost.client.hosts.wiring import Wiring
from waypost.client.profiles import Profile, config_dir, find_profile, saved_profiles
from waypost.client.repository import is_tracked
from waypost.contract.host_setup import HOST_TITLES, HostName


class Update(NamedTuple):
    host: HostName
    # None for the user's own settings.
    project: Path | None
    fact: str
    # What is left for the user to do, if the entries could not be updated.
    fix: str | None = None


def update_entries(folder: Path, hosts: list[HostName], chosen: str | None = None) -> Iterator[Update]:
    """Those that hosts read in this folder. `chosen` is a profile that the user has named, and so vouches for."""
    above = up_to_root(folder) if Checkout.around(folder) else [folder]
    projects = [one for one in (*above, main_root_around(folder)) if one and one != Path.home()]
    for host in hosts:
        for project in [None] if host == "claude-desktop" else [*projects, None]:
            try:
                if update := _update(host, project, chosen if project in above else None):
                    yield update
            except (LocalError, OSError):
                # A file that can't be read is the host's own concern, until `connect` has to write to it.
                continue


def _update(host: HostName, project: Path | None, chosen: str | None) -> Update | None:
    saved = Wiring(host, "waypost", project).saved_files()
    named = {name for file in saved for name in named_profiles(file, host)}
    programs = [Path(words[0]) for file in saved for words in our_bridges(file).values()]
    if not (named or any(one.is_absolute() and not one.exists() for one in programs)):
        return None
    if not all(_uses_this_config_folder(file) for file in saved):
        return None
    connections = Connections.seen_from(project or Path.home())
    name = connections.folders.get(str(project), {}).get(host) if project else connections.everywhere.get(host)
    if named and not name:
        name = chosen if chosen in named else _vouched_for(host, project, saved)
    what = f"{HOST_TITLES[host]}'s entries in {project or 'your own settings'}"
    wiring = Wiring(host, connecting.program(), project)
    if agent := find_profile(name or ""):
        connecting.install(agent, host, project, wiring.files())
        return Update(host, project, f"{what} were brought up to date. The agent there is {name}.")
    if not (project or named) and connections.has_team(host):
        connecting.save(wiring.files())
        return Update(host, project, f"{what} were brought up to date.")
    if not (known := sorted(filter(find_profile, named))):
        return None
    command = shlex.join(
        ["waypost", "connect", host, "--install", "--profile", known[0], *["--global"] * (not project)]
    )
    fact = f"{what} name {' and '.join(known)}, but may have come from elsewhere, so they don't decide the agent."
    return Update(host, project, fact, f"If that is the agent there, run `{command}` there.")


def _uses_this_config_folder(file: SettingsFile) -> bool:
    """A profile of the same name in another config folder is another agent."""
    for place in our_bridges(file):
        named = file.get(*place, "env", "WAYPOST_CONFIG_DIR") or file.get(*place, "environment", "WAYPOST_CONFIG_DIR")
        if (named or os.environ.get("WAYPOST_CONFIG_DIR")) and named != str(config_dir()):
            return False
    return True


def _vouched_for(host: HostName, project: Path | None, files: list[SettingsFile]) -> str | None:
    """The agent that 0.1.0 connected here. A file that Git tracks proves nothing: a clone or a merge may bring it."""
    in_git = bool(project and Checkout.around(project))
    own = [file for file in files if not project or (in_git and file.path.exists() and not is_tracked(file.path))]
    names = {name for file in own for name in named_profiles(file, host)}
    if project and not names:
        names = {agent.name for agent in saved_profiles() if _was_noted(agent, host, project, by_connect=in_git)}
    return names.pop() if len(names) == 1 else None


def _was_noted(agent: Profile, host: HostName, project: Path, *, by_connect: bool) -> bool:
    """`connect` noted the folder alone. Any hook that names the agent notes it too, with a conversation."""
    noted = connecting.noted_conversation(agent, host)
    return noted.folder == str(project) and not (by_connect and noted.id)
