"""`group`: handles that stand for several agents."""

from typing import Annotated

from cyclopts import App, Parameter

from waypost.cli.output import count, one_line, say, show_json, show_table, warn
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.client.errors import LocalError
from waypost.client.owner import OwnerClient
from waypost.contract.identity import TEAM_HANDLES
from waypost.contract.owner.teams import ChangedGroup

group = App(name="group", help="Groups: handles that stand for their members. Every Space has `team`.")

Handle = Annotated[str, Parameter(name="GROUP", help="The group's handle or id.")]
Member = Annotated[str, Parameter(help="An agent's handle or id.")]
Members = Annotated[str, Parameter(help="Agents' handles or ids.")]


@group.command
def add(handle: str, /, *members: Members, description: str = "", options: InSpace = IN_SPACE) -> None:
    """Create a group.

    Args:
        handle: What others address it by.
        description: One line that tells agents what it is for.
    """
    with options.owner() as owner:
        _show(owner, owner.create_group(handle, member_ids=list(members), description=description), options.json)


@group.command(name="list")
def list_groups(*, options: InSpace = IN_SPACE) -> None:
    """List the groups with their members."""
    with options.owner() as owner:
        groups = owner.list_groups()
    if options.json:
        return show_json(groups)
    names = {id_: actor.handle + (" (disabled)" if actor.disabled else "") for id_, actor in groups.actors.items()}
    show_table(
        ["HANDLE", "ID", "MEMBERS", "DESCRIPTION"],
        (
            [one.handle, one.group_id, ", ".join(sorted(names[id_] for id_ in one.member_ids)) or None, one.description]
            for one in groups.items
        ),
    )
    if outside := ", ".join(names[id_] for id_ in groups.outside_team_ids):
        say()
        say(one_line(f"Teammates outside the team: {outside}. `waypost group fill-team` puts them in."))


@group.command
def join(handle: Handle, member: Member, /, *members: Members, options: InSpace = IN_SPACE) -> None:
    """Put agents in a group. They get its Collections and its earlier mail, and owe nothing for that."""
    with options.owner() as owner:
        _show(owner, owner.change_group(handle, add=[member, *members]), options.json)


@group.command
def leave(handle: Handle, member: Member, /, *members: Members, options: InSpace = IN_SPACE) -> None:
    """Take agents out of a group."""
    with options.owner() as owner:
        _show(owner, owner.change_group(handle, remove=[member, *members]), options.json)


@group.command
def fill_team(*, options: InSpace = IN_SPACE) -> None:
    """Put every agent with a teammate's rights in the team, except those that you left out or took out."""
    with options.owner() as owner:
        groups = owner.list_groups()
        team = next(one for one in groups.items if one.is_team)
        _show(owner, owner.change_group(team.group_id, add=groups.outside_team_ids), options.json)


@group.command
def remove(handle: Handle, /, *, options: InSpace = IN_SPACE) -> None:
    """Remove a group that has no unfinished task. Its mail stays."""
    with options.owner() as owner:
        removed = owner.remove_group(handle)
    if options.json:
        return show_json(removed)
    say(one_line(f"Removed {handle}. Its mail stays, and its handle is free again."))


def require_no_group_called(owner: OwnerClient, name: str) -> None:
    """For a new agent's name. Whoever types `invite team` means the group, and would get an agent `team-2`."""
    typed = name.removeprefix("@").casefold()
    for one in owner.list_groups().items:
        if typed == one.handle.casefold() or (one.is_team and typed in TEAM_HANDLES):
            advice = f"Name the agent itself, and put it in with `waypost group join {one.handle} NAME`."
            raise LocalError(f"{name} names a group. {advice} For an agent of this name, give it another --handle.")


def _show(owner: OwnerClient, changed: ChangedGroup, json: bool) -> None:
    if json:
        return show_json(changed)
    handles = {id_: actor.handle for id_, actor in owner.list_groups().actors.items()}
    members = ", ".join(sorted(handles.get(id_, id_) for id_ in changed.member_ids))
    say(one_line(f"{changed.handle} has {count(len(changed.member_ids), 'member')}{members and ': '}{members}."))
    for id_, number in changed.withheld.items():
        warn(one_line(f"The privacy rules keep {count(number, 'earlier message')} from {handles.get(id_, id_)}."))
