"""Who is in a thread. Membership lets one post; it shows no earlier mail unless the owner said so."""

from typing import Any

from sqlalchemy import bindparam, select

from waypost.core.mail import addressing
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import ThreadMember, messages, thread_members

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
    return list(
        dict.fromkeys([first.producer_id, *(first.addressed_ids or "").split(), *first.recipient_ids.split(), *added])
    )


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
