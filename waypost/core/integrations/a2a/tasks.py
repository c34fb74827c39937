"""An obligation that expects a result, as its asker sees it over A2A. Nothing here writes."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import bindparam, select

from waypost.contract import mail as wire
from waypost.contract.blobs import Attachment
from waypost.contract.errors import not_found
from waypost.contract.fields import Paged
from waypost.contract.obligations import Obligation as ObligationView
from waypost.contract.operations import agent
from waypost.core.feed import positions
from waypost.core.files import blobs
from waypost.core.identity import access
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.mail.message_scan import Selection, scan
from waypost.core.obligations import obligation_views, obligations
from waypost.core.runtime.canonical import from_json
from waypost.core.runtime.cursors import Pager
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Message
from waypost.store.tables.receipts import Receipt
from waypost.store.tables.records import Submission

Phase = Literal["SUBMITTED", "WORKING", "INPUT_REQUIRED", "COMPLETED", "REJECTED", "FAILED", "CANCELED"]
# By an obligation's status, or by the outcome that it had before it was reopened.
_ENDINGS: dict[str | None, Phase] = {
    "closed": "COMPLETED",
    "done": "COMPLETED",
    "declined": "REJECTED",
    "failed": "FAILED",
}
_MAX_EXCHANGE = 200

_obligation, _message, _closing = mail.obligations.c, mail.messages.c, mail.messages.alias("closing").c
_TASKS = select(
    mail.obligations,
    *_message["message_id", "thread_id", "committed_at", "source"],
    select(_closing.committed_at)
    .where(_closing.message_id == _obligation.closed_by_message_id)
    .scalar_subquery()
    .label("closed_at"),
).where(
    _message.position == _obligation.position,
    _obligation.expect == "result",
    unindexed(_obligation.asker_id) == bindparam("asker_id"),
    unindexed(_obligation.recipient_id) == bindparam("agent_id"),
)
_ONE = _TASKS.where(_obligation.obligation_id == bindparam("task_id"))
_ALL = _TASKS.where(mail.EXPECTS_SOMETHING, positions.between_bounds(_obligation.position))


class Status(NamedTuple):
    updated_at: str
    task_id: str
    context_id: str
    phase: Phase
    # The agent's open question, or the message that ended the task.
    message_id: str | None


class Said(NamedTuple):
    message: wire.Message
    files: list[Attachment]


class Task(NamedTuple):
    status: Status
    obligation: ObligationView
    # These two hold only what the caller's token may read.
    latest: Said | None
    history: list[Said]


class TaskQuery(Paged):
    agent_id: str
    context_id: str | None = None
    phase: str | None = None
    updated_since: str | None = None
    history_length: int = 0


class TaskPage(NamedTuple):
    tasks: list[Task]
    total: int
    next_cursor: str | None


def get(tx: Transaction, asker: Principal, agent_id: str, task_id: str, history_length: int) -> Task:
    row = _row(tx, asker, agent_id, task_id)
    return _task(tx, asker, row, _status(tx, asker, row), history_length)


def page(tx: Transaction, asker: Principal, query: TaskQuery) -> TaskPage:
    """A2A wants a total, and the order of last change, which no index holds: this looks at all the caller's tasks."""
    _admit(tx, asker)
    pager = Pager(tx, asker, query)
    found = tx.rows(_ALL, asker_id=asker.actor_id, agent_id=query.agent_id, **positions.bounds(asker.space_number))
    rows = {row.obligation_id: row for row in found}
    statuses = [
        status
        for status in sorted((_status(tx, asker, row) for row in found), reverse=True)
        if query.context_id in (None, status.context_id)
        and query.phase in (None, status.phase)
        and status.updated_at >= (query.updated_since or "")
    ]
    rest = [status for status in statuses if pager.place is None or list(status[:2]) < pager.place]
    tasks = [
        _task(tx, asker, rows[status.task_id], status, query.history_length)
        for status in pager.take(rest, lambda status: status[:2])
    ]
    return TaskPage(tasks, len(statuses), pager.next_cursor)


