"""`erase`: for a secret that should never have been sent."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from cyclopts import Parameter

from waypost.cli.errors import UsageError
from waypost.cli.inputs import confirmed, read_secret_line
from waypost.cli.output import count, local_time, one_line, say, show_json, warn
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.client.connection import every
from waypost.client.errors import LocalError
from waypost.client.owner import OwnerClient
from waypost.contract.owner.provisioning import Erased
from waypost.contract.owner.removing import MIN_EXACT_TEXT, exact_text_of
from waypost.contract.reservations import normal_path

# A call answers once its last id is erased, so it takes only a few.
_IDS_IN_A_CALL = 100
_NOT_SEARCHED_IF_SHORT = (
    f"A search for fewer than {MIN_EXACT_TEXT} characters does not look in a message's metadata or source, tasks' "
    "notes, wakes, unused uploads, files that are not text, or past a file's first 256 KiB. Erase those by id."
)
_NEVER_SEARCHED = "Compressed files and reservations are not searched: erase those by id, or with --reserved-path."
# A search reads the whole Space, in one call.
_PATIENCE_SECONDS = 3600


def erase(
    *ids: Annotated[str, Parameter(name="ID")],
    reason: str,
    search: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    reserved_path: str | None = None,
    with_paths: bool = False,
    yes: Annotated[bool, Parameter(alias="-y")] = False,
    options: InSpace = IN_SPACE,
) -> None:
    """Erase messages, files or wakes for good, after showing them and asking. Ids, receipts and an audit entry stay.

    Args:
        ids: The ids of messages, files or wakes.
        reason: Why, for the audit log. Don't repeat the secret here.
        search: In place of ids: erase every message, file and note that these words find. With - they are read from
            standard input, which keeps them out of the shell's history.
        reserved_path: In place of ids: erase the reservations of this path, as the board shows it.
        with_paths: Also erase the path of each memory item that holds a file.
        yes: Don't ask.
    """
    if sum(map(bool, (ids, search, reserved_path))) != 1:
        raise UsageError("Give IDs, --search or --reserved-path, and only one of them.")
    with options.owner() as owner:
        owner.timeout = _PATIENCE_SECONDS
        if reserved_path:
            what = _reservations_of(owner, reserved_path)
            _ask(what, yes)
            erased = owner.erase(reason, reserved_path=reserved_path)
            what += ", and all that had ended"
        else:
            query = _typed_words() if search == "-" else search
            erased = _erase_shown(owner, list(ids), query, partial(owner.erase, reason, with_paths=with_paths), yes)
            wakes = f", with the text of {count(len(erased.wake_ids), 'wake')}" if erased.wake_ids else ""
            what = f"{count(len(erased.message_ids), 'message')} and {count(len(erased.blob_ids), 'file')}{wakes}"
    if options.json:
        return show_json(erased)
    say(f"Erased {what}. {erased.note}")
    for backup in erased.backups:
        state = "" if backup.is_finished else ", unfinished"
        place = f"{backup.path} on {backup.host}" if backup.host else backup.path
        say(one_line(f"Still in the backup {place} ({local_time(backup.made_at)}{state})."))
    if erased.backups:
        say("Backups from before an upgrade from 0.1.0, and copies that you have moved, are not on record.")


def _typed_words() -> str:
    if words := read_secret_line("Words to search for (not shown): ").strip():
        return words
    raise UsageError("With --search -, give the words on standard input.")


def _ask(what: str, yes: bool) -> None:
    if not yes and not confirmed(f"Erase the content of {what}? This can't be undone."):
        raise LocalError("Nothing was erased. Answer y, or add --yes.")


def _erase_shown(
    owner: OwnerClient, ids: list[str], query: str | None, erase_ids: Callable[..., Erased], yes: bool
) -> Erased:
    """Only what was shown is erased, whatever comes in meanwhile."""
    previews = [owner.preview_erasure(ids=some) for some in _in_calls(ids)] or [owner.preview_erasure(query=query)]
    items = [item for preview in previews for item in preview.items]
    if query:
        warn(_NEVER_SEARCHED if exact_text_of(query) else f"{_NOT_SEARCHED_IF_SHORT} {_NEVER_SEARCHED}")
    if not items:
        raise LocalError("The search finds nothing, so nothing was erased.")
    for item in items:
        more = f", with {', '.join(item.with_ids)}" if item.with_ids else ""
        warn(
            one_line(f'{item.id}  {local_time(item.created_at)}  @{item.handle}  {item.kind} "{item.name or ""}"{more}')
        )
    for name in previews[0].upgrade_copies:
        warn(f"This also deletes {name}. After that, only a backup leads back to the version before the upgrade.")
    _ask("this" if len(items) == 1 else f"these {len(items):,}", yes)
    total, *others = [erase_ids(ids=some) for some in _in_calls([item.id for item in items])]
    for other in others:
        total.add(other)
    if previews[-1].has_more:
        total.note += " The search finds more: run this again."
    return total


def _in_calls(ids: list[str]) -> list[list[str]]:
    return [ids[start : start + _IDS_IN_A_CALL] for start in range(0, len(ids), _IDS_IN_A_CALL)]


def _reservations_of(owner: OwnerClient, path: str) -> str:
    """Counted, so that a mistyped path does not pass for an erased one."""
    with owner.as_actor() as client:
        paths = [held.path.rstrip("/") for held in every(client.list_reservations)]
    return f"{count(paths.count(normal_path(path).rstrip('/')), 'reservation')} of that path"
