"""`collection`: agents' memory Collections."""

from typing import Annotated

from cyclopts import App, Parameter

from waypost.cli.options import command_as
from waypost.cli.output import local_time, one_line, say, show_json, show_json_list, show_table, warn
from waypost.cli.owner.edits import ConfirmName, Description, NewName, show_edited, show_removed, typed_name
from waypost.cli.owner.owner_access import IN_SPACE, InSpace, all_names, find_actor
from waypost.client.connection import every
from waypost.contract.owner.inspection import CollectionRow
from waypost.contract.owner.sharing import ChangedShares

collection = App(name="collection", help="Collections: agents' versioned memory.")

Name = Annotated[str, Parameter(name="NAME", help="The Collection's name or id.")]
With = Annotated[
    list[str], Parameter(name="--with", consume_multiple=True, negative="", help="Handles or ids of agents and groups.")
]


@collection.command
def add(agent: str, name: str | None = None, /, *, scope: str = "memory", options: InSpace = IN_SPACE) -> None:
    """Create a memory Collection for an agent.

    Args:
        agent: The handle, name or id of the agent whose memory it is.
        name: A name that no other Collection in the Space has; else Memory, with the agent's handle if that is taken.
        scope: A label for what it covers, such as a project.
    """
    with options.owner() as owner:
        actor = find_actor(owner, agent)
        new = owner.create_collection(actor.actor_id, scope=scope, display_name=name or "Memory", exact_name=bool(name))
    if options.json:
        return show_json(new)
    say(one_line(f"Created {new.display_name} ({new.collection_id}) for {actor.handle}."))
    if not any("memory.write" in token.scopes for token in actor.tokens):
        say("None of its tokens may use memory yet. This saves one that may, with the preset that you name:")
        issue = options.command("token", "issue", actor.handle, "--preset", "PRESET", "--memory")
        say(f"  {issue} | {command_as(None, 'login', owner.url)}")


@collection.command
def rename(name: Name, new_name: NewName, /, *, options: InSpace = IN_SPACE) -> None:
    """Give a Collection another name. Commands that used the old one need the new one, or its id."""
    with options.owner() as owner:
        show_edited(owner.edit_collection(name, display_name=new_name), options.json)


@collection.command
def describe(name: Name, text: Description, /, *, options: InSpace = IN_SPACE) -> None:
    """Change what agents are told that a Collection holds."""
    with options.owner() as owner:
        show_edited(owner.edit_collection(name, description=text), options.json)


@collection.command
def remove(name: Name, /, *, confirm_name: ConfirmName = None, options: InSpace = IN_SPACE) -> None:
    """Remove a Collection for good, with all its revisions, after you type its name."""
    with options.owner() as owner:
        found = owner.get_collection(name).collection
        typed = typed_name(confirm_name, "a Collection, with all its notes and their history", found.display_name)
        show_removed(owner.remove_collection(found.collection_id, confirm_name=typed), options.json)


@collection.command
def share(name: Name, /, *, with_: With, write: bool = False, options: InSpace = IN_SPACE) -> None:
    """Let agents or groups read a Collection, from now on and with the tokens that they have.

    Args:
        write: Also let them write. Without it, an earlier share with them becomes one to read.
    """
    with options.owner() as owner:
        _show_shares(owner.share_collection(name, with_, write=write), options)


@collection.command
def unshare(name: Name, /, *, with_: With, options: InSpace = IN_SPACE) -> None:
    """Take back a share, at once. The notes stay."""
    with options.owner() as owner:
        _show_shares(owner.unshare_collection(name, with_), options)


def _show_shares(changed: ChangedShares, options: InSpace) -> None:
    if options.json:
        return show_json(changed)
    handles = {id_: actor.handle for id_, actor in changed.actors.items()}
    shares = _shares(changed.collection, handles)
    say(one_line(f"{changed.collection.display_name} is " + (f"shared with {shares}." if shares else "not shared.")))
    for each in changed.lacking:
        handle = handles[each.actor_id]
        warn(f"No token of {handle} has {' or '.join(each.scopes)}. This replaces its token with one that has:")
        warn(f"  {options.command('agent', 'set', handle, '--preset', 'PRESET', '--memory')}")
    for verb, actor_ids in (("read", changed.still_reading_ids), ("write to", changed.still_writing_ids)):
        if who := ", ".join(handles[id_] for id_ in actor_ids):
            warn(f"{who} can still {verb} it: as its source, by another share, or by a token's own grant.")


def _shares(row: CollectionRow, handles: dict[str, str]) -> str:
    return ", ".join(
        sorted(f"{handles[each.actor_id]} ({'write' if each.can_write else 'read'})" for each in row.shares)
    )


@collection.command(name="list")
def list_collections(agent: str | None = None, /, *, options: InSpace = IN_SPACE) -> None:
    """List the Collections.

    Args:
        agent: Only this agent's.
    """
    with options.owner() as owner:
        actor_id = agent and find_actor(owner, agent).actor_id
        found = every(owner.inspect, kind="collections", actor_id=actor_id)
        rows = [row for row in found if isinstance(row, CollectionRow)]
        if options.json:
            return show_json_list(rows)
        handles = {actor_id: actor.handle for actor_id, actor in all_names(owner).items()}
    if not rows:
        return say("There is no Collection yet. Create one with `waypost collection add AGENT`.")
    show_table(
        ["ID", "AGENT", "REVISION", "ITEMS", "UPDATED", "SCOPE", "NAME", "SHARED WITH"],
        (
            [
                *(row.collection_id, handles.get(row.source_actor_id), row.current_revision, row.active_items),
                *(local_time(row.updated_at), row.scope, row.display_name, _shares(row, handles) or None),
            ]
            for row in rows
        ),
    )
