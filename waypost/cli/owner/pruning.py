"""`prune` and `room`: forgetting what is old and finished, and seeing what takes the room."""

import time
from typing import Annotated

from cyclopts import Parameter

from waypost.cli.errors import UsageError
from waypost.cli.inputs import confirmed, on_terminal, seconds
from waypost.cli.output import count, local_time, progress_bar, say, show_json, show_table
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.client.errors import LocalError
from waypost.client.owner import OwnerClient
from waypost.contract.limits import file_size
from waypost.contract.owner.pruning import DAY_SECONDS, Daily, Pruned, Pruning, Usage

_POLL_SECONDS = 0.2
# A dry run, or a measure, of millions of messages is one call.
_PATIENCE_SECONDS = 3600
_STAGES = {
    "looking": "Looking for what is still needed",
    "mail": "Removing mail",
    "memory": "Removing memory revisions",
    "files": "Removing files",
    "records": "Removing records",
    "room": "Giving the room back",
}
_HOLDS = {
    "checkpoint": "What lies past the checkpoint of @{} stays until that moves on, or is 30 days old.",
    "webhook": "What the webhook of @{} has yet to be given stays.",
    "backlog_move": "All mail stays while the backlog of @{} is being moved.",
}


def prune(
    *,
    older_than: str | None = None,
    dry_run: bool = False,
    files_only: bool = False,
    daily: bool = False,
    no_daily: bool = False,
    yes: Annotated[bool, Parameter(alias="-y")] = False,
    options: InSpace = IN_SPACE,
) -> None:
    """Remove old finished mail, unused uploads and old memory revisions for good, and give the room back.

    What is owed, unread or current stays. Without --older-than, it shows the daily setting and the latest pruning.

    Args:
        older_than: How old, like 90d.
        dry_run: Only say what would go.
        files_only: Remove only unused uploads and the attachments of finished mail. Messages and memory stay.
        daily: Don't prune now, but every day from tomorrow.
        no_daily: Turn daily pruning off.
        yes: On a terminal, don't ask first.
    """
    age = seconds(older_than)
    if daily + no_daily + dry_run > 1:
        raise UsageError("Give only one of --dry-run, --daily and --no-daily.")
    if no_daily and (older_than or files_only):
        raise UsageError("--no-daily takes neither --older-than nor --files-only.")
    if age is None and (dry_run or files_only or daily or yes):
        raise UsageError("Say how old, like --older-than 90d.")
    if daily and (age or 0) < DAY_SECONDS:
        raise UsageError("With --daily, --older-than must be 1d or more.")
    with options.owner() as owner:
        owner.timeout = _PATIENCE_SECONDS
        if age is None:
            answer = owner.set_pruning(None) if no_daily else owner.get_pruning()
        elif daily:
            answer = owner.set_pruning(Daily(older_than_seconds=age, files_only=files_only))
        elif dry_run:
            answer = owner.prune(age, dry_run=True, files_only=files_only)
        else:
            if on_terminal() and not (yes or options.json):
                _show_run(owner.prune(age, dry_run=True, files_only=files_only))
                if not confirmed("Remove that? This can't be undone."):
                    raise LocalError("Nothing was removed. Answer y, or add --yes.")
            answer = _followed(owner, owner.prune(age, files_only=files_only, wait=False))
    if options.json:
        return show_json(answer)
    return _show_run(answer) if isinstance(answer, Pruned) else _show_setting(answer)


def _followed(owner: OwnerClient, run: Pruned) -> Pruned:
    while not run.finished_at:
        stage = run.stage
        with progress_bar(_STAGES[stage], in_bytes=False) as progress:
            while run.stage == stage and not run.finished_at:
                if progress:
                    progress(run.percent, 100)
                time.sleep(_POLL_SECONDS)
                run = _latest(owner, run.run_id)
    return run


def _latest(owner: OwnerClient, run_id: str) -> Pruned:
    pruning = owner.get_pruning()
    if pruning.last_run is None or pruning.last_run.run_id != run_id:
        raise LocalError("Another pruning has begun meanwhile. `waypost prune` shows how far that is.")
    if not (pruning.is_running or pruning.last_run.finished_at):
        raise LocalError("The pruning was cut short, and the server's log may say why. Run it again to finish it.")
    return pruning.last_run


def _removed(run: Pruned) -> str:
    files = f"{count(run.files, 'file')} ({file_size(run.file_bytes)})"
    if run.files_only:
        return files
    mail = f"{count(run.messages, 'message')} ({file_size(run.message_bytes)})"
    return f"{mail}, {files}, {count(run.revisions, 'memory revision')} and {count(run.records, 'other record')}"


def _show_run(run: Pruned) -> None:
    say(f"{'Would remove' if run.dry_run else 'Removed'} {_removed(run)}, from before {local_time(run.before)}.")
    if run.kept_messages:
        say(f"Kept as unread, owed or still needed: {count(run.kept_messages, 'message')} of that age.")
    if run.held_by:
        say(_HOLDS[run.held_by.reason].format(run.held_by.handle))


def _show_setting(pruning: Pruning) -> None:
    if daily := pruning.daily:
        what, days = (
            "Files" if daily.files_only else "Mail, files and revisions",
            daily.older_than_seconds / DAY_SECONDS,
        )
        say(f"{what} older than {days:g}d are pruned daily, next at {local_time(pruning.next_run_at)}.")
    else:
        say("Daily pruning is off. To see what could go: waypost prune --older-than 90d --dry-run")
    if run := pruning.last_run:
        state = "finished at" if run.finished_at else "is under way at" if pruning.is_running else "was cut short at"
        # The figures are saved only now and then.
        removed = _removed(run) if run.finished_at else f"at least {_removed(run)}"
        say(f"The latest pruning {state} {local_time(run.updated_at)}, having removed {removed}.")


def room(*, options: InSpace = IN_SPACE) -> None:
    """Show what takes the Space's room, and whose it is. Equal files count once, for whoever stored them first."""
    with options.owner() as owner:
        owner.timeout = _PATIENCE_SECONDS
        measured = owner.get_room(fresh=True)
    if options.json:
        return show_json(measured)
    rows = [*(_room_row(f"@{each.handle}", each) for each in measured.actors), _room_row("In all", measured)]
    show_table(["WHOSE", "TOTAL", "MAIL", "MESSAGES", "FILES", "MEMORY"], rows)
    if measured.shared_bytes:
        say(f"Keeping equal files once saves {file_size(measured.shared_bytes)}.")


def _room_row(whose: str, usage: Usage) -> list[str]:
    total, mail, files, memory = map(
        file_size, (usage.total_bytes, usage.mail_bytes, usage.file_bytes, usage.memory_bytes)
    )
    return [whose, total, mail, f"{usage.messages:,}", files, memory]
