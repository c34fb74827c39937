"""Options that many commands share. Use one as `profile: ProfileOption = None` or `json: JsonOption = False`."""

import shlex
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

if TYPE_CHECKING:
    from cyclopts import Parameter
else:

    class Parameter:
        """Stands in for `cyclopts.Parameter`, so that a command can declare its options without importing cyclopts."""

        def __init__(self, **settings: Any) -> None:
            self.settings = settings

        @cached_property
        def _real(self) -> Any:
            import cyclopts

            return cyclopts.Parameter(**self.settings)

        # `isinstance` goes by this.
        @property
        def __class__(self) -> type:
            return type(self._real)

        def __getattr__(self, name: str) -> Any:
            return getattr(self._real, name)


ProfileOption = Annotated[
    str | None,
    Parameter(
        name="--profile", help="The saved profile to act as; else WAYPOST_PROFILE, the folder's, or the only one."
    ),
]
JsonOption = Annotated[bool, Parameter(name="--json", help="Print the protocol's data as JSON.")]
SpaceOption = Annotated[str | None, Parameter(name="--space", help="A Space's name or id; else the oldest Space.")]
DataOption = Annotated[
    Path | None, Parameter(name="--data", help="The server's data folder; else WAYPOST_DATA, or the platform's.")
]
LimitOption = Annotated[int | None, Parameter(name="--limit", help="How many to show, from 1 to 100; else 50.")]
CursorOption = Annotated[str | None, Parameter(name="--cursor", help="Go on where an earlier page ended.")]

# What follows one of these is its value, even if it begins with a hyphen.
PROSE = {
    *("-m", "--message", "--note", "-s", "--subject", "--option"),
    *("--result", "--reason", "--description", "--cursor"),
}
# These may also stand before the command's name. The value says whether one takes an argument.
SHARED = {"--profile": True, "--space": True, "--data": True, "--json": False}


def command_as(profile: str | None, *words: str) -> str:
    """A command to suggest, which acts as the same agent when it is pasted."""
    return shlex.join(["waypost", *words, *(["--profile", profile] if profile else [])])