def answered_by(tx: Transaction, asker: Principal, task: Task, request_id: str) -> str | None:
    """What a further message on the task replies to; None if the task has ended.

    A retry must name what its first try did, though that try closed the question.
    """
    earlier = tx.get(Submission, actor_id=asker.actor_id, operation=agent.SEND.name, request_id=request_id)
    if earlier and earlier.state == "committed":
        return tx.one(Message, message_id=earlier.resource_id).in_reply_to or task.obligation.message_id
    if task.obligation.status not in ("open", "overdue"):
        return None
    return task.status.message_id or task.obligation.message_id


def _admit(tx: Transaction, asker: Principal) -> None:
    access.recheck(tx, asker)
    access.require_operation(asker, agent.LIST_OBLIGATIONS)


def _row(tx: Transaction, asker: Principal, agent_id: str, task_id: str) -> Any:
    _admit(tx, asker)
    # PostgreSQL would refuse to compare a NUL.
    if task_id.isprintable() and (row := tx.row(_ONE, asker_id=asker.actor_id, agent_id=agent_id, task_id=task_id)):
        return row
    raise not_found("task")


def _status(tx: Transaction, asker: Principal, row: Any) -> Status:
    ids = row.obligation_id, (from_json(row.source) or {}).get("native_thread_id", row.thread_id)
    if row.status != "open":
        return Status(row.closed_at or row.committed_at, *ids, _ending(tx, row), row.closed_by_message_id)
    exchange = _exchange(tx, asker, row)
    for head in exchange:
        owed = obligations.get(tx, head.position, asker.actor_id)
        if owed and owed.status == "open" and owed.expect == "reply":
            return Status(head.committed_at, *ids, "INPUT_REQUIRED", head.message_id)
    receipts = [each for each in tx.find(Receipt, position=row.position) if each.actor_id == row.recipient_id]
    times = [row.committed_at, *(head.committed_at for head in exchange), *(each.updated_at for each in receipts)]
    return Status(max(times), *ids, "WORKING" if row.progress >= obligations.READ else "SUBMITTED", None)


def _ending(tx: Transaction, row: Any) -> Phase:
    if row.status != "reopened":
        return _ENDINGS.get(row.status, "CANCELED")
    closing = tx.one(Message, message_id=row.closed_by_message_id)
    return _ENDINGS.get((from_json(closing.metadata_json) or {}).get("outcome"), "CANCELED")


def _exchange(tx: Transaction, asker: Principal, row: Any) -> list[Message]:
    """What the two have lately said to each other in the thread, but for what belongs to its other tasks."""
    bounds = positions.bounds(asker.space_number, after=row.position)
    found = scan(tx, Selection(thread_id=row.thread_id), bounds, _MAX_EXCHANGE, oldest_first=False)
    heads = [head for _, head in sorted(messages.heads_at(tx, found).items())] if found else []
    other = {row.asker_id: row.recipient_id, row.recipient_id: row.asker_id}
    # In a thread too long to look through, a reply may answer something of this task's that is out of sight.
    out_of_sight = {head.in_reply_to for head in heads} - {head.message_id for head in heads}
    ours = {None, row.message_id, *(out_of_sight if len(heads) == _MAX_EXCHANGE else ())}
    exchange = []
    for head in heads:
        if (
            head.kind != "task"
            and head.in_reply_to in ours
            and messages.is_recipient(other.get(head.producer_id, ""), head)
        ):
            ours.add(head.message_id)
            exchange.append(head)
    return exchange


def _task(tx: Transaction, asker: Principal, row: Any, status: Status, history_length: int) -> Task:
    [fields] = obligation_views.fields_of(tx, [row], with_results=asker.reads_mail)
    latest = _readable(tx, asker, [status.message_id] if status.message_id else [])
    history = [row.message_id, *(head.message_id for head in _exchange(tx, asker, row))] if history_length else []
    return Task(
        status, ObligationView(**fields), latest[0] if latest else None, _readable(tx, asker, history[-history_length:])
    )


def _readable(tx: Transaction, asker: Principal, message_ids: list[str]) -> list[Said]:
    return [
        Said(
            wire.Message(**messages.fields_of(tx, message)),
            [blobs.view(blob) for blob in messages.fetchable(tx, message)],
        )
        for message in (tx.one(Message, message_id=each) for each in message_ids)
        if messages.can_read(tx, asker, message)
    ]
