"""The hourly limit that stops agents who answer each other without end."""

import math
from functools import partial

from sqlalchemy import bindparam, select, true

from waypost.contract.errors import Code, WaypostError
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.mail import notices
from waypost.core.runtime.staging import Refusal
from waypost.store import clock
from waypost.store.sql.batching import Look
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.crossing import crossed_messages
from waypost.store.tables.identity import Actor
from waypost.store.tables.mail import messages

_HOUR = 3600
_NOTICE_EVERY_SECONDS = 24 * _HOUR

_recent = messages.alias("recent").c
_earlier = (
    select(_recent.position).where(_recent.producer_id == bindparam("actor_id")).order_by(_recent.position.desc())
)
_SENT_EARLIER = select(*messages.c["position", "committed_at"]).where(
    messages.c.position == _earlier.limit(1).offset(bindparam("sends_ago")).scalar_subquery()
)
_crossed = crossed_messages.c
_came_earlier = (
    select(_crossed.position)
    .where(_crossed.link_id == bindparam("link_id"), _crossed.came_in == true())
    .order_by(_crossed.position.desc())
)
_CAME_EARLIER_AT = select(messages.c.committed_at).where(
    messages.c.position == _came_earlier.limit(1).offset(bindparam("sends_ago")).scalar_subquery()
)


def look(tx: Transaction, sender: Principal) -> Look:
    return _SENT_EARLIER, {"actor_id": sender.actor_id, "sends_ago": tx.settings.send_limit_per_hour - 1}


def check(tx: Transaction, sender: Principal) -> None:
    limit = tx.settings.send_limit_per_hour
    oldest = tx.look(look(tx, sender)) if limit else None
    if oldest is None:
        return
    wait = _wait_after(tx, oldest.committed_at)
    # The copies that a backlog move makes bear the sender's name but are not its sends, so the count starts anew.
    if wait <= 0 or oldest.position <= (tx.one(Actor, actor_id=sender.actor_id).sends_counted_after or 0):
        return
    raise _refusal(tx, sender, wait)


def check_link(tx: Transaction, link_id: str, sender: Principal) -> None:
    """A peer has one agent's limit for all of its handles together."""
    limit = tx.settings.send_limit_per_hour
    oldest_at = tx.scalar(_CAME_EARLIER_AT, link_id=link_id, sends_ago=limit - 1) if limit else None
    if oldest_at and (wait := _wait_after(tx, oldest_at)) > 0:
        raise _refusal(tx, sender, wait)


def _wait_after(tx: Transaction, oldest_at: str) -> float:
    return clock.seconds_of(oldest_at) + _HOUR - clock.seconds_of(tx.now)


def _refusal(tx: Transaction, sender: Principal, wait: float) -> WaypostError:
    limit = tx.settings.send_limit_per_hour
    error = WaypostError(
        Code.RATE_LIMITED,
        f"You have sent {limit:,} messages within an hour, which is the limit. Try again in {math.ceil(wait)} s.",
        retry_after_ms=math.ceil(wait * 1000),
    )
    return Refusal.of(error, replays=False, trace=partial(_tell_owner, sender)) if _is_news(tx, sender) else error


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
