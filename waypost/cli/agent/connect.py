"""`waypost connect`."""

import shlex
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from waypost.cli.agent.folder_agent import check_owners_machine, join_team
from waypost.cli.agent.wake_options import WakesPerHourOption
from waypost.cli.errors import UsageError
from waypost.cli.inputs import confirmed, on_terminal
from waypost.cli.options import DataOption, ProfileOption, SpaceOption, command_as
from waypost.cli.output import one_line, say, warn
from waypost.client.errors import LocalError, NotReached
from waypost.client.folders.checkouts import Checkout
from waypost.client.folders.connections import Connections
from waypost.client.hosts import connecting
from waypost.client.hosts.advice import ADVICE
from waypost.client.hosts.updating import update_entries
from waypost.client.hosts.wiring import ASKING_HOSTS, Wiring
from waypost.client.listener import budget
from waypost.client.listener.store import Store
from waypost.client.profiles import Profile, chosen_profile, find_profile, load_profile, profile_names, read_profile
from waypost.contract.errors import WaypostError
from waypost.contract.host_setup import HOST_TITLES, HostName

_WHILE_ASKING: dict[HostName, str] = {
    "claude-code": "Its terminal shows them too, and the first answer wins.",
    "codex": "Its terminal shows no prompt meanwhile, and Esc ends the turn.",
    "opencode": "That needs it to be started with `--port 4096`.",
}


def connect(
    host: HostName,
    /,
    *,
    install: bool = False,
    team: bool = False,
    everywhere: Annotated[bool, Parameter(name="--global")] = False,
    approve: Annotated[bool | None, Parameter(negative="--no-approve")] = None,
    ask_owner: Annotated[bool | None, Parameter(negative="--no-ask-owner")] = None,
    wakes_per_hour: WakesPerHourOption = None,
    profile: ProfileOption = None,
    data: DataOption = None,
    space: SpaceOption = None,
) -> None:
    """Print an agent host's MCP entry and wake hooks, or merge them into its settings. The token stays in the profile.

    Parameters
    ----------
    host
        The program that the agent runs in.
    install
        Merge them into the settings of the project in the current folder. If it has no agent, one is made.
    team
        Make each worktree of this repository, existing or new, a teammate of its own when the host first starts in it.
    everywhere
        Use your own settings, which hold in every project, as for a personal assistant.
    approve
        Let the host call Waypost's tools without asking, which an agent needs when nobody is watching.
    ask_owner
        Send the host's permission prompts to the owner's inbox. For Claude Code, Codex and OpenCode.
    """
    if ask_owner and host not in ASKING_HOSTS:
        raise UsageError(f"--ask-owner is for Claude Code, Codex and OpenCode, and not for {HOST_TITLES[host]}.")
    if team and (everywhere or not install or host == "claude-desktop"):
        raise UsageError("--team goes with --install, in a repository: not with --global or Claude Desktop.")
    chosen = chosen_profile(profile)
    if chosen and not chosen.name:
        raise LocalError("A host's agent is a saved profile, so that its settings hold no token: `waypost login URL`.")
    folder = None if everywhere or host == "claude-desktop" else Path.cwd()
    # A new worktree has no settings of its own, so a team's go into the user's.
    wiring = Wiring(host, connecting.program(), None if team else folder, bool(approve), ask_owner=ask_owner)
    if not install:
        return _show(wiring, chosen or load_profile())
    # This also refuses a file that can't be added to, before anything is made or changed.
    if _lacks_approval(wiring) and approve is None and _asked_to_approve(host):
        wiring = replace(wiring, approve=True)
    _update_older_entries(host, folder, chosen)
    if team:
        agent, folder = _start_team(host, chosen, data, space, wakes_per_hour)
    else:
        agent = chosen or _agent_at(folder, host) or _new_agent(host, folder, data, space)
    return _install_for(agent, folder, wiring, wakes_per_hour)


def _install_for(agent: Profile, folder: Path | None, wiring: Wiring, wakes_per_hour: int | None = None) -> None:
    """Connect an agent in a folder, or with None everywhere, and say what is left to do."""
    files, for_team = wiring.files(), bool(folder and not wiring.project)
    # A team is often made from its owner's own checkout, where no agent should start unasked. OpenCode has no hooks to
    # say that it has started, but a wake never starts it either.
    connecting.install(agent, wiring.host, folder, files, wakes_there=not for_team or wiring.host == "opencode")
    for file in files:
        say(f"{'Wrote' if file.changed else 'Already set up in'} {file.path}")
    if wakes_per_hour:
        with Store(agent.state_dir()) as store:
            budget.set_limit(store, wakes_per_hour)
    where = f"in {folder}" if folder else "wherever a folder has no agent of its own"
    say(one_line(f"{HOST_TITLES[wiring.host]} is {agent.handle or agent.name} {where}."))
    say(f"\n{ADVICE[wiring.host].next_step}")
    _advise(agent, wiring, for_team=for_team)


def _show(wiring: Wiring, agent: Profile) -> None:
    """Pasting changes nothing in the map of folders, so these entries name the profile."""
    wiring = replace(wiring, blank=True, profile=agent.name)
    for file in wiring.files():
        say(f"Add to {file.path}:\n\n{file.text.strip()}\n")
    say("Nothing was changed. With --install, this is merged in for you, in a form that names no agent.")
    _advise(agent, wiring)


