"""`agent`: the owner's control of agents."""

import shlex
from typing import Annotated

from cyclopts import App, Parameter

from waypost.cli.errors import UsageError
from waypost.cli.inputs import confirmed
from waypost.cli.options import CursorOption, LimitOption
from waypost.cli.output import (
    count,
    local_time,
    one_line,
    say,
    show_facts,
    show_json,
    show_json_list,
    show_more,
    show_table,
    warn,
)
from waypost.cli.owner.edits import Description, NewName, show_edited
from waypost.cli.owner.folder_agents import profile_for
from waypost.cli.owner.groups import require_no_group_called
from waypost.cli.owner.owner_access import IN_SPACE, InSpace, find_actor
from waypost.cli.owner.reissuing import issue_with_profiles, rotate_with_profiles, secret_of
from waypost.cli.owner.token import NowOption, show_tokens
from waypost.client.connection import every
from waypost.client.errors import LocalError
from waypost.client.owner import OwnerClient
from waypost.client.profiles import prepare_profiles, profile_path, saved_profiles
from waypost.contract.host_setup import HOST_TITLES
from waypost.contract.owner.inspection import ObligationRow
from waypost.contract.owner.provisioning import ActorName, Preset

agent = App(name="agent", help="Agents: who they are, what they may do, and what they owe.")

Name = Annotated[str, Parameter(name="NAME", help="The agent's handle, name or id.")]

_PRESET_MEANINGS = {
    "report": "It may write to you, and can't read mail.",
    "assistant": "It may read its mail, and write to you alone.",
    "teammate": "It may read its mail, write to everyone in the Space, and use its own and shared Collections.",
}


@agent.command
def add(
    name: str,
    /,
    *,
    preset: Preset = "report",
    memory: bool = False,
    no_team: bool = False,
    handle: str | None = None,
    description: str | None = None,
    profile: str | None = None,
    show_token: bool = False,
    options: InSpace = IN_SPACE,
) -> None:
    """Create an agent, save its profile, and say how to connect it.

    Args:
        name: Its name, in any script.
        preset: Its rights: report only writes to you, assistant also reads, teammate also writes to other agents.
        memory: Also give it a memory Collection.
        no_team: Keep a teammate out of the group `team`, as suits a caller from outside.
        handle: What others address it by; else derived from the name.
        description: One line that tells other agents what it is for.
        profile: The name to save the profile under; else the handle.
        show_token: Also print the token, for a program that takes it in its own settings.
    """
    # The token is given once, so it must have somewhere to go.
    prepare_profiles()
    if profile and profile_path(profile).exists():
        raise LocalError(f"A profile named {profile} exists. Choose another name.")
    with options.owner() as owner:
        if not handle:
            _check_name_is_free(owner, name)
        new = owner.create_agent(
            name, handle=handle, description=description, preset=preset, memory=memory, team=not no_team
        )
        issued = secret_of(owner, new)
    saved = profile_for(new, issued, options)._replace(name=profile, is_shown=show_token).save_new()
    profile, url = saved.name or "", saved.url
    if options.json:
        return show_json(new.model_dump() | issued.model_dump() | {"profile": profile})
    say(f"Created {new.handle}. {_PRESET_MEANINGS[preset]}")
    if preset == "teammate" and not no_team:
        say("It is in the team, so it can read the team's earlier mail and claim its tasks.")
    if preset == "report":
        more = options.command("agent", "set", new.handle, "--preset", "teammate", *(["--memory"] if memory else []))
        say(f"For more rights: {more}")
    say(f"Its token is in the profile {profile_path(profile)}" + (f"\nToken: {issued.token}" if show_token else ""))
    say(f"\nTo connect a host, run this in the project's folder. HOST is one of {', '.join(HOST_TITLES)}.")
    say(f"  waypost connect HOST --profile {shlex.quote(profile)} --install")
    say(f"From a shell:\n  waypost send --profile {shlex.quote(profile)} -s Hello -m 'My first message.'")
    say(f"Any other MCP client: {url}/mcp, with the header `Authorization: Bearer TOKEN`.")
    say(f"For another machine: {options.command('invite', new.handle)}")


def _check_name_is_free(owner: OwnerClient, name: str) -> None:
    """The server would number the handle, and running `agent add` twice would quietly make two agents."""
    for actor in every(owner.list_actors, query=name):
        if name.casefold() in (actor.handle.casefold(), actor.display_name.casefold()):
            advice = "Change its rights with `waypost agent set`, or give a second one its own --handle."
            raise LocalError(f"{actor.handle} exists already. {advice}")
    require_no_group_called(owner, name)


