"""`reserve` and `reservations`. Paths are typed as the shell knows them, and sent as the repository's root does."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from waypost.cli import errors
from waypost.cli.errors import UsageError
from waypost.cli.inputs import seconds
from waypost.cli.options import JsonOption, ProfileOption
from waypost.cli.output import count, local_time, one_line, say, show_json, show_json_list, show_table, warn
from waypost.client.connection import every
from waypost.client.profiles import load_profile
from waypost.client.repository import Repository
from waypost.contract import limits
from waypost.contract.reservations import Reservation

Project = Annotated[str | None, Parameter(help="The project's name; else that of the Git repository around you.")]

# A commit should not hang on a server that does not answer.
_CHECK_SECONDS = 5


def reserve(
    *paths: str,
    note: Annotated[str | None, Parameter(alias="-m")] = None,
    lease: str | None = None,
    task: str | None = None,
    release: bool = False,
    project: Project = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """Tell other agents which files and folders you are working on. It takes all of them or none.

    Args:
        paths: Files or folders. A folder that doesn't exist yet ends in a slash.
        note: What you are doing there.
        lease: How long to hold them, from 1s to 1d; else 30m, or their task's lease if longer. Reserving again
            renews them.
        task: The task that they end with; else the one that you claimed last.
        release: Give them back; with no paths, all that you hold in this project.
    """
    if not (paths or release):
        raise UsageError("Name the files or folders to reserve.")
    repository = Repository.around()
    inside = [_inside(repository, path) for path in paths]
    with load_profile(profile).client() as client:
        reserved = client.reserve(
            inside,
            project=project or repository.project,
            note=note,
            lease_seconds=seconds(lease),
            release=release,
            message_id=task,
        )
    if json:
        return show_json(reserved)
    if release:
        return say_released(reserved.released)
    show_reservations(reserved.reservations)


def _inside(repository: Repository, path: str) -> str:
    if not path.strip():
        raise UsageError("A path is empty. To mean the current folder, write a dot.")
    if not (relative := repository.relative(path)):
        raise UsageError(one_line(f"{path} lies outside {repository.root}. Run this in the project that holds it."))
    return relative


def reservations(
    *paths: str,
    check: bool = False,
    project: Project = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """List the reservations of every project, or those of other agents that some paths would run into.

    Args:
        paths: Files or folders.
        check: For a pre-commit hook: exit 1 if another agent has reserved any of the paths, and 0 in every other case.
    """
    if check:
        return _check(paths, project, profile, json)
    if paths:
        found = _in_the_way(paths, project, profile)
    else:
        with load_profile(profile).client() as client:
            found = list(every(client.list_reservations, project=project))
    if json:
        show_json_list(found)
    elif found:
        show_reservations(found)
    else:
        say("No other agent has reserved any of that." if paths else "Nothing is reserved.")
    return errors.DONE


def _check(paths: Sequence[str], project: str | None, profile: str | None, json: bool) -> int:
    found, checked = [], True
    try:
        found = _in_the_way(paths, project, profile)
    except Exception as fault:
        if not (explained := errors.explain(fault)):
            raise
        # Reservations are advice, so a fault of the mailbox must not stop anyone's commit.
        warn(f"Reservations were not checked. {explained[0]}")
        checked = False
    if json:
        show_json({"items": found, "checked": checked})
    elif found:
        show_reservations(found)
        warn("Other agents have reserved this. Ask the holder, or wait until it ends.")
    return errors.REFUSED if found else errors.DONE


def _in_the_way(paths: Sequence[str], project: str | None, profile: str | None) -> list[Reservation]:
    repository = Repository.around()
    inside = [_askable(relative) for path in paths if path and (relative := repository.relative(path))]
    if not inside:
        return []
    found: dict[tuple[str, str], Reservation] = {}
    with load_profile(profile).client(timeout=_CHECK_SECONDS) as client:
        for start in range(0, len(inside), limits.MAX_RESERVED_PATHS):
            some = inside[start : start + limits.MAX_RESERVED_PATHS]
            for held in every(client.list_reservations, paths=some, project=project or repository.project):
                found[held.path, held.project or ""] = held
    return [found[key] for key in sorted(found)]


def _askable(path: str) -> str:
    """The path with stand-ins for the characters that the server refuses, since a folder above it may be reserved."""
    return "".join(letter if letter.isprintable() and letter not in "*?" else "\ufffd" for letter in path)


def show_reservations(held: Sequence[Reservation]) -> None:
    show_table(
        ["PATH", "PROJECT", "HOLDER", "UNTIL", "TASK", "NOTE"],
        ([one.path, one.project, one.holder, local_time(one.ends_at), one.message_id, one.note] for one in held),
    )


def say_released(paths: Sequence[str]) -> None:
    say(one_line(f"Released {count(len(paths), 'reservation')}" + (f": {', '.join(paths)}" if paths else ".")))
