"""What keeps a message, or a stretch of the feed, from being pruned."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, bindparam, exists, func, or_, select

from waypost.contract.owner.pruning import CHECKPOINT_SECONDS, Hold
from waypost.core.feed import positions
from waypost.core.identity import access, actors
from waypost.core.integrations.webhooks import events
from waypost.core.obligations.obligations import LIVE, READ
from waypost.store import clock
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import identity
from waypost.store.tables.identity import Space, consumers
from waypost.store.tables.links import link_parcels, links
from waypost.store.tables.mail import messages, obligations
from waypost.store.tables.receipts import checkpoints, feed_events, receipts
from waypost.store.tables.teamwork import backlog_moves, dependants_reviews
from waypost.store.tables.webhooks import subscriptions, webhook_events

_message, _obligation, _subscription = messages.c, obligations.c, subscriptions.c
_telling = feed_events.alias("telling")
_LOWEST_CHECKPOINT = (
    select(checkpoints.c.position, consumers.c.actor_id)
    .where(consumers.c.space_id == bindparam("space_id"), checkpoints.c.consumer_id == consumers.c.consumer_id)
    .where(checkpoints.c.updated_at >= bindparam("since"))
    # A retired agent will never read on.
    .where(exists().where(identity.actors.c.actor_id == consumers.c.actor_id, actors.IS_CURRENT))
    .order_by(checkpoints.c.position)
    .limit(1)
)
_first_pending = select(func.min(webhook_events.c.position)).where(
    webhook_events.c.subscription_id == _subscription.subscription_id, webhook_events.c.state == "pending"
)
_SUBSCRIPTIONS = select(subscriptions, _first_pending.scalar_subquery().label("first_pending")).where(
    one_of(_subscription.state, ["active", "paused"]),
    _subscription.expires_at > bindparam("now"),
    _subscription.space_id == bindparam("space_id"),
)
_MOVING = select(backlog_moves.c.former_id).where(
    backlog_moves.c.space_id == bindparam("space_id"), backlog_moves.c.finished_at.is_(None)
)


class Line(NamedTuple):
    """Every feed item past this position stays."""

    position: int
    hold: Hold | None


def line_of(tx: Transaction, space: Space) -> Line:
    if lowest := min(_holds(tx, space), default=None):
        position, reason, actor_id = lowest
        handle = actors.handle_of(tx, actor_id)
        return Line(position, Hold.model_validate({"reason": reason, "actor_id": actor_id, "handle": handle}))
    return Line(positions.last(tx, space.number), None)


def _holds(tx: Transaction, space: Space) -> Iterator[tuple[int, str, str]]:
    since = clock.later(tx.now, -CHECKPOINT_SECONDS)
    if checkpoint := tx.row(_LOWEST_CHECKPOINT, space_id=space.space_id, since=since):
        yield checkpoint.position, "checkpoint", checkpoint.actor_id
    for subscription in tx.rows(_SUBSCRIPTIONS, space_id=space.space_id, now=tx.now):
        subscriber = access.by_token_id(tx, subscription.token_id)
        # Without a token, nobody can tell which items it will want once another has renewed it.
        unqueued = events.unqueued(tx, subscriber, subscription, 1) if subscriber else [subscription.position + 1]
        for position in filter(None, [subscription.first_pending, *unqueued]):
            yield position - 1, "webhook", subscription.actor_id
    # A move has planned which of the earlier mail to share with the successor.
    for former_id in tx.scalars(_MOVING, space_id=space.space_id):
        yield positions.start(space.number), "backlog_move", former_id


def is_past_line(position: ColumnElement[int]) -> ColumnElement[bool]:
    """Of a feed item, or of an item that tells of one of its receipts. With the parameter `line`."""
    told_later = exists().where(
        receipts.c.position == position,
        _telling.c.resource_id == receipts.c.receipt_id,
        unindexed(_telling.c.position) > bindparam("line"),
    )
    return (unindexed(position) > bindparam("line")) | told_later.correlate_except(receipts, _telling)


_is_unread = and_(
    unindexed(_obligation.progress) < READ,
    ~_obligation.out_of_unread,
    # A person need never sign. She is done with what she has archived, and with a notice that she has seen.
    _obligation.archive_id.is_(None),
    ~and_(_obligation.in_inbox, ~_obligation.unseen_by_owner, _message.producer_id == bindparam("system_id")),
)
_is_unfinished = or_(
    one_of(unindexed(_obligation.status), LIVE),
    _is_unread,
    exists().where(dependants_reviews.c.needed_id == _obligation.obligation_id).correlate(obligations),
)
_waits_for_link = exists().where(
    link_parcels.c.position == _message.position,
    links.c.link_id == link_parcels.c.link_id,
    link_parcels.c.number > links.c.settled_through,
)
# Whether a row of `messages` stays for its own sake. `parameters` gives what it takes.
STAYS = or_(
    unindexed(_message.committed_at) >= bindparam("old_before"),
    exists().where(_obligation.position == _message.position, _is_unfinished).correlate(messages),
    is_past_line(_message.position),
    _waits_for_link.correlate(messages),
)


def parameters(space: Space, before: str, line: Line) -> dict[str, object]:
    return {"old_before": before, "line": line.position, "system_id": space.system_id}
