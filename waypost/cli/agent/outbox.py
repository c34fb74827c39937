"""`outbox`: mail that waits on this machine."""

from datetime import UTC, datetime
from typing import Any

from cyclopts import App

from waypost.cli import errors
from waypost.cli.options import JsonOption, ProfileOption, command_as
from waypost.cli.output import count, local_time, one_line, progress_bar, say, show_json, show_table, warn
from waypost.client.errors import LocalError
from waypost.client.outbox import Entry, Outbox
from waypost.client.profiles import load_profile

outbox = App(name="outbox")


@outbox.default
def show(*, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """List the mail that waits on this machine, and what was set aside."""
    own = Outbox(load_profile(profile))
    _mention_unclaimed(own, profile)
    entries = own.entries()
    if json:
        return show_json({"items": [_facts(entry) for entry in entries]})
    if not entries:
        return say("Nothing waits here.")
    show_table(
        ["ENTRY", "QUEUED", "TO", "SUBJECT", "STATE"],
        (
            [
                entry.number,
                local_time(_facts(entry)["queued_at"]),
                ", ".join(entry.fields.get("recipient_ids", ())) or None,
                entry.subject,
                f"refused: {entry.error.message}" if entry.error else "waiting",
            ]
            for entry in entries
        ),
    )
    if any(entry.error for entry in entries):
        retry, drop = (command_as(profile, "outbox", verb, "ENTRY") for verb in ("retry", "drop"))
        say(f"\n`{retry}` tries a refused one again, and `{drop}` discards it.")


@outbox.command
def flush(*, profile: ProfileOption = None, json: JsonOption = False) -> int:
    """Deliver what waits, in order and once."""
    chosen = load_profile(profile)
    with chosen.client() as client:
        flushed = (own := Outbox(chosen, progress_bar)).flush(client)
    _mention_unclaimed(own, profile)
    if json:
        refused = [_facts(entry) for entry in flushed.refused]
        show_json({"sent": [entry.result for entry in flushed.sent], "refused": refused, "waiting": flushed.waiting})
    else:
        say(f"Stored {count(len(flushed.sent), 'message')} in the mailbox; {flushed.waiting} queued here.")
    for entry in flushed.refused:
        warn(one_line(f"Entry {entry.number} ({entry.subject}) was refused and set aside: {entry.error}"))
    if flushed.obstacle:
        raise flushed.obstacle
    return errors.REFUSED if flushed.refused else errors.DONE


@outbox.command
def retry(entry: int, /, *, profile: ProfileOption = None, json: JsonOption = False) -> int:
    """Put a refused entry back in the queue, and deliver what waits.

    Args:
        entry: Its number, as `waypost outbox` lists it.
    """
    Outbox(load_profile(profile)).retry(entry)
    return flush(profile=profile, json=json)


@outbox.command
def drop(entry: int, /, *, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """Discard an entry. If the server stored it and its answer was lost, that message stays.

    Args:
        entry: Its number, as `waypost outbox` lists it.
    """
    dropped = Outbox(load_profile(profile)).drop(entry)
    if json:
        return show_json(_facts(dropped))
    say(one_line(f"Discarded entry {entry} ({dropped.subject})."))


@outbox.command
def adopt(key: str, /, *, profile: ProfileOption = None, json: JsonOption = False) -> int:
    """Take over mail that was queued under an earlier token, and deliver it as yours.

    Args:
        key: That outbox's key, as `waypost outbox` names it.
    """
    own = Outbox(load_profile(profile))
    if not (other := own.unclaimed().get(key)):
        raise LocalError(f"No unclaimed mail waits under {key}. `waypost outbox` names any that does.")
    own.adopt(other)
    return flush(profile=profile, json=json)


def _mention_unclaimed(own: Outbox, profile: str | None) -> None:
    for key, other in own.unclaimed().items():
        warn(f"Another token's outbox on this machine holds {count(len(other.entries()), 'message')}.")
        warn(f"If that token was yours and has been replaced, run: {command_as(profile, 'outbox', 'adopt', key)}")


def _facts(entry: Entry) -> dict[str, Any]:
    return entry.fields | {
        "entry": entry.number,
        "queued_at": datetime.fromtimestamp(entry.queued_at, UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
        "files": [file.filename for file in entry.files],
        "error": entry.error and entry.error.to_wire(),
    }
