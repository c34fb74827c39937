"""The tasks that a task waits for, and their results."""

from collections.abc import Iterator

from sqlalchemy import bindparam, select

from waypost.contract import limits
from waypost.contract.errors import forbidden, invalid, not_found, too_large
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages, sharing
from waypost.core.obligations import obligations
from waypost.core.people import roles
from waypost.core.privacy import policy as policies
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message, Obligation
from waypost.store.tables.teamwork import Dependency, dependencies

_NEEDED = select(dependencies.c.needed_id).where(dependencies.c.position == bindparam("position"))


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
    done = [needed for needed in needed_by(tx, task.position) if needed.status == "closed"] + _sent_back(tx, task)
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


def _sent_back(tx: Transaction, task: Obligation) -> list[Obligation]:
    """The last round with a result, if another member of the group did it. A reopened task says only what to change."""
    if not task.group_id:
        return []
    rounds = [each for each in obligations.predecessors(tx, task) if each.status == "reopened" and each.result_blob_id]
    return [last for last in rounds[-1:] if last.group_id == task.group_id and last.recipient_id != task.recipient_id]


def share_unscreened_results(tx: Transaction, space_id: str, task: Obligation) -> None:
    """Let its recipient read the results at once, unless the privacy rules must see them first: opening does that."""
    recipient = addressing.by_id(tx, space_id, task.recipient_id)
    if not policies.selects(policies.of_space(tx, space_id), [(recipient.actor_id, recipient.kind)]):
        for _, result in results_for(tx, task):
            sharing.share(tx, result, recipient.actor_id)


def _result_message(tx: Transaction, needed: Obligation) -> Message | None:
    return tx.get(Message, message_id=needed.closed_by_message_id) if needed.closed_by_message_id else None
