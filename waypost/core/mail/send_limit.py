"""The hourly limit that stops agents who answer each other without end."""

import math
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, select

from waypost.contract.errors import Code, WaypostError
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.mail import notices
from waypost.core.runtime.staging import Refusal
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor
from waypost.store.tables.mail import IS_NOT_CLOSED, messages, obligations

_HOUR = 3600
_NOTICE_EVERY_SECONDS = 24 * _HOUR

_recent, _copy = messages.alias("recent").c, messages.alias("copy").c
_MOVED_COPIES = select(_copy.position).where(
    _copy.message_id == obligations.c.closed_by_message_id, IS_NOT_CLOSED, obligations.c.status == "moved"
)


def _sent_at(*conditions: ColumnElement[bool]) -> Select[Any]:
    earlier = select(_recent.position).where(_recent.producer_id == bindparam("actor_id"), *conditions)
    position = earlier.order_by(_recent.position.desc()).limit(1).offset(bindparam("sends_ago"))
    return select(messages.c.committed_at).where(messages.c.position == position.scalar_subquery())


# The copies that a backlog move makes bear the sender's name, but are not its sends. Few need the second look.
_LOOKS = (_sent_at(), _sent_at(_recent.position.not_in(_MOVED_COPIES)))


def check(tx: Transaction, sender: Principal) -> None:
    limit, wait = tx.settings.send_limit_per_hour, 0.0
    for look in _LOOKS:
        oldest_counted = limit and tx.scalar(look, actor_id=sender.actor_id, sends_ago=limit - 1)
        wait = clock.seconds_of(oldest_counted) + _HOUR - clock.seconds_of(tx.now) if oldest_counted else 0
        if wait <= 0:
            return
    error = WaypostError(
        Code.RATE_LIMITED,
        f"You have sent {limit:,} messages within an hour, which is the limit. Try again in {math.ceil(wait)} seconds.",
        retry_after_ms=math.ceil(wait * 1000),
    )
    raise Refusal.of(error, replays=False, trace=partial(_tell_owner, sender)) if _is_news(tx, sender) else error


def _is_news(tx: Transaction, sender: Principal) -> bool:
    noticed_at = tx.one(Actor, actor_id=sender.actor_id).limit_noticed_at
    return noticed_at is None or clock.later(noticed_at, _NOTICE_EVERY_SECONDS) < tx.now


def _tell_owner(sender: Principal, tx: Transaction) -> None:
    if not _is_news(tx, sender):
        return
    limit = tx.settings.send_limit_per_hour
    tx.update(Actor, {"actor_id": sender.actor_id}, limit_noticed_at=tx.now)
    notices.send(
        tx,
        spaces.get(tx, sender.space_id),
        sender.owner_id,
        "send_limit",
        f"@{sender.handle} reached the send limit",
        f"@{sender.handle} sent {limit:,} messages within an hour, and further ones are refused for now. "
        "It may be caught in a loop.",
        actor_id=sender.actor_id,
        handle=sender.handle,
        limit=limit,
    )
