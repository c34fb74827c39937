"""From a name that a person typed to an id."""

from waypost.cli.errors import UsageError
from waypost.cli.output import one_line
from waypost.contract.errors import Code, WaypostError


def the_one(noun: str, wanted: str, names_by_id: dict[str, str]) -> str:
    if wanted in names_by_id:
        return wanted
    matches = [id_ for id_, name in names_by_id.items() if name.casefold() == wanted.strip().casefold()]
    if len(matches) > 1:
        raise UsageError(f"More than one {noun} is named {wanted}. Choose by id: {', '.join(matches)}.")
    if not matches:
        known = ", ".join(f"{name} ({id_})" for id_, name in list(names_by_id.items())[:20]) or "none"
        raise WaypostError(Code.NOT_FOUND, one_line(f"There is no {noun} {wanted}. Known here: {known}."))
    return matches[0]
