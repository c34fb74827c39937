"""The board: a Space's tasks by how far they are, and its reservations."""

from dataclasses import dataclass

import reflex as rx

from waypost.contract import limits
from waypost.contract.obligations import Obligation
from waypost.contract.operations import agent, owner
from waypost.contract.owner import teams
from waypost.contract.reservations import Reservation
from waypost.state.actions import Form, submission
from waypost.state.display import Action, Badge, Link, Person
from waypost.state.frame import DialogState
from waypost.state.mail.mail_rows import OPEN, UNREAD
from waypost.state.obligations.revising import revisions
from waypost.state.obligations.task_facts import (
    BoundFile,
    Needed,
    bound_file,
    needed_tasks,
    running_lease_end,
    standing,
)
from waypost.state.page import PageState
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, Table, actions_cell, ago_cell, person_cell, title_cell

# Each column, and the status of most of its tasks. A task in any other status is marked with it.
_USUAL_STATUS = {
    "blocked": "blocked",
    "free": "unclaimed",
    "in_progress": "open",
    "to_accept": "submitted",
    "done": "closed",
}
_NEEDED_SHOWN = 3


@dataclass(frozen=True)
class TaskCard:
    obligation_id: str
    subject: str
    href: str
    # Its holder, or whom it is for.
    who: Person
    asked_by: str
    badges: list[Badge]
    standing: str
    waits_for: list[Needed]
    waits_for_more: str
    note: str
    result: BoundFile
    lease_ends_at: str
    due_at: str
    ended: str
    ended_at: str
    actions: list[Action]


@dataclass(frozen=True)
class Column:
    name: str
    title: str
    count: str
    cards: list[TaskCard]
    # Said below the cards: that there are none, or that there are more.
    remark: str
    rest: list[Link]


def _card(say: Presenter, board: teams.Board, column: str, task: Obligation, claimable_ids: set[str]) -> TaskCard:
    take = Action(say.t("task.take"), TakeTask.get_name(), [task.message_id], "primary")
    badges = [] if task.status == _USUAL_STATUS[column] else [say.badge("status", task.status)]
    if task.status in OPEN and task.state in UNREAD:
        badges.append(say.delivery_badge(task.state, task.recipient_id))
    unfinished = [needed for needed in board.needed.get(task.message_id, []) if needed.status != "closed"]
    not_shown = len(unfinished) - _NEEDED_SHOWN
    return TaskCard(
        obligation_id=task.obligation_id,
        subject=say.subject(task.subject),
        href=say.message_link(task.message_id),
        who=say.person(task.recipient_id),
        asked_by=say.t("task.asked_by", who=say.handle(task.asker_id)),
        badges=badges,
        standing=standing(say, task),
        waits_for=needed_tasks(say, unfinished[:_NEEDED_SHOWN]),
        waits_for_more=say.t("board.more", count=not_shown) if not_shown > 0 else "",
        note="" if task.ended_at else ": ".join(filter(None, (task.note_by, task.note))),
        result=bound_file(say, task.result if task.status == "submitted" else None),
        lease_ends_at=running_lease_end(task),
        due_at="" if task.ended_at else task.due_at or "",
        ended=say.t("task.submitted" if task.status == "submitted" else "task.ended"),
        ended_at=task.ended_at or "",
        actions=[*([take] if task.obligation_id in claimable_ids else []), *revisions(say, task)],
    )


def _column(say: Presenter, board: teams.Board, name: str, claimable_ids: set[str]) -> Column:
    column: teams.Column = getattr(board, name)

    def listed(status: str | None) -> Link:
        label = say.t("board.list_status", status=say.t(f"status.{status}")) if status else say.t("board.list_all")
        return Link(label, say.link("/management/obligations", type="result", state=status))

    if not column.has_more:
        remark, rest = "" if column.items else say.t(f"board.{name}.empty"), []
    elif column.count is None:
        remark, rest = say.t("board.earlier"), [listed(None)]
    else:
        remark, rest = say.t("board.more", count=f"{column.count - len(column.items):,}"), [listed(_USUAL_STATUS[name])]
        if column.items[-1].status == "stalled":
            rest.insert(0, listed("stalled"))
    cards = [_card(say, board, name, task, claimable_ids) for task in column.items]
    count = "" if column.count is None else f"{column.count:,}"
    return Column(name, say.t(f"board.{name}.title"), count, cards, remark, rest if say.runs_space else [])


def _reservation(say: Presenter, held: Reservation) -> Row:
    end = Action(say.t("reservation.end"), EndReservation.get_name(), [held.path, held.project or ""])
    cells = [
        title_cell(held.path, note=held.note or ""),
        Cell(held.project) if held.project else Cell(note=say.t("reservation.any_project")),
        person_cell(say.person(held.holder_id)),
        Cell(say.t("reservation.its_task"), href=say.message_link(held.message_id))
        if held.message_id
        else Cell(note="—"),
        ago_cell(held.ends_at),
        actions_cell(end),
    ]
    return Row(f"{held.project or ''}\n{held.path}", cells)


class Board(PageState):
    columns: rx.Field[list[Column]] = rx.field(default_factory=list)
    reservations: rx.Field[Table] = rx.field(default_factory=Table)
    more_reservations: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        board = await self._call(owner.BOARD)
        say = self._presenter(board.actors)
        claimable = await self._call(agent.LIST_OBLIGATIONS, side="claimable", limit=limits.MAX_PAGE_SIZE)
        claimable_ids = {task.obligation_id for task in claimable.items}
        self.columns = [_column(say, board, name, claimable_ids) for name in _USUAL_STATUS]
        headings = ("column.path", "reservation.project", "reservation.holder", "kind.task", "column.ends")
        self.reservations = Table(
            [say.t(key) for key in (*headings, "column.actions")],
            [_reservation(say, held) for held in board.reservations],
            say.t("reservation.empty"),
        )
        shown = len(board.reservations)
        self.more_reservations = say.t("reservation.more", count=shown) if board.reservations_has_more else ""


@needs("member")
class TakeTask(DialogState):
    """Its `dialog_subject` is the id of a free task's message."""

    @submission
    async def take(self, form: Form) -> None:
        # No listener renews a person's lease, so it is the longest that there is.
        await self._call(agent.CLAIM, message_id=form["message_id"], lease_seconds=limits.MAX_LEASE_SECONDS)
        await self._finish("task.taken")


@needs("owner")
class EndReservation(DialogState):
    """Its `dialog_subject` is the path and the project."""

    @submission
    async def end(self, form: Form) -> None:
        await self._call(agent.RESERVE, paths=[form["path"]], project=form["project"] or None, release=True)
        await self._finish("reservation.ended")
