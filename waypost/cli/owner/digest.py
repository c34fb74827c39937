"""`digest`: what happened while the owner was away."""

from datetime import UTC, datetime, timedelta

from waypost.cli.agent.facts import who
from waypost.cli.errors import UsageError
from waypost.cli.inputs import seconds
from waypost.cli.output import local_time, say, show_json, show_table
from waypost.cli.owner.inbox import show_mail
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.cli.owner.tasks import show_board
from waypost.contract import limits
from waypost.contract.owner.inspection import Inspection, MessageRow, ObligationRow


def digest(*, since: str = "1d", limit: int = 20, options: InSpace = IN_SPACE) -> None:
    """What needs you, what is overdue, the mail that came, and the board with the tasks that ended. It signs nothing.

    Args:
        since: How far back to look for mail and ended tasks, such as 8h or 7d.
        limit: How many of each to show, from 1 to 100.
    """
    if (span := seconds(since) or 0) > limits.MAX_DUE_SECONDS:
        raise UsageError("--since reaches back ten years at most.")
    start = datetime.now(UTC) - timedelta(seconds=span)
    with options.owner() as owner:
        needs_you = owner.inspect("inbox", state="needs_you", limit=limit)
        overdue = owner.inspect("obligations", state="overdue", limit=limit)
        mail = _since(start, owner.inspect("inbox", limit=limit))
        board = owner.board(since=start, limit=limit)
    if options.json:
        return show_json({"since": start, "needs_you": needs_you, "overdue": overdue, "mail": mail, "board": board})
    say(f"Since {local_time(start.isoformat())}\n")
    sections = [("Needs you", needs_you, show_mail), ("Overdue", overdue, _show_overdue), ("Mail", mail, show_mail)]
    for title, page, show in sections:
        say(f"{title}: {'the latest ' * page.has_more}{len(page.items)}")
        if page.items:
            show(page)
            say()
    show_board(board)


def _since(start: datetime, mail: Inspection) -> Inspection:
    rows = [row for row in mail.items if isinstance(row, MessageRow)]
    recent = [row for row in rows if datetime.fromisoformat(row.committed_at) >= start]
    if len(recent) == len(rows):
        return mail
    return mail.model_copy(update={"items": recent, "has_more": False, "next_cursor": None})


def _show_overdue(page: Inspection) -> None:
    show_table(
        ["MESSAGE", "FROM", "TO", "EXPECTS", "DUE", "SUBJECT"],
        (
            [row.message_id, who(row.sender), who(row.to), row.expect, local_time(row.due_at), row.subject]
            for row in page.items
            if isinstance(row, ObligationRow)
        ),
    )