@agent.command(name="set")
def set_preset(
    name: Name, /, *, preset: Preset, memory: bool = False, now: NowOption = False, options: InSpace = IN_SPACE
) -> None:
    """Replace an agent's token, live or revoked, with one of these rights, and update its profile here.

    For an agent on another machine it prints a line to run there, and the old token lasts until that is run.

    Args:
        preset: The new rights, in place of all that it had.
        memory: Also let it use its own and shared Collections, as a teammate may, and keep its token's grants.
    """
    with options.owner() as owner:
        actor = find_actor(owner, name)
        saved_ids = {profile.token_id for profile in saved_profiles()}
        replaced_ids = {token.replaces_id for token in actor.tokens}
        live = [token for token in actor.tokens if token.token_id not in replaced_ids]
        tokens = [token for token in live if saved_ids & {token.token_id, token.replaces_id} - {None}] or live
        if len(tokens) > 1:
            ids = ", ".join(token.token_id for token in tokens)
            raise UsageError(f"{actor.handle} has several tokens ({ids}). Use `waypost token rotate ID --preset …`.")
        if tokens:
            rotate_with_profiles(owner, tokens[0].token_id, preset, memory, now=now, json=options.json)
        else:
            issue_with_profiles(owner, actor, preset, memory, options.json)
    if not options.json:
        warn(f"With the new token: {_PRESET_MEANINGS[preset]}")
    if others := len(live) - len(tokens):
        warn(f"{actor.handle} keeps {count(others, 'other token')}, with rights unchanged. See `waypost token list`.")


@agent.command(name="list")
def list_agents(*, retired: bool = False, options: InSpace = IN_SPACE) -> None:
    """List the agents, with what each has unread and owes.

    Args:
        retired: List the retired ones instead.
    """
    with options.owner() as owner:
        agents = list(every(owner.list_actors, kind="agent", retired=retired))
    if options.json:
        return show_json_list(agents)
    if not agents:
        return say(
            "No agent is retired." if retired else "There is no agent yet. Create one with `waypost agent add NAME`."
        )
    show_table(
        ["HANDLE", "ID", "ACCESS", "LAST CALL", "UNREAD", "OPEN", "OVERDUE", "NAME"],
        (
            [
                *(actor.handle, actor.actor_id),
                _ending(actor) or ("reads" if actor.can_read else "can't read"),
                local_time(actor.last_call_at) or "never",
                *(actor.unread_count, actor.open_count, actor.overdue_count, actor.display_name),
            ]
            for actor in agents
        ),
    )


def _ending(actor: ActorName) -> str:
    return "retired" if actor.retired_at else "disabled" if actor.disabled else ""


@agent.command
def show(name: Name, /, *, options: InSpace = IN_SPACE) -> None:
    """An agent's identity, activity and current rights."""
    with options.owner() as owner:
        actor = find_actor(owner, name)
        seats = owner.list_seats(actor.actor_id).items
    if options.json:
        return show_json(actor.model_dump() | {"seats": [seat.model_dump() for seat in seats]})
    show_facts(
        {
            "Handle": actor.handle + (f" ({_ending(actor)})" if actor.disabled else ""),
            "Name": actor.display_name,
            "Description": actor.description,
            "Actor": actor.actor_id,
            "Last call": local_time(actor.last_call_at) or "never",
            "Last receipt": local_time(actor.last_receipt_at) or "never",
            "Mail": f"{actor.unread_count} unread, {actor.open_count} open, {actor.overdue_count} overdue",
            "Consumers": ", ".join(f"{consumer.consumer_id} ({consumer.view})" for consumer in actor.consumers),
            "Memory": "; ".join(f"{held.display_name} ({held.collection_id})" for held in actor.collections),
        }
    )
    say()
    show_tokens(actor.tokens, {actor.actor_id: actor, **actor.actors})
    if seats:
        say()
        show_table(
            ["SEAT'S TOKEN", "LAST CALLED FROM", "LAST CALL", "JOINED"],
            (
                [each.token_id, each.last_address, *map(local_time, (each.last_call_at, each.joined_at))]
                for each in seats
            ),
        )


