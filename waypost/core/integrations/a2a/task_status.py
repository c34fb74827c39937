"""A task's A2A status: its phase, and when that last changed.

SQL gives the status of nearly every task, so that a list can count and sort them in the database. The exception is an
open task with later messages in its thread. Which of those belong to it depends on a chain of replies, which
`conversation` follows.
"""

from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, case, func, select, tuple_

from waypost.contract.a2a import TaskQuery, TaskStatus
from waypost.core.feed import positions
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.mail.message_scan import Selection, scan
from waypost.core.obligations import obligations
from waypost.store.sql.json_fields import json_text
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Message
from waypost.store.tables.receipts import receipts

# By the status of a task that is not open, or its outcome before it was reopened. Any other is CANCELED.
_PHASES = {
    "blocked": "SUBMITTED",
    "submitted": "INPUT_REQUIRED",
    "closed": "COMPLETED",
    "done": "COMPLETED",
    "declined": "REJECTED",
    "failed": "FAILED",
}
# How many of a thread's newest messages are searched for those of a task.
_MAX_CONVERSATION = 200

_task, _asking, _other = mail.obligations.c, mail.messages.alias("asking").c, mail.messages.alias("other").c


# These are subqueries rather than joins, so that a row costs only the look-ups that its status and the filters need.
def _of_asking(column: ColumnElement[Any]) -> ColumnElement[Any]:
    return select(column).where(_asking.position == _task.position).correlate(mail.obligations).scalar_subquery()


def _of_closing(column: ColumnElement[Any]) -> ColumnElement[Any]:
    is_closing = _other.message_id == _task.closed_by_message_id
    return select(column).where(is_closing).correlate(mail.obligations).scalar_subquery()


_last_signed_at = (
    select(func.max(receipts.c.updated_at))
    .where(receipts.c.position == _task.position, unindexed(receipts.c.actor_id) == _task.recipient_id)
    .correlate(mail.obligations)
    .scalar_subquery()
)
_is_open = _task.status == "open"
_updated_at = func.coalesce(
    case(
        # A finished task's own row has the time, so that sorting those costs no look-up.
        (_task.ended_position.is_not(None), _task.ended_at),
        (_is_open, _last_signed_at),
        else_=_of_closing(_other.committed_at),
    ),
    _of_asking(_asking.committed_at),
)
_context_id = _of_asking(func.coalesce(json_text(_asking.source, "native_thread_id"), _asking.thread_id))
_ending = case(
    (_task.status == "reopened", _of_closing(json_text(_other.metadata_json, "outcome"))), else_=_task.status
)
_phase = case(
    (_is_open, case((_task.progress >= obligations.READ, "WORKING"), else_="SUBMITTED")),
    else_=case(_PHASES, value=_ending, else_="CANCELED"),
)

_IS_CALLERS_TASK = (
    unindexed(_task.expect) == "result",
    unindexed(_task.asker_id) == bindparam("asker_id"),
    unindexed(_task.recipient_id) == bindparam("agent_id"),
)
_ROWS = select(
    mail.obligations,
    _of_asking(_asking.message_id).label("message_id"),
    _of_asking(_asking.thread_id).label("thread_id"),
    _updated_at.label("updated_at"),
    _context_id.label("context_id"),
    _phase.label("phase"),
).where(*_IS_CALLERS_TASK)
_BY_IDS = _ROWS.where(
    _task.position.in_(select(mail.messages.c.position).where(one_of(mail.messages.c.message_id, "message_ids"))),
    one_of(_task.obligation_id, "task_ids"),
)

# An open task may be under discussion if its thread has a later message that is not itself a task.
_last_remark = (
    select(_other.position)
    .where(_other.thread_id == _asking.thread_id, _other.kind != "task")
    .order_by(_other.position.desc())
    .limit(1)
    .correlate_except(_other.position.table)
    .scalar_subquery()
)
_next_in_thread = (
    select(_other.position)
    .where(_other.thread_id == _asking.thread_id, _other.position > _asking.position)
    .correlate_except(_other.position.table)
    .exists()
)
_DISCUSSED_THREADS = (
    select(_asking.thread_id, func.min(_task.position), _last_remark)
    .where(*_IS_CALLERS_TASK, _task.asker_id == bindparam("asker_id"), mail.IS_OPEN)
    .where(_asking.position == _task.position, _next_in_thread)
    .group_by(_asking.thread_id)
)
_OPEN_IN_THREAD = _ROWS.where(
    unindexed(_task.status) == "open",
    _task.position == mail.messages.c.position,
    mail.messages.c.thread_id == bindparam("thread_id"),
    positions.between_bounds(mail.messages.c.position),
)

_FILTERS = {
    "context_id": _context_id == bindparam("context_id"),
    "phase": _phase == bindparam("phase"),
    "updated_since": _updated_at >= bindparam("updated_since"),
    "left_out": ~one_of(unindexed(_task.obligation_id), "left_out"),
}


def rows(tx: Transaction, asker: Principal, agent_id: str, task_ids: list[str]) -> dict[str, Any]:
    """Those of the ids that are the asker's tasks for this agent: each obligation's row, with its status in SQL."""
    message_ids = list(map(obligations.message_id_of, task_ids))
    found = tx.rows(_BY_IDS, asker_id=asker.actor_id, agent_id=agent_id, task_ids=task_ids, message_ids=message_ids)
    return {row.obligation_id: row for row in found}


