"""`invite` and `invitation`: a code by which another machine joins. And the authority that a code names."""

from typing import Annotated

from cyclopts import App, Parameter

from waypost.cli.errors import UsageError
from waypost.cli.inputs import invitation_seconds
from waypost.cli.output import count, local_time, say, show_json, show_json_list, show_table, warn
from waypost.cli.owner import people
from waypost.cli.owner.groups import require_no_group_called
from waypost.cli.owner.owner_access import IN_SPACE, ON_SERVER, InSpace, OnServer, find_current_actor
from waypost.client.connection import every
from waypost.client.owner import OwnerClient
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError
from waypost.contract.host_setup import HOST_TITLES
from waypost.contract.invitations.inviting import NewInvitation
from waypost.contract.owner.people import SpaceRole
from waypost.contract.owner.provisioning import Preset

invitation = App(name="invitation", help="Invitations that `waypost invite` made. Their codes are stored nowhere.")


def invite(
    name: str,
    /,
    *,
    person: bool = False,
    role: SpaceRole | None = None,
    preset: Preset | None = None,
    memory: bool = False,
    no_team: bool = False,
    handle: str | None = None,
    description: str | None = None,
    uses: int = 1,
    expires: str = "1d",
    options: InSpace = IN_SPACE,
) -> None:
    """Print one line that connects an agent on another machine, or a link by which a person joins.

    Args:
        name: A new agent's name, in any script; or an agent that exists, to give it one more machine.
        person: Invite a person of this name, who signs in to the dashboard.
        role: With --person: a member, the default, sees only her own mail; an owner has the whole Space.
        preset: Its rights: report only writes to you, assistant also reads, teammate also writes to other agents.
            Left out, they are those that the agent has, or else report.
        memory: Also let it use memory. A new agent gets a Collection.
        no_team: Keep a new teammate out of the group `team`, as suits a caller from outside.
        handle: What others address a new agent by; else derived from the name.
        description: One line that tells other agents what a new one is for.
        uses: How many machines may join as this agent. Each gets a token of its own.
        expires: How long the code works, such as 30m or 7d.
    """
    lifetime = invitation_seconds(expires)
    if person:
        if preset or memory or no_team or handle or description or uses != 1:
            raise UsageError("Only --role and --expires go with --person. The other options are for an agent.")
        return people.invite(name, role or "member", lifetime, options)
    if role:
        raise UsageError("--role goes with --person. An agent's rights are chosen with --preset.")
    if not 0 < uses <= limits.MAX_INVITATION_USES:
        raise UsageError(f"--uses must be from 1 to {limits.MAX_INVITATION_USES}.")
    with options.owner() as owner:
        actor_id = None if handle else _actor_id_of(owner, name)
        if not (actor_id or handle):
            require_no_group_called(owner, name)
        if actor_id and (description or no_team):
            raise UsageError(f"{name} exists already, and --description and --no-team are for a new agent.")
        if actor_id and memory and not preset:
            raise UsageError("--memory goes with --preset. Leave both out for the rights that the agent has.")
        new = owner.invite_agent(
            None if actor_id else name,
            actor_id=actor_id,
            handle=handle,
            description=description,
            team=not no_team,
            preset=preset,
            memory=memory,
            uses=uses,
            expires_in_seconds=lifetime,
        )
        if not new.code:
            # This was the answer to a retry. Nobody has seen that code, so another takes its place.
            lost, new = new, owner.invite_agent(actor_id=new.actor_id, uses=uses, expires_in_seconds=lifetime)
            owner.withdraw_invitation(lost.invitation_id)
    if options.json:
        return show_json(new)
    news = f"{new.handle} exists already, and keeps its other tokens." if actor_id else f"Created {new.handle}."
    warn(f"{news} Whoever joins with this code acts as it, with {', '.join(new.scopes)}.")
    if not preset and new.scopes == ["message.send"]:
        warn("So it may write to you, and can't read mail. For more, use --preset assistant or teammate.")
    show_line(new)
    warn("Where Waypost is installed, its last three words are enough.")
    warn(f"Add `--connect HOST` to set up a host in the folder where it runs: {', '.join(HOST_TITLES)}.")


def _actor_id_of(owner: OwnerClient, name: str) -> str | None:
    try:
        return find_current_actor(owner, name).actor_id
    except WaypostError as refusal:
        if refusal.code != Code.NOT_FOUND:
            raise
    return None


def show_line(new: NewInvitation) -> None:
    """The line stands alone on standard output, so that it can be piped."""
    terms = f"It works {'once' if new.uses == 1 else f'on {new.uses} machines'}, until {local_time(new.expires_at)}"
    if new.local_only:
        warn(
            f"No other machine can use this code: its only address is {new.addresses[0]}. To change that, start the "
            "server with `--seats 0.0.0.0:8788`, and invite again. docs/other-machines.md has the other ways."
        )
        warn(f"Run this on the server's own machine. {terms}, and is shown only now:")
    else:
        warn(f"Run this on the agent's machine. {terms}, and is shown only now:")
    say(new.command or "")


@invitation.command(name="list")
def list_invitations(*, ended: Annotated[bool, Parameter(name="--all")] = False, options: InSpace = IN_SPACE) -> None:
    """List the invitations that can still be used.

    Args:
        ended: Also those that are used, expired or withdrawn.
    """
    with options.owner() as owner:
        found = list(every(owner.list_invitations, state="any" if ended else "open"))
    if options.json:
        return show_json_list(found)
    if not found:
        return say(f"There is no {'' if ended else 'open '}invitation. Make one with `waypost invite NAME`.")
    show_table(
        ["INVITATION", "FOR", "STATE", "USED", "EXPIRES", "RIGHTS"],
        (
            [
                *(each.invitation_id, each.handle, each.state, f"{each.used} of {each.uses}"),
                *(local_time(each.expires_at), " ".join(each.scopes) or each.role or "a new password"),
            ]
            for each in found
        ),
    )


@invitation.command
def withdraw(invitation_id: str, /, *, options: InSpace = IN_SPACE) -> None:
    """Refuse an invitation's code from now on.

    Args:
        invitation_id: Its id, as `waypost invitation list` shows it.
    """
    if not invitation_id.startswith("inv_"):
        # A code would go into the request's URL, which proxies log.
        raise UsageError("Give the invitation's id, which begins inv_. `waypost invitation list` shows it.")
    with options.owner() as owner:
        ended = owner.withdraw_invitation(invitation_id)
    if options.json:
        return show_json(ended)
    say(f"{ended.invitation_id} is {ended.state}: its code is refused.")
    if ended.used:
        say(f"It was used {count(ended.used, 'time')} before. `waypost token list` shows the tokens, which still work.")


def rotate_authority(*, options: OnServer = ON_SERVER) -> None:
    """Replace the seats listener's authority, as after a backup has leaked. Every seat must then join again."""
    with options.owner() as owner:
        rotated = owner.rotate_authority()
    if options.json:
        return show_json(rotated)
    say("The authority is replaced, and agents' open invitations are withdrawn. Restart the server now.")
    if rotated.token_ids:
        say("Then give each seat a new line, with --space if it is not in the oldest Space:")
    for token_id in rotated.token_ids:
        say(f"  waypost token rotate {token_id}")
