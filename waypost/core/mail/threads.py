"""Who is in a thread. Membership lets one post; it shows no earlier mail unless the owner said so."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import bindparam, select

from waypost.core.mail import addressing
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message, ThreadMember, messages, thread_members
from waypost.store.tables.pruning import ThreadStart

_FIRST = (
    select(
        *messages.c["space_id", "message_id", "thread_id", "subject", "producer_id", "recipient_ids", "addressed_ids"]
    )
    .where(messages.c.thread_id == bindparam("thread_id"))
    .order_by(messages.c.position)
    .limit(1)
)
_WITH_HISTORY = select(*thread_members.c["thread_id", "history_through"]).where(
    thread_members.c.actor_id == bindparam("actor_id"), thread_members.c.history_through > 0
)


def first_message(tx: Transaction, thread_id: str) -> Any:
    return tx.row(_FIRST, thread_id=thread_id)


def member_ids(tx: Transaction, space_id: str, thread_id: str) -> list[str]:
    """Empty if the Space has no such thread. The owner and a listed group's members are in it too."""
    first = first_message(tx, thread_id)
    if first is None or first.space_id != space_id:
        return []
    added = [member.actor_id for member in tx.find(ThreadMember, thread_id=thread_id)]
    return list(dict.fromkeys([*_first_members(tx, first), *added]))


def _first_members(tx: Transaction, first: Any) -> list[str]:
    """`first` is the earliest message that the thread still has."""
    began_it = first.thread_id == clock.related_id("thr", first.message_id)
    if not began_it and (start := tx.get(ThreadStart, thread_id=first.thread_id)):
        return start.member_ids.split()
    return [first.producer_id, *(first.addressed_ids or "").split(), *first.recipient_ids.split()]


@contextmanager
def around_deletion(tx: Transaction, heads: list[Message]) -> Iterator[None]:
    """Wrap the deletion of these messages. A thread keeps its members until its last message goes."""
    firsts = [first_message(tx, thread_id) for thread_id in {head.thread_id for head in heads}]
    yield
    for first in firsts:
        key, remaining = {"thread_id": first.thread_id}, first_message(tx, first.thread_id)
        if remaining is None:
            tx.delete(ThreadStart, **key)
            tx.delete(ThreadMember, **key)
        elif remaining.message_id != first.message_id:
            tx.upsert(ThreadStart, key, space_id=first.space_id, member_ids=" ".join(_first_members(tx, first)))


def is_between_agents(tx: Transaction, space_id: str, members: list[str]) -> bool:
    parties = (addressing.by_id(tx, space_id, each) for each in members)
    return sum(not each.is_person and each.kind != "system" for each in parties) > 1


def join(tx: Transaction, thread_id: str, actor_id: str, history_through: int = 0) -> None:
    key = {"thread_id": thread_id, "actor_id": actor_id}
    tx.upsert(ThreadMember, key, history_through=max(history_through, readable_history(tx, thread_id, actor_id)))


def readable_history(tx: Transaction, thread_id: str, actor_id: str) -> int:
    member = tx.get(ThreadMember, thread_id=thread_id, actor_id=actor_id)
    return member.history_through if member else 0


def histories(tx: Transaction, actor_id: str) -> dict[str, int]:
    """For each thread whose earlier mail the Actor may read, up to which position."""
    return dict(tx.rows(_WITH_HISTORY, actor_id=actor_id))
