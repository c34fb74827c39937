"""An obligation that expects a result, as its asker sees it over A2A. Nothing here writes."""

from typing import Any

from waypost.contract import a2a as wire
from waypost.contract import mail
from waypost.contract.errors import not_found
from waypost.contract.obligations import Obligation
from waypost.contract.operations import agent, integrations
from waypost.core.files import blobs
from waypost.core.identity.callers import Principal
from waypost.core.integrations.a2a import task_status
from waypost.core.mail import messages
from waypost.core.obligations import obligation_views, obligations
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message
from waypost.store.tables.records import Submission


@reads(integrations.GET_TASK, waits_on=lambda asker: [asker.actor_id], ends_wait=wire.Task.is_settled)
def get(tx: Transaction, asker: Principal, request: wire.GetTask) -> wire.Task:
    return _task(tx, asker, _row(tx, asker, request), request.history_length)


@reads(integrations.LIST_TASKS)
def page(tx: Transaction, asker: Principal, query: wire.TaskQuery) -> wire.TaskPage:
    pager = Pager(tx, asker, query)
    places, total = task_status.newest(tx, asker, query, pager.place, pager.size)
    task_ids = [task_id for _, task_id in pager.take(places, list)]
    rows = task_status.rows(tx, asker, query.agent_id, task_ids)
    tasks = [_task(tx, asker, rows[task_id], query.history_length) for task_id in task_ids]
    return wire.TaskPage(tasks=tasks, total=total, next_cursor=pager.next_cursor)


@reads(integrations.FIND_REPLY_TARGET)
def reply_target(tx: Transaction, asker: Principal, request: wire.FindReplyTarget) -> wire.ReplyTarget:
    row = _row(tx, asker, request)
    earlier = tx.get(
        Submission, actor_id=asker.actor_id, operation=agent.SEND.name, request_id=request.reply_request_id
    )
    if earlier and earlier.state == "committed":
        # A retry must reply to the same message as its first try did, even though that try closed the question.
        in_reply_to = tx.one(Message, message_id=earlier.resource_id).in_reply_to or row.message_id
    elif row.status in obligations.LIVE:
        in_reply_to = task_status.of(tx, asker, row).message_id or row.message_id
    else:
        in_reply_to = None
    return wire.ReplyTarget(context_id=row.context_id, in_reply_to=in_reply_to)


def _row(tx: Transaction, asker: Principal, request: wire.NameTask) -> Any:
    if rows := task_status.rows(tx, asker, request.agent_id, [request.task_id]):
        return rows[request.task_id]
    raise not_found("task")


def _task(tx: Transaction, asker: Principal, row: Any, history_length: int) -> wire.Task:
    status = task_status.of(tx, asker, row)
    [fields] = obligation_views.fields_of(tx, [row], with_results=asker.reads_mail)
    latest = _readable(tx, asker, [status.message_id] if status.message_id else [])
    history = []
    if history_length:
        history = [row.message_id, *(head.message_id for head in task_status.conversation(tx, asker, row))]
    return wire.Task(
        status=status,
        obligation=Obligation(**fields),
        latest=latest[0] if latest else None,
        history=_readable(tx, asker, history[-history_length:]),
    )


def _readable(tx: Transaction, asker: Principal, message_ids: list[str]) -> list[wire.TaskMessage]:
    return [
        wire.TaskMessage(
            message=mail.Message(**messages.fields_of(tx, message)),
            files=[blobs.view(blob) for blob in messages.fetchable(tx, message)],
        )
        for message in (tx.one(Message, message_id=each) for each in message_ids)
        if messages.can_read(tx, asker, message)
    ]
