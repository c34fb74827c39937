"""`space`: isolated mailbox worlds."""

from typing import Annotated

from cyclopts import App, Parameter

from waypost.cli.output import local_time, one_line, say, show_json, show_json_list, show_table
from waypost.cli.owner.edits import ConfirmName, Description, NewName, show_edited, show_removed, typed_name
from waypost.cli.owner.owner_access import ON_SERVER, OnServer, find_space

space = App(name="space", help="Spaces: isolated mailbox worlds.")

Name = Annotated[str, Parameter(name="NAME", help="The Space's name or id.")]


@space.command
def add(name: str, /, *, options: OnServer = ON_SERVER) -> None:
    """Create a Space. Nothing crosses from one Space to another.

    Args:
        name: A name that no other Space has.
    """
    with options.owner() as owner:
        new = owner.create_space(name, exact_name=True)
    if options.json:
        return show_json(new)
    say(one_line(f"Created {new.display_name}. Choose it in other commands with --space {new.space_id}"))


@space.command
def rename(name: Name, new_name: NewName, /, *, options: OnServer = ON_SERVER) -> None:
    """Give a Space another name."""
    with options.owner() as owner:
        show_edited(owner.edit_space(display_name=new_name, space_id=find_space(owner, name).space_id), options.json)


@space.command
def describe(name: Name, text: Description, /, *, options: OnServer = ON_SERVER) -> None:
    """Note what a Space is for."""
    with options.owner() as owner:
        show_edited(owner.edit_space(description=text, space_id=find_space(owner, name).space_id), options.json)


@space.command
def remove(name: Name, /, *, confirm_name: ConfirmName = None, options: OnServer = ON_SERVER) -> None:
    """Remove a Space for good, with its agents, mail, files and memory, after you type its name."""
    with options.owner() as owner:
        found = find_space(owner, name)
        typed = typed_name(confirm_name, "a Space, with all its agents, mail, files and memory", found.display_name)
        show_removed(owner.remove_space(confirm_name=typed, space_id=found.space_id), options.json)


@space.command(name="list")
def list_spaces(*, options: OnServer = ON_SERVER) -> None:
    """List the Spaces. Commands act on the first unless given --space."""
    with options.owner() as owner:
        spaces = owner.all_spaces()
    if options.json:
        return show_json_list(spaces, "spaces")
    show_table(
        ["ID", "CREATED", "NAME", "DESCRIPTION"],
        ([one.space_id, local_time(one.created_at), one.display_name, one.description] for one in spaces),
    )
