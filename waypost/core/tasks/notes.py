"""Notes on a task. They wake nobody, and whoever holds the task next can read them."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, select

from waypost.contract import obligations as wire
from waypost.core.crossing import departures
from waypost.core.identity import actors
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing
from waypost.core.privacy import screening
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import actors as actor_table
from waypost.store.tables.mail import Obligation
from waypost.store.tables.teamwork import TaskNote, task_notes

_SHOWN = 20


def _newest_first(obligation_id: ColumnElement[str]) -> Select[Any]:
    return select(task_notes).where(task_notes.c.obligation_id == obligation_id).order_by(task_notes.c.note_id.desc())


_LATEST = _newest_first(bindparam("obligation_id")).limit(_SHOWN)


def add(tx: Transaction, writer: Principal, task: Obligation, text: str | None, reader_ids: Iterable[str] = ()) -> None:
    """`reader_ids` are any Actors that the task is about to go to. It may stage work, so call it before writing."""
    if text and text.strip():
        members = addressing.readers_in(tx, task.group_id) if task.group_id else []
        reader_ids = [*reader_ids, task.asker_id, task.recipient_id, *(member.actor_id for member in members)]
        content = screening.screen_row(tx, writer, TaskNote, reader_ids, text=text)
        key = {"position": task.position, "note_id": clock.new_id("not"), "obligation_id": task.obligation_id}
        tx.insert(TaskNote, **key, **content, actor_id=writer.actor_id, created_at=tx.now)
        tx.signals.add(writer.space_id)
        if writer.actor_id in (task.recipient_id, task.last_holder_id):
            departures.report(tx, task, note_id=key["note_id"])


def latest(tx: Transaction, task: Obligation) -> list[TaskNote]:
    """Oldest first."""
    return tx.rows(_LATEST, obligation_id=task.obligation_id)[::-1]


def latest_text(obligation_id: ColumnElement[str]) -> ColumnElement[str]:
    """The text of a task's latest note, as a column of another query."""
    return _newest_first(obligation_id).with_only_columns(task_notes.c.text).limit(1).scalar_subquery()


def latest_writer(obligation_id: ColumnElement[str]) -> ColumnElement[str]:
    """The handle of whoever wrote that note."""
    writer = actor_table.alias("writer").c
    handle = select(writer.handle).where(writer.actor_id == task_notes.c.actor_id).scalar_subquery()
    return _newest_first(obligation_id).with_only_columns(handle).select_from(task_notes).limit(1).scalar_subquery()


def views(tx: Transaction, notes: list[TaskNote]) -> list[wire.TaskNote]:
    handles = actors.handles(tx, [note.actor_id for note in notes])
    return [wire.TaskNote(sender=handles[note.actor_id], text=note.text, at=note.created_at) for note in notes]


def copy(tx: Transaction, task: Obligation, successor: Obligation) -> None:
    place = {"position": successor.position, "obligation_id": successor.obligation_id}
    tx.insert_many(TaskNote, [note._asdict() | place for note in latest(tx, task)])  # pyright: ignore[reportAttributeAccessIssue]
