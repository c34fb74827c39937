"""`waypost disconnect`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waypost.cli.errors import UsageError
from waypost.cli.output import one_line, say
from waypost.client.folders.checkouts import Checkout
from waypost.client.folders.connections import Connections
from waypost.client.hosts import connecting
from waypost.client.hosts.connecting import Disconnected
from waypost.contract.host_setup import HOST_TITLES, HostName


def disconnect(
    host: HostName | None = None,
    /,
    *,
    team: bool = False,
    everywhere: Annotated[bool, Parameter(name="--global")] = False,
) -> None:
    """Take Waypost's entries out of this folder's settings, and forget its agent. The agent and its mail stay.

    Parameters
    ----------
    host
        The one host to disconnect; else all.
    team
        Disconnect every worktree of this repository, and make no more teammates. Committed entries stay.
    everywhere
        Take back `connect --global`.
    """
    if team and everywhere:
        raise UsageError("Give either --team or --global, not both.")
    hosts: list[HostName] = [host] if host else [one for one in HOST_TITLES if everywhere or one != "claude-desktop"]
    news = [line for one in hosts for line in _disconnect(one, team, everywhere or one == "claude-desktop")]
    for line in news or ["Nothing was connected here."]:
        say(one_line(line))
    if news:
        say("A host that is running keeps its tools until it is started anew.")


def _disconnect(host: HostName, team: bool, everywhere: bool) -> list[str]:
    if everywhere:
        return _told(host, "your other folders", connecting.disconnect_everywhere(host))
    here = Path.cwd()
    checkout, connections = Checkout.around(here), Connections.seen_from(here)
    if team:
        return _end_team(checkout, host) if checkout else []
    awaits_teammate = connections.awaits_teammate(here, host)
    folder = connections.connected_folder(here, host) or (checkout.root if checkout and awaits_teammate else here)
    news = [f"{HOST_TITLES[host]} gets no teammate in {folder}."] if awaits_teammate else []
    return news + _told(host, folder, connecting.disconnect_folder(folder, host))


def _end_team(checkout: Checkout, host: HostName) -> list[str]:
    """Committed entries are colleagues' too, and taking them out would leave a change in every worktree."""
    worktrees, users_files = connecting.end_team(checkout, host)
    news = _told(host, "", Disconnected(None, users_files))
    for worktree in worktrees:
        news += _told(host, worktree, connecting.disconnect_folder(worktree, host, keep_committed=True))
    return news


def _told(host: HostName, where: Path | str, done: Disconnected) -> list[str]:
    return [
        *(f"Took Waypost out of {file.path}" for file in done.changed),
        *(f"Left {file.path}, whose entries are committed. They name no agent." for file in done.left),
        *([f"{HOST_TITLES[host]} is no longer {done.agent} in {where}."] if done.agent else []),
    ]
