"""The hourly limit that stops agents who answer each other without end."""

import math
from functools import partial

from sqlalchemy import bindparam, select

from waypost.contract.errors import Code, WaypostError
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.mail import notices
from waypost.core.runtime.staging import Refusal
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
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


def check(tx: Transaction, sender: Principal) -> None:
    limit = tx.settings.send_limit_per_hour
    oldest = tx.row(_SENT_EARLIER, actor_id=sender.actor_id, sends_ago=limit - 1) if limit else None
    if oldest is None:
        return
    wait = clock.seconds_of(oldest.committed_at) + _HOUR - clock.seconds_of(tx.now)
    # The copies that a backlog move makes bear the sender's name but are not its sends, so the count starts anew.
    if wait <= 0 or oldest.position <= (tx.one(Actor, actor_id=sender.actor_id).sends_counted_after or 0):
        return
    error = WaypostError(
        Code.RATE_LIMITED,
        f"You have sent {limit:,} messages within an hour, which is the limit. Try again in {math.ceil(wait)} s.",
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
