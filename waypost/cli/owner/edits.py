"""What the `rename` and `describe` commands of agents, Spaces and Collections share."""

import sys
from typing import Annotated

from cyclopts import Parameter

from waypost.cli.output import one_line, say, show_json, warn
from waypost.client.errors import LocalError
from waypost.contract.owner.provisioning import Actor, Collection, Space
from waypost.contract.owner.removing import Removed

ConfirmName = Annotated[str | None, Parameter(help="Its name once more, in place of being asked for it.")]
NewName = Annotated[str, Parameter(name="NEW_NAME", help="A name that no other of its kind has.")]
Description = Annotated[str, Parameter(name="TEXT", help="One line that says what it is for. An empty one removes it.")]


def show_edited(edited: Actor | Collection | Space, json: bool) -> None:
    if json:
        return show_json(edited)
    say(one_line(f"Saved {edited.display_name}" + (f": {edited.description}" if edited.description else ".")))


def typed_name(given: str | None, what: str, name: str) -> str:
    """The server compares it, so a wrong one removes nothing."""
    if given is None:
        also = "Any copy of the database from before an upgrade goes too."
        warn(one_line(f"This removes {what}. {also} It can't be undone. To go on, type its name, {name}:"))
        given = sys.stdin.readline().strip() if sys.stdin else ""
    if not given:
        raise LocalError("Nothing was removed. Type its name, or give it with --confirm-name.")
    return given


def show_removed(removed: Removed, json: bool) -> None:
    if json:
        return show_json(removed)
    rest = "" if removed.is_finished else " The server is still taking it off the disk, and finishes by itself."
    say(one_line(f"Removed {removed.display_name}.{rest} Earlier backups still hold it."))
