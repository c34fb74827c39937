"""`space`: isolated mailbox worlds."""

from cyclopts import App

from waypost.cli.output import local_time, one_line, say, show_json, show_table
from waypost.cli.owner.owner_access import ON_SERVER, OnServer

space = App(name="space", help="Spaces: isolated mailbox worlds.")


@space.command
def add(name: str, /, *, options: OnServer = ON_SERVER) -> None:
    """Create a Space. Nothing crosses from one Space to another.

    Args:
        name: Its name.
    """
    with options.owner() as owner:
        new = owner.create_space(name)
    if options.json:
        return show_json(new)
    say(one_line(f"Created {new.display_name}. Choose it in other commands with --space {new.space_id}"))


@space.command(name="list")
def list_spaces(*, options: OnServer = ON_SERVER) -> None:
    """List the Spaces. Commands act on the first unless given --space."""
    with options.owner() as owner:
        spaces = owner.all_spaces()
    if options.json:
        return show_json({"spaces": spaces, "next_cursor": None, "has_more": False})
    show_table(
        ["ID", "CREATED", "NAME"], ([one.space_id, local_time(one.created_at), one.display_name] for one in spaces)
    )
