"""`person`, and `invite --person`: those who sign in with their own names."""

from cyclopts import App

from waypost.cli.output import local_time, say, show_json, show_json_list, show_table, warn
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.client.connection import every
from waypost.contract.invitations.inviting import NewInvitation
from waypost.contract.owner.people import SpaceRole

person = App(name="person", help="The people of a Space. Add one with `waypost invite NAME --person`.")


def invite(name: str, role: SpaceRole, lifetime: int, options: InSpace) -> None:
    with options.owner() as owner:
        new = owner.invite_person(name, role=role, expires_in_seconds=lifetime)
        if not new.url:
            # This was the answer to a retry. Nobody has seen that link, so another takes its place.
            new = owner.invite_person(new.actor_id or name, role=role, expires_in_seconds=lifetime)
    _show_link(new, f"Whoever opens this link joins as @{new.handle}, with the role {role}.", options)


def _show_link(new: NewInvitation, effect: str, options: InSpace) -> None:
    if options.json:
        return show_json(new)
    if new.local_only:
        warn(f"No other machine can reach this server at {new.addresses[0]}. To change that, see docs/deploy.md.")
    warn(f"{effect} It works once, until {local_time(new.expires_at)}, and is shown only now:")
    say(new.url or "")


@person.command(name="list")
def list_people(*, options: InSpace = IN_SPACE) -> None:
    """List those who have joined. `waypost invitation list` shows those who are only invited."""
    with options.owner() as owner:
        found = list(every(owner.list_people))
    if options.json:
        return show_json_list(found)
    if not found:
        return say("Nobody has joined this Space. Invite someone with `waypost invite NAME --person`.")
    show_table(
        ["HANDLE", "NAME", "ROLE", "JOINED"],
        (
            [
                each.handle,
                each.display_name,
                f"{each.role} (disabled)" if each.disabled else each.role,
                local_time(each.joined_at),
            ]
            for each in found
        ),
    )


@person.command(name="role")
def set_role(handle: str, role: SpaceRole, /, *, options: InSpace = IN_SPACE) -> None:
    """Change a person's role. It holds at once, in her open tabs too.

    Args:
        handle: Her handle or id.
        role: A member sees only her own mail; an owner has the whole Space.
    """
    with options.owner() as owner:
        changed = owner.set_role(handle, role)
    if options.json:
        return show_json(changed)
    say(f"@{changed.handle} now has the role {changed.role}.")


@person.command
def remove(handle: str, /, *, options: InSpace = IN_SPACE) -> None:
    """Shut a person out of this Space, at once. Her mail stays, and so do her other Spaces.

    Args:
        handle: Her handle or id.
    """
    with options.owner() as owner:
        removed = owner.remove_person(handle)
    if options.json:
        return show_json(removed)
    say(f"{handle} is removed from this Space. Their mail stays, and so does whatever they still owe.")


@person.command
def reset(handle: str, /, *, options: InSpace = IN_SPACE) -> None:
    """End a person's password and sign-ins, in all her Spaces, and print a link by which she sets another.

    Args:
        handle: Her handle or id.
    """
    with options.owner() as owner:
        new = owner.reset_password(handle)
        if not new.url:
            new = owner.reset_password(handle)
    _show_link(new, f"Whoever opens this link sets the password of @{new.handle}, for all her Spaces.", options)