@agent.command
def rename(name: Name, new_name: NewName, /, *, options: InSpace = IN_SPACE) -> None:
    """Give an agent another name. Its handle, which mail is addressed to, stays."""
    with options.owner() as owner:
        show_edited(owner.edit_actor(find_actor(owner, name).actor_id, display_name=new_name), options.json)


@agent.command
def describe(name: Name, text: Description, /, *, options: InSpace = IN_SPACE) -> None:
    """Change what other agents are told that an agent is for."""
    with options.owner() as owner:
        show_edited(owner.edit_actor(find_actor(owner, name).actor_id, description=text), options.json)


@agent.command
def disable(name: Name, /, *, options: InSpace = IN_SPACE) -> None:
    """Refuse an agent's calls from now on. What it published stays."""
    with options.owner() as owner:
        actor = find_actor(owner, name)
        switch = owner.disable_actor(actor.actor_id)
    if options.json:
        return show_json(switch)
    say(f"{actor.handle} is disabled: its calls are refused, and nobody can write to it. Its history stays.")


@agent.command
def enable(name: Name, /, *, options: InSpace = IN_SPACE) -> None:
    """Accept a disabled agent's calls again."""
    with options.owner() as owner:
        actor = find_actor(owner, name)
        switch = owner.enable_actor(actor.actor_id)
    if options.json:
        return show_json(switch)
    say(f"{actor.handle} is enabled, and its live tokens work again.")


@agent.command
def retire(
    name: Name,
    /,
    *,
    cancel_open: bool = False,
    yes: Annotated[bool, Parameter(alias="-y")] = False,
    options: InSpace = IN_SPACE,
) -> None:
    """Disable an agent for good, hide it and free its handle, after asking. Its mail and its Collections stay.

    Args:
        cancel_open: Cancel what it still owes or waits for, and tell the other side. To keep those, first run
            `agent backlog NAME --move-to SUCCESSOR`.
        yes: Don't ask.
    """
    with options.owner() as owner:
        actor = find_actor(owner, name)
        if not yes and not confirmed(one_line(f"Retire {actor.handle}? Its tokens end, and it can't come back.")):
            raise LocalError("Nothing was changed. Answer y, or add --yes.")
        retired = owner.retire_actor(actor.actor_id, cancel_open=cancel_open)
    # Their tokens are dead, and an agent that takes the handle needs the name for its own profile.
    own_ids = {consumer.consumer_id for consumer in actor.consumers}
    dropped = [profile for profile in saved_profiles() if profile.consumer_id in own_ids]
    for profile in dropped:
        profile.delete()
    if options.json:
        return show_json(retired)
    say(f"{actor.handle} is retired, and its handle is free. Its mail and its Collections stay.")
    if dropped:
        names = ", ".join(profile.name or "" for profile in dropped)
        say(f"Removed its profile here: {names}. Run `waypost disconnect` in each folder that used it.")


@agent.command
def backlog(
    name: Name,
    /,
    *,
    move_to: str | None = None,
    limit: LimitOption = None,
    cursor: CursorOption = None,
    options: InSpace = IN_SPACE,
) -> None:
    """List what an agent has not read or still owes. It only reads, unless told to move.

    Args:
        move_to: Hand all of it to this successor, with each thread's history and the answers that it waits for. The
            askers are told. The successor must be able to read mail, and must not be one who asked for what is owed.
    """
    with options.owner() as owner:
        actor = find_actor(owner, name)
        if move_to:
            successor = find_actor(owner, move_to)
            moved = owner.move_backlog(actor.actor_id, to_actor_id=successor.actor_id)
            if options.json:
                return show_json(moved)
            say(one_line(f"Moved {count(moved.moved, 'message')} from {actor.handle} to {successor.handle}."))
            return say(one_line(f"{successor.handle} can read their threads, and gets what {actor.handle} waited for."))
        page = owner.inspect("obligations", recipient_id=actor.actor_id, state="backlog", limit=limit, cursor=cursor)
    if options.json:
        return show_json(page)
    if not page.items:
        return say(f"{actor.handle} has nothing unread, and owes nothing.")
    show_table(
        ["MESSAGE", "FROM", "EXPECTS", "STATUS", "STATE", "DUE", "SUBJECT"],
        (
            [row.message_id, row.sender, row.expect, row.status, row.state, local_time(row.due_at), row.subject]
            for row in page.items
            if isinstance(row, ObligationRow)
        ),
    )
    show_more(page.has_more, page.next_cursor)
