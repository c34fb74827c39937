"""Tasks that wait for other tasks. Any number may wait for one, so they are looked at a few at a time."""

from collections.abc import Iterator

from sqlalchemy import bindparam, select

from waypost.contract import limits
from waypost.contract.errors import forbidden, invalid, not_found, too_large
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages, notices, sharing
from waypost.core.obligations import obligations
from waypost.core.people import roles
from waypost.core.privacy import policy as policies
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.mail import Message, Obligation
from waypost.store.tables.teamwork import DependantsReview, Dependency, dependencies
from waypost.store.tables.webhooks import Subscription

REVIEWS_CHANGED = "dependants"
FAILED = ("declined", "failed", "cancelled")
_STEP = 32
_MOST_PAIRS_IN_A_STEP = 256

_NEEDED = select(dependencies.c.needed_id).where(dependencies.c.position == bindparam("position"))
_DEPENDANTS = (
    select(dependencies.c.position)
    .where(dependencies.c.needed_id == bindparam("needed_id"), dependencies.c.position > bindparam("after"))
    .order_by(dependencies.c.position)
    .limit(_STEP)
)


def checked(tx: Transaction, sender: Principal, message_ids: list[str], task_count: int) -> list[Obligation]:
    """The obligations that a send's `after` names, as they stand now. `task_count` is how many will wait for them."""
    needed: dict[str, Obligation] = {}
    for message_id in dict.fromkeys(message_ids):
        message = tx.get(Message, message_id=message_id, space_id=sender.space_id)
        rows = (
            [obligations.current(tx, row) for row in tx.find(Obligation, position=message.position)] if message else []
        )
        is_party = any(sender.actor_id in (row.asker_id, row.recipient_id) for row in rows)
        if message is None or not (is_party or messages.can_read(tx, sender, message)):
            raise not_found("message", "Check each id in `after`.")
        for row in rows:
            _require_usable(tx, sender, message_id, row)
            needed[obligations.origin_of(row)] = row
        if len(needed) * task_count > limits.MAX_DEPENDENCY_PAIRS:
            what = "This task's recipients, times those of the tasks in `after`,"
            raise too_large(what, limits.MAX_DEPENDENCY_PAIRS, "pairs")
    return list(needed.values())


def _require_usable(tx: Transaction, sender: Principal, message_id: str, needed: Obligation) -> None:
    if needed.expect != "result":
        raise invalid(f"`after` names {message_id}, which is no task. Name only tasks.")
    is_party = sender.actor_id in (needed.asker_id, needed.recipient_id)
    result = _result_message(tx, needed)
    # Watching a whole Space with `space.observe` gives no right to pass on what one sees.
    is_own = messages.involves(tx, sender.actor_id, result) if result else is_party
    if not (sender.reads_mail and (is_own or roles.is_an_owner(tx, sender.owner_id, sender.actor_id))):
        raise forbidden(
            f"`after` names {message_id}, whose result you may not read or pass on. Name only tasks that you asked."
        )
    if needed.status != "closed" and needed.status not in obligations.LIVE:
        raise invalid(
            f"`after` names {message_id}, which has ended as `{needed.status}`, so this task would never start. "
            "Reopen that one first, or name the task that took its place."
        )


def add(tx: Transaction, position: int, needed: list[Obligation]) -> None:
    tx.insert_many(Dependency, [{"position": position, "needed_id": obligations.origin_of(row)} for row in needed])


def needed_by(tx: Transaction, position: int) -> list[Obligation]:
    """Once each: a backlog move makes one of two obligations that the former and its successor had for one task."""
    return list({needed.obligation_id: needed for needed in _each_needed(tx, position)}.values())


def _each_needed(tx: Transaction, position: int) -> Iterator[Obligation]:
    for needed_id in needed_ids(tx, position):
        yield obligations.current(tx, obligations.by_id(tx, needed_id))


def needed_ids(tx: Transaction, position: int) -> list[str]:
    """The obligations that the task in this message waits for, as they were first asked."""
    return [edge.needed_id for edge in tx.recall(_NEEDED, position=position)]


def are_done(tx: Transaction, position: int) -> bool:
    return all(needed.status == "closed" for needed in _each_needed(tx, position))


def results_for(tx: Transaction, task: Obligation) -> list[tuple[Obligation, Message]]:
    """The results that a task builds on, as far as whoever asked for it may read them."""
    done = [needed for needed in needed_by(tx, task.position) if needed.status == "closed"]
    if not done:
        return []
    head = messages.head_at(tx, task.position)
    passers = {head.producer_id, task.asker_id}
    owner_id = spaces.get(tx, head.space_id).owner_id
    sees_all = any(roles.is_an_owner(tx, owner_id, actor_id) for actor_id in passers)
    return [
        (needed, result)
        for needed in done
        if (result := _result_message(tx, needed))
        and (sees_all or any(messages.involves(tx, actor_id, result) for actor_id in passers))
    ]


def share_unscreened_results(tx: Transaction, space_id: str, task: Obligation) -> None:
    """Let its recipient read the results at once, unless the privacy rules must see them first: opening does that."""
    recipient = addressing.by_id(tx, space_id, task.recipient_id)
    if not policies.selects(policies.of_space(tx, space_id), [(recipient.actor_id, recipient.kind)]):
        for _, result in results_for(tx, task):
            sharing.share(tx, result, recipient.actor_id)


def _result_message(tx: Transaction, needed: Obligation) -> Message | None:
    return tx.get(Message, message_id=needed.closed_by_message_id) if needed.closed_by_message_id else None


def review_dependants(tx: Transaction, space_id: str, needed: Obligation) -> None:
    """Call it when a task has ended or been asked anew."""
    needed_id = obligations.origin_of(needed)
    if tx.scalars(_DEPENDANTS, needed_id=needed_id, after=0):
        tx.upsert(DependantsReview, {"needed_id": needed_id}, space_id=space_id, reached_position=0, told_ids="")
        continue_review(tx, needed_id)


def unfinished_reviews(tx: Transaction) -> list[DependantsReview]:
    return tx.find(DependantsReview)


def continue_review(tx: Transaction, needed_id: str) -> None:
    review = tx.get(DependantsReview, needed_id=needed_id)
    if review is None:
        return
    space, told = spaces.get(tx, review.space_id), review.told_ids.split()
    needed = obligations.current(tx, obligations.by_id(tx, needed_id))
    positions = tx.scalars(_DEPENDANTS, needed_id=needed_id, after=review.reached_position)
    work = 0
    for position in positions:
        tasks = tx.find(Obligation, position=position)
        is_ready = needed.status == "closed" and are_done(tx, position)
        for task in tasks:
            if task.status == "blocked" and is_ready:
                _unblock(tx, space, task)
            elif needed.status != "closed" and _is_ready_and_not_begun(task):
                task = block(tx, task)
            if task.status == "blocked" and needed.status in FAILED and task.asker_id not in told:
                told.append(task.asker_id)
                _tell_of_failure(tx, space, task, needed)
        work += len(tasks) * len(needed_ids(tx, position))
        if (len(positions) == _STEP and position == positions[-1]) or work >= _MOST_PAIRS_IN_A_STEP:
            tx.update(DependantsReview, {"needed_id": needed_id}, reached_position=position, told_ids=" ".join(told))
            tx.signals.add(REVIEWS_CHANGED)
            return
    tx.delete(DependantsReview, needed_id=needed_id)
    if review.reached_position:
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
    share_unscreened_results(tx, space.space_id, task)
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
