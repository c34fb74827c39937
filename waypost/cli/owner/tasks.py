"""`tasks`: the board. The owner changes it as its own Actor, and may stand in for any asker."""

from typing import Annotated

from cyclopts import App, Parameter

from waypost.cli.agent import facts
from waypost.cli.agent.obligations import Id, Note, revise
from waypost.cli.agent.reservations import say_released, show_reservations
from waypost.cli.agent.sending import Terms, TermsOptions, say_stored
from waypost.cli.inputs import seconds
from waypost.cli.output import local_time, say, show_json, show_table
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.contract.obligations import Obligation
from waypost.contract.owner.inspection import NeededTask
from waypost.contract.owner.teams import Board, Column

tasks = App(name="tasks")


@tasks.default
def show(*, limit: int | None = None, options: InSpace = IN_SPACE) -> None:
    """Show the board: blocked, free, in progress, to accept and done, with the reservations.

    Args:
        limit: How many of each to show, from 1 to 100; else 20.
    """
    with options.owner() as owner:
        board = owner.board(limit=limit)
    if options.json:
        return show_json(board)
    show_board(board)


def show_board(board: Board) -> None:
    columns = {
        "Blocked": board.blocked,
        "Free": board.free,
        "In progress": board.in_progress,
        "To accept": board.to_accept,
        "Done": board.done,
    }
    for title, column in columns.items():
        _show_column(title, column, board.needed)
    say(f"Reservations: {'more than ' * board.reservations_has_more}{len(board.reservations)}")
    if board.reservations:
        show_reservations(board.reservations)


def _show_column(title: str, column: Column, needed: dict[str, list[NeededTask]]) -> None:
    shown = len(column.items)
    if column.count is None:
        say(f"{title}: {'the latest ' * column.has_more}{shown}")
    else:
        say(f"{title}: {column.count:,}" + (f", of which {shown} are shown" if column.count > shown else ""))
    if column.items:
        rows = (_row(task, needed.get(task.message_id, [])) for task in column.items)
        show_table(["ID", "MESSAGE", "FROM", "TO", "STATUS", "TIME", "SUBJECT", "NOTE"], rows)
        say()


def _row(task: Obligation, needed: list[NeededTask]) -> list[object]:
    time = facts.lease(task) or local_time(task.ended_at) or (task.due_at and f"due {local_time(task.due_at)}")
    parties = facts.who(task.sender), facts.who(task.to)
    # Beside a result, the last word on its progress is out of date.
    note = _waits_for(needed) or (None if task.status in ("submitted", "closed") else task.note)
    return [task.obligation_id, task.message_id, *parties, task.status, time, task.subject, note]


def _waits_for(needed: list[NeededTask]) -> str | None:
    """It names only one, since a task may wait for a hundred."""
    undone = [task for task in needed if task.status != "closed"]
    if not undone:
        return None
    # One that has ended without a result keeps the task blocked until someone acts, so it comes first.
    first = min(undone, key=lambda task: task.status not in ("failed", "declined", "cancelled"))
    others = f" and {len(undone) - 1} more" if undone[1:] else ""
    return f"Waits for: {first.subject} ({first.status}){others}"


@tasks.command
def add(
    *to: str,
    subject: Annotated[str, Parameter(alias="-s")],
    message: Annotated[str, Parameter(alias="-m")] = "",
    due: str | None = None,
    terms: TermsOptions = None,
    options: InSpace = IN_SPACE,
) -> None:
    """Add a task, from you.

    Args:
        to: Handles or groups; with none, the team.
        subject: One line that says what is to be done.
        message: More text.
        due: Be told if it isn't done in this time, such as 30m, 2h or 1d.
    """
    with options.owner() as owner, owner.as_actor() as client:
        # An older Space may have an agent that is called `team`.
        recipients = list(to) or [one.group_id for one in owner.list_groups().items if one.is_team]
        fields = (terms or Terms()).fields()
        sent = client.send(
            recipients, subject=subject, body=message, kind="task", due_in_seconds=seconds(due), **fields
        )
    if options.json:
        return show_json(sent)
    say_stored(sent)


@tasks.command
def reassign(id_: Id, to: str, /, *, note: Note = None, options: InSpace = IN_SPACE) -> None:
    """Give anyone's task to another agent or group.

    Args:
        to: A handle or a group.
        note: Why. It stays with the task.
    """
    with options.acting() as client:
        revise(client, options.json, [id_], "reassign", note, to=to)


@tasks.command
def release(id_: Id, /, *, note: Note = None, options: InSpace = IN_SPACE) -> None:
    """Take a group's task from its holder, or out of `stalled`, so that it is free again.

    Args:
        note: Why. It stays with the task.
    """
    with options.acting() as client:
        revise(client, options.json, [id_], "reassign", note)


@tasks.command
def accept(id_: Id, /, *, note: Note = None, options: InSpace = IN_SPACE) -> None:
    """Accept a task's result, so that the tasks which wait for it can start. `inbox show` leads to the result.

    Args:
        note: A word to whoever did it.
    """
    with options.acting() as client:
        revise(client, options.json, [id_], "accept", note)


@tasks.command
def reopen(id_: Id, /, *, note: Note = None, options: InSpace = IN_SPACE) -> None:
    """Send a task's result back, or ask again for a task that has ended.

    Args:
        note: What is still needed.
    """
    with options.acting() as client:
        revise(client, options.json, [id_], "reopen", note)


@tasks.command
def cancel(id_: Id, /, *, note: Note = None, options: InSpace = IN_SPACE) -> None:
    """Withdraw anyone's task.

    Args:
        note: Why.
    """
    with options.acting() as client:
        revise(client, options.json, [id_], "cancel", note)


@tasks.command
def unreserve(path: str, /, *paths: str, project: str | None = None, options: InSpace = IN_SPACE) -> None:
    """End anyone's reservations of these paths, and of all inside them.

    Args:
        path: A path as the board shows it.
        paths: More of them.
        project: Only in this project.
    """
    with options.acting() as client:
        ended = client.reserve([path, *paths], project=project, release=True)
    if options.json:
        return show_json(ended)
    say_released(ended.released)
