"""Starting or blocking the tasks that wait for one that has ended. Any number may, so it goes in steps."""

from sqlalchemy import bindparam, select

from waypost.core.identity import spaces
from waypost.core.mail import addressing, messages, notices
from waypost.core.obligations import obligations
from waypost.core.tasks import dependencies
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import teamwork
from waypost.store.tables.identity import Space
from waypost.store.tables.mail import Obligation
from waypost.store.tables.teamwork import DependantsReview
from waypost.store.tables.webhooks import Subscription

REVIEWS_CHANGED = "dependants"
_FAILED = ("declined", "failed", "cancelled")
_STEP = 32
_MOST_PAIRS_IN_A_STEP = 256

_edge = teamwork.dependencies.c
_DEPENDANTS = (
    select(_edge.position)
    .where(_edge.needed_id == bindparam("needed_id"), _edge.position > bindparam("after"))
    .order_by(_edge.position)
    .limit(_STEP)
)


def review(tx: Transaction, space_id: str, needed: Obligation) -> None:
    """Call it when a task has ended or been asked anew."""
    needed_id = obligations.origin_of(needed)
    if tx.scalars(_DEPENDANTS, needed_id=needed_id, after=0):
        tx.upsert(DependantsReview, {"needed_id": needed_id}, space_id=space_id, reached_position=0, told_ids="")
        continue_review(tx, needed_id)


def unfinished_reviews(tx: Transaction) -> list[DependantsReview]:
    return tx.find(DependantsReview)


def continue_review(tx: Transaction, needed_id: str) -> None:
    pending = tx.get(DependantsReview, needed_id=needed_id)
    if pending is None:
        return
    space, told = spaces.get(tx, pending.space_id), pending.told_ids.split()
    needed = obligations.current(tx, obligations.by_id(tx, needed_id))
    positions = tx.scalars(_DEPENDANTS, needed_id=needed_id, after=pending.reached_position)
    work = 0
    for position in positions:
        tasks = tx.find(Obligation, position=position)
        is_ready = needed.status == "closed" and dependencies.are_done(tx, position)
        for task in tasks:
            if task.status == "blocked" and is_ready:
                _unblock(tx, space, task)
            elif needed.status != "closed" and _is_ready_and_not_begun(task):
                task = block(tx, task)
            if task.status == "blocked" and needed.status in _FAILED and task.asker_id not in told:
                told.append(task.asker_id)
                _tell_of_failure(tx, space, task, needed)
        work += len(tasks) * len(dependencies.needed_ids(tx, position))
        if (len(positions) == _STEP and position == positions[-1]) or work >= _MOST_PAIRS_IN_A_STEP:
            tx.update(DependantsReview, {"needed_id": needed_id}, reached_position=position, told_ids=" ".join(told))
            tx.signals.add(REVIEWS_CHANGED)
            return
    tx.delete(DependantsReview, needed_id=needed_id)
    if pending.reached_position:
        # A claim may have given up among tasks that this review had yet to block.
        tx.signals.add(obligations.tasks_freed(space.number))


def _is_ready_and_not_begun(task: Obligation) -> bool:
    if task.group_id:
        return task.status == "unclaimed"
    return task.status == "open" and task.progress < obligations.READ


def block(tx: Transaction, task: Obligation) -> Obligation:
    """For a task that was ready, until one that it waits for was reopened."""
    return obligations.change(tx, task, status="blocked", out_of_unread=True, timer_at=None, offered_ids=None)


def _unblock(tx: Transaction, space: Space, task: Obligation) -> None:
    if task.group_id:
        obligations.change(tx, task, status="unclaimed")
        return
    obligations.change(tx, task, status="open", out_of_unread=False)
    dependencies.share_unscreened_results(tx, space.space_id, task)
    # It is unread now. But whatever follows the feed has already passed it, and wakes its agent only for new mail.
    is_person = addressing.is_person(tx, space.space_id, task.recipient_id)
    if task.progress or is_person or tx.find(Subscription, actor_id=task.recipient_id):
        message = messages.head_at(tx, task.position)
        notices.send(
            tx,
            space,
            task.recipient_id,
            "task_ready",
            "A task of yours can start",
            f"Every task that {message.message_id} waited for is done. Open it to see their results.",
            message.thread_id,
            obligation_id=task.obligation_id,
            message_id=message.message_id,
        )


def _tell_of_failure(tx: Transaction, space: Space, task: Obligation, needed: Obligation) -> None:
    heads = messages.heads_at(tx, [task.position, needed.position])
    message, needed_id = heads[task.position], heads[needed.position].message_id
    notices.send(
        tx,
        space,
        notices.reader_for(space, addressing.by_id(tx, space.space_id, task.asker_id)),
        "dependency_failed",
        "A task can't start",
        f"The task {needed_id} ended as {needed.status}. So {message.message_id} stays blocked, as does any other "
        "that waits for it, until that task is reopened and done. Or cancel them.",
        message.thread_id,
        obligation_id=task.obligation_id,
        message_id=message.message_id,
        needed_message_id=needed_id,
        status=needed.status,
    )
