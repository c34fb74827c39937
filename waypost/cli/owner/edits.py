"""What the `rename` and `describe` commands of agents, Spaces and Collections share."""

from typing import Annotated

from cyclopts import Parameter

from waypost.cli.output import one_line, say, show_json
from waypost.contract.owner.provisioning import Actor, Collection, Space

NewName = Annotated[str, Parameter(name="NEW_NAME", help="A name that no other of its kind has.")]
Description = Annotated[str, Parameter(name="TEXT", help="One line that says what it is for. An empty one removes it.")]


def show_edited(edited: Actor | Collection | Space, json: bool) -> None:
    if json:
        return show_json(edited)
    say(one_line(f"Saved {edited.display_name}" + (f": {edited.description}" if edited.description else ".")))
