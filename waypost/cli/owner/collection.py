"""`collection`: agents' memory Collections."""

from cyclopts import App

from waypost.cli.output import local_time, one_line, say, show_json, show_table
from waypost.cli.owner.owner_access import IN_SPACE, InSpace, find_actor
from waypost.client.connection import every
from waypost.contract.owner.inspection import CollectionRow

collection = App(name="collection", help="Collections: agents' versioned memory.")


@collection.command
def add(agent: str, name: str = "Memory", /, *, scope: str = "memory", options: InSpace = IN_SPACE) -> None:
    """Create a memory Collection for an agent.

    Args:
        agent: The handle, name or id of the agent whose memory it is.
        name: The Collection's name.
        scope: A label for what it covers, such as a project.
    """
    with options.owner() as owner:
        actor = find_actor(owner, agent)
        new = owner.create_collection(actor.actor_id, scope=scope, display_name=name)
    if options.json:
        return show_json(new)
    say(one_line(f"Created {new.display_name} ({new.collection_id}) for {actor.handle}."))
    if not any("memory.write" in token.scopes for token in actor.tokens):
        say("None of its tokens may use memory yet. This saves one that may, with the preset that you name:")
        say(f"  waypost token issue {actor.handle} --preset PRESET --memory | waypost login {owner.url}")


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
            return show_json({"items": rows, "next_cursor": None, "has_more": False})
        handles = {actor.actor_id: actor.handle for actor in every(owner.list_actors)}
    if not rows:
        return say("There is no Collection yet. Create one with `waypost collection add AGENT`.")
    show_table(
        ["ID", "AGENT", "REVISION", "ITEMS", "UPDATED", "SCOPE", "NAME"],
        (
            [
                *(row.collection_id, handles.get(row.source_actor_id), row.current_revision, row.active_items),
                *(local_time(row.updated_at), row.scope, row.display_name),
            ]
            for row in rows
        ),
    )
