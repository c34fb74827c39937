"""`waypost connect`."""

import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waypost.cli.agent.wake_options import WakesPerHourOption
from waypost.cli.inputs import confirmed, on_terminal
from waypost.cli.options import ProfileOption, command_as
from waypost.cli.output import say, warn
from waypost.client.errors import LocalError, NotReached
from waypost.client.hosts.advice import ADVICE
from waypost.client.hosts.settings_file import SettingsFile
from waypost.client.hosts.wiring import Wiring
from waypost.client.listener import budget
from waypost.client.listener.conversation import Conversation, last_conversation, note_conversation
from waypost.client.listener.store import Store
from waypost.client.profiles import Profile, load_profile
from waypost.contract.errors import WaypostError
from waypost.contract.host_setup import HOST_TITLES, HostName


def connect(
    host: HostName,
    /,
    *,
    install: bool = False,
    everywhere: Annotated[bool, Parameter(name="--global")] = False,
    approve: Annotated[bool | None, Parameter(negative="--no-approve")] = None,
    wakes_per_hour: WakesPerHourOption = None,
    profile: ProfileOption = None,
) -> None:
    """Print an agent host's MCP entry and wake hooks, or merge them into its settings. The token stays in the profile.

    Parameters
    ----------
    host
        The program that the agent runs in.
    install
        Merge them into the settings of the project in the current folder.
    everywhere
        Use your own settings, which hold in every project, as for a personal assistant.
    approve
        Let the host call Waypost's tools without asking, which an agent needs when nobody is watching.
    """
    agent = load_profile(profile)
    if not agent.name:
        raise LocalError("A host's settings name a profile, so that they hold no token. Save one: `waypost login URL`.")
    advice = ADVICE[host]
    project = None if everywhere or host == "claude-desktop" else Path.cwd()

    def planned(approved: bool) -> list[SettingsFile]:
        return Wiring(host, _program(), agent.name or "", project, approved, blank=not install).files()

    files = planned(bool(approve))
    unapproved = [file.text for file in files] != [file.text for file in planned(True)]
    if unapproved and install and approve is None and _asked_to_approve(host):
        files, unapproved = planned(True), False

    if install:
        _save(files)
        _prepare_waking(agent, host, project, wakes_per_hour)
        say(f"\n{advice.next_step}")
    else:
        for file in files:
            say(f"Add to {file.path}:\n\n{file.text.strip()}\n")
        say("Nothing was changed. With --install, this is merged in for you.")
    if unapproved:
        say("Add --approve to let it call Waypost's tools without asking, which it needs when nobody is watching.")
    say(advice.waking.format(listen=command_as(agent.name, "listen")))
    _warn_of_rights(agent)


def _program() -> str:
    if not (found := shutil.which("waypost", path=sysconfig.get_path("scripts")) or shutil.which("waypost")):
        raise LocalError("The `waypost` program is not on the PATH, so a host couldn't start it.")
    return str(Path(found).absolute())


def _asked_to_approve(host: HostName) -> bool:
    question = f"Let {HOST_TITLES[host]} call Waypost's tools without asking each time?"
    return on_terminal() and sys.stderr.isatty() and confirmed(question)


def _save(files: list[SettingsFile]) -> None:
    for file in files:
        if file.changed:
            file.save()
        say(f"{'Wrote' if file.changed else 'Already set up in'} {file.path}")


def _prepare_waking(agent: Profile, host: HostName, project: Path | None, wakes_per_hour: int | None) -> None:
    with Store(agent.state_dir()) as store:
        if project and last_conversation(store, host).folder != str(project):
            note_conversation(store, host, Conversation(folder=str(project)))
        if wakes_per_hour:
            budget.set_limit(store, wakes_per_hour)


def _warn_of_rights(agent: Profile) -> None:
    try:
        with agent.client(timeout=3) as client:
            me = client.describe()
    except (NotReached, WaypostError) as fault:
        warn(f"The profile could not be checked. {fault} `waypost doctor` says more.")
        return
    if "message.read" not in me.scopes:
        warn(
            f"{me.handle} is send-only: it can't read mail, and nothing will wake it. "
            f"The owner can change that with `waypost agent set {shlex.quote(me.handle)} --preset assistant`."
        )
