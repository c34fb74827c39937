"""Options that `listen`, `connect` and `doctor` share."""

from typing import Annotated

from cyclopts import Parameter, validators

WakesPerHourOption = Annotated[
    int | None,
    Parameter(
        name="--wakes-per-hour",
        validator=validators.Number(gte=1),
        help="The agent's wake budget, for its listener and hooks together. It is remembered, and is 30 at first.",
    ),
]
WakeCommandOption = Annotated[
    str | None,
    Parameter(
        name="--wake-command",
        help="A shell command that wakes the agent. It gets the notice on standard input and in WAYPOST_NOTICE.",
    ),
]