def of(tx: Transaction, asker: Principal, row: Any) -> TaskStatus:
    ids = row.obligation_id, row.context_id
    if row.status != "open":
        return TaskStatus(row.updated_at, *ids, row.phase, row.closed_by_message_id)
    said = conversation(tx, asker, row)
    for head in said:
        if _awaits_reply(tx, asker, head):
            return TaskStatus(head.committed_at, *ids, "INPUT_REQUIRED", head.message_id)
    return TaskStatus(max([row.updated_at, *(head.committed_at for head in said)]), *ids, row.phase, None)


def newest(
    tx: Transaction, asker: Principal, query: TaskQuery, before: list[str] | None, size: int
) -> tuple[list[tuple[str, str]], int]:
    """The (updated_at, task id) of the first `size` matching tasks that sort before `before`, and how many match."""
    parties = {"asker_id": asker.actor_id, "agent_id": query.agent_id}
    discussed = [of(tx, asker, row) for row in _under_discussion(tx, parties)]
    places = [
        status[:2]
        for status in discussed
        if query.context_id in (None, status.context_id)
        and query.phase in (None, status.phase)
        and status.updated_at >= (query.updated_since or "")
    ]
    filters = query.model_dump(include=set(_FILTERS)) | {"left_out": [status.task_id for status in discussed]}
    filters = {name: value for name, value in filters.items() if value}
    counting, sorting = _list_statements(frozenset(filters), before is not None)
    values = parties | filters | positions.bounds(asker.space_number)
    total = len(places) + tx.scalar(counting, **values)

    before_at, before_id = before or (None, None)
    places = [place for place in places if before is None or list(place) < before]
    places += map(tuple, tx.rows(sorting, **values, before_at=before_at, before_id=before_id, size=size))
    return sorted(places, reverse=True)[:size], total


@cache
def _list_statements(filters: frozenset[str], has_cursor: bool) -> tuple[Select[int], Select[Any, Any]]:
    """No index holds the order of last change. So both pass over what the caller asked, and the sort keeps one page."""
    matching = (
        *_IS_CALLERS_TASK,
        _task.asker_id == bindparam("asker_id"),
        mail.EXPECTS_SOMETHING,
        positions.between_bounds(_task.position),
        *(_FILTERS[name] for name in sorted(filters)),
    )
    sorting = select(_updated_at.label("updated_at"), _task.obligation_id).where(*matching)
    if has_cursor:
        cursor = tuple_(bindparam("before_at"), bindparam("before_id"))
        sorting = sorting.where(tuple_(_updated_at, _task.obligation_id) < cursor)
    newest_first = sorting.order_by(sorting.selected_columns.updated_at.desc(), _task.obligation_id.desc())
    return select(func.count()).where(*matching), newest_first.limit(bindparam("size"))


def _under_discussion(tx: Transaction, parties: dict[str, str]) -> list[Any]:
    return [
        row
        for thread_id, first_task, last_remark in tx.rows(_DISCUSSED_THREADS, **parties)
        if last_remark and last_remark > first_task
        for row in tx.rows(_OPEN_IN_THREAD, **parties, thread_id=thread_id, after=first_task - 1, before=last_remark)
    ]


def conversation(tx: Transaction, asker: Principal, row: Any) -> list[Message]:
    """What the asker and the agent have said to each other about this task, oldest first, without the bodies."""
    heads = [head for head in _newest_in_thread(tx, asker, row.thread_id) if head.position > row.position]
    other_party = {row.asker_id: row.recipient_id, row.recipient_id: row.asker_id}
    # A message belongs to the task if it replies to nothing, to the task, or to another message that belongs to it.
    belonging = {None, row.message_id}
    if len(heads) == _MAX_CONVERSATION:
        # The thread is longer than what was read. A reply to an older message may be about this task, so it counts.
        belonging |= {head.in_reply_to for head in heads} - {head.message_id for head in heads}
    said = []
    for head in heads:
        if (
            head.kind != "task"
            and head.in_reply_to in belonging
            and messages.is_recipient(other_party.get(head.producer_id, ""), head)
        ):
            belonging.add(head.message_id)
            said.append(head)
    return said


# A thread may hold many tasks, so these two remember their answers for the rest of the read.
def _newest_in_thread(tx: Transaction, asker: Principal, thread_id: str) -> list[Message]:
    if (key := ("newest in thread", thread_id)) not in tx.memo:
        bounds = positions.bounds(asker.space_number)
        found = scan(tx, Selection(thread_id=thread_id), bounds, _MAX_CONVERSATION, oldest_first=False)
        tx.memo[key] = [head for _, head in sorted(messages.heads_at(tx, found).items())]
    return tx.memo[key]


def _awaits_reply(tx: Transaction, asker: Principal, head: Message) -> bool:
    if (key := ("awaits reply", head.position, asker.actor_id)) not in tx.memo:
        owed = obligations.get(tx, head.position, asker.actor_id)
        tx.memo[key] = bool(owed and owed.status == "open" and owed.expect in ("reply", "choice"))
    return tx.memo[key]