def _advise(agent: Profile, wiring: Wiring, *, for_team: bool = False) -> None:
    if _lacks_approval(wiring):
        say("Add --approve to let it call Waypost's tools without asking, which it needs when nobody is watching.")
    _say_what_holds_everywhere(wiring)
    if wiring.ask_owner:
        say(f"Its permission prompts go to the owner's inbox. {_WHILE_ASKING[wiring.host]}")
        say("An agent that can read the admin secret can approve itself: see docs/permission-prompts.md.")
    advice = ADVICE[wiring.host]
    say((for_team and advice.waking_a_team) or advice.waking.format(listen=command_as(agent.name, "listen")))
    _warn_of_rights(agent)


def _say_what_holds_everywhere(wiring: Wiring) -> None:
    """A host adds the user's own settings to a project's, so a project can't turn these off."""
    if not wiring.project:
        for option in ["--approve"] * wiring.approve + ["--ask-owner"] * bool(wiring.ask_owner):
            say(f"{option} is in your own settings, so it holds in every folder that you connect to this host.")
    elif wiring.ask_owner is False and wiring.host != "opencode" and _users_settings_ask_owner(wiring):
        warn(
            "Your own settings have --ask-owner too, from --team or --global, and that still holds here. "
            "Run that command again with --no-ask-owner."
        )


def _users_settings_ask_owner(wiring: Wiring) -> bool:
    # A file of the user's that can't be parsed is no reason to fail in a project.
    with suppress(LocalError):
        return _would_change(replace(wiring, project=None, ask_owner=None), ask_owner=False)
    return False


def _lacks_approval(wiring: Wiring) -> bool:
    lacks = _would_change(wiring, approve=True)
    # These add the user's own settings to a project's, so an approval in either is enough.
    if lacks and wiring.host in ("claude-code", "codex"):
        with suppress(LocalError):
            return _would_change(replace(wiring, project=None, ask_owner=None), approve=True)
    return lacks


def _would_change(wiring: Wiring, **options: Any) -> bool:
    return [file.text for file in wiring.files()] != [file.text for file in replace(wiring, **options).files()]


def _asked_to_approve(host: HostName) -> bool:
    question = f"Let {HOST_TITLES[host]} call Waypost's tools without asking each time?"
    return on_terminal() and sys.stderr.isatty() and confirmed(question)


def _update_older_entries(host: HostName, folder: Path | None, chosen: Profile | None) -> None:
    for update in update_entries(folder or Path.home(), [host], chosen and chosen.name):
        # The folder's own entries are about to be replaced anyway.
        if not (chosen and update.project == folder):
            warn(one_line(f"{update.fact} {update.fix or ''}"))


def _agent_at(folder: Path | None, host: HostName) -> Profile | None:
    """The agent that the folder has, for this host or another; else the only one saved, if it is connected nowhere."""
    connections = Connections.seen_from(folder or Path.home())
    if folder:
        name = connections.agent_at(folder, host) or next(iter(connections.agents_at(folder).values()), None)
    else:
        name = connections.everywhere.get(host) or next(iter(connections.everywhere.values()), None)
    if agent := find_profile(name or ""):
        return agent
    if folder and connections.team_at(folder):
        return _say_joined(join_team(folder, host))
    if len(names := profile_names()) == 1 and not connecting.is_connected(only := read_profile(names[0])):
        return only
    return None


def _new_agent(host: HostName, folder: Path | None, data: Path | None, space: str | None) -> Profile:
    try:
        check_owners_machine()
        from waypost.cli.owner.folder_agents import make_agent

        agent = make_agent(folder.name if folder else host, "assistant", data, space)
    except (LocalError, NotReached) as fault:
        saved = f"Pass --profile with one of: {', '.join(profile_names())}." if profile_names() else ""
        advice = saved or "Ask the owner for an invitation, and run `waypost join CODE`."
        raise type(fault)(f"There is no agent here, and none could be made. {fault} {advice}") from None
    say(f"Created {agent.handle}, an assistant: it may read its mail, and write to you alone.")
    return agent


def _start_team(
    host: HostName, chosen: Profile | None, data: Path | None, space: str | None, wakes_per_hour: int | None
) -> tuple[Profile, Path]:
    """Returns this worktree's agent and root."""
    if not ((checkout := Checkout.around(Path.cwd())) and checkout.is_known_to_its_repository):
        raise LocalError("--team needs a Git repository. If this worktree was moved, run `git worktree repair` in it.")
    check_owners_machine()
    from waypost.cli.owner.folder_agents import new_team

    team = new_team(data, space)._replace(wakes_per_hour=wakes_per_hour)
    with Connections.changing(checkout.root) as connections:
        connections.add_to_team(checkout, host, team)
    had_agent = chosen or connections.agents_at(checkout.root)
    agent = chosen or join_team(checkout.root, host)
    if had_agent:
        _warn_if_in_no_group(agent)
    else:
        _say_joined(agent)
    say(f"Each worktree of this repository becomes a teammate when {HOST_TITLES[host]} first starts in it.")
    return agent, checkout.root


def _say_joined(agent: Profile) -> Profile:
    say(f"{agent.handle} is a teammate: it may write to you and to other agents, and take the team's tasks.")
    return agent


def _warn_if_in_no_group(agent: Profile) -> None:
    with suppress(NotReached, WaypostError), agent.client(timeout=3) as client:
        if not (me := client.describe()).groups:
            handle = shlex.quote(me.handle)
            warn(
                f"This worktree keeps its agent, {me.handle}, which is not in the team. For that, run "
                f"`waypost agent set {handle} --preset teammate`, and `waypost group join team {handle}`."
            )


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
