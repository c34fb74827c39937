"""`claim` and `progress`."""

from waypost.cli import errors
from waypost.cli.agent.obligations import Id, Note
from waypost.cli.agent.reading import show_opened
from waypost.cli.inputs import seconds, wait_seconds
from waypost.cli.options import JsonOption, ProfileOption
from waypost.cli.output import local_time, say, show_json, warn, warn_of_outage
from waypost.client.profiles import load_profile
from waypost.contract.tasks import Claimed


def claim(
    message_id: str | None = None,
    /,
    *,
    wait: str | None = None,
    lease: str | None = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """Take a free task of your groups, and show it under its id. Exits 4 if there is none.

    Args:
        message_id: The task to take; else the oldest that is ready.
        wait: With none free, wait this long for one, such as 90s or 1h. It waits through outages and restarts.
        lease: How long it stays yours with no `progress`, from 1s to 1d; else 30m.
    """
    patience = wait_seconds(wait)
    with load_profile(profile).client() as client:
        task = client.wait_for_task(
            message_id,
            wait_seconds=patience,
            lease_seconds=seconds(lease),
            on_outage=warn_of_outage if patience else None,
        )
    if json:
        show_json(Claimed(message_id=task and task.message_id, task=task))
    elif task:
        say(task.message_id)
        show_opened(task, profile, claimed=True)
    else:
        warn("No task is free for you.")
    return errors.DONE if task else errors.NOTHING_CAME


def progress(
    id_: Id, /, *, note: Note = None, lease: str | None = None, profile: ProfileOption = None, json: JsonOption = False
) -> None:
    """Renew your task's lease, and say how far you are. It wakes nobody.

    Args:
        note: For its asker, and for whoever holds it next.
        lease: A new length for the lease, from 1s to 1d.
    """
    with load_profile(profile).client() as client:
        renewed = client.progress(id_, note=note, lease_seconds=seconds(lease))
    if json:
        return show_json(renewed)
    until = local_time(renewed.lease_ends_at)
    say(f"It is yours until {until}." if until else "It was sent to you directly, so it is yours with no lease.")
