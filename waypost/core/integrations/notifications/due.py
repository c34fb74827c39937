"""Which notification each address is due next.

A channel's place in its person's inbox moves on only once its service has accepted the notification.
"""

from typing import Any, NamedTuple

from waypost.contract.owner.notifications import SEND_SECONDS, Fault
from waypost.core.feed import positions
from waypost.core.identity import spaces
from waypost.core.integrations.notifications import wording
from waypost.core.integrations.notifications.channels import change, record_try
from waypost.core.mail import messages
from waypost.core.mail.message_scan import Selection, scan
from waypost.core.obligations import obligations
from waypost.core.people import roles
from waypost.core.runtime.canonical import from_json
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.mail import Message
from waypost.store.tables.notifications import Channel

_BATCH_SECONDS = {"hourly": 3600, "daily": 86400}
# The pause after the first, second and later failures in a row. The last one repeats.
_RETRY_SECONDS = (5, 30, 300, 1800)
# If no outcome is recorded in this time, the server that was sending is taken to have died, and any may try again.
_CLAIM_SECONDS = SEND_SECONDS + 5
_URGENT_SCAN = 200
_BATCH_SCAN = 1000


class Claim(NamedTuple):
    channel_id: str
    until: str
    notification: wording.Notification
    # The values to write to the channel's row once the notification has been accepted.
    progress: dict[str, Any]


class _Due(NamedTuple):
    notification: wording.Notification | None
    progress: dict[str, Any]


def every_channel(tx: Transaction) -> dict[str, Channel]:
    return {channel.channel_id: channel for channel in tx.find(Channel)}


def signals(tx: Transaction, channel: Channel) -> list[str]:
    return [channel.channel_id, channel.actor_id]


def next_due_at(tx: Transaction, channel_id: str) -> str | None:
    """When `begin` next has something to do; None once the channel has been removed."""
    channel = tx.get(Channel, channel_id=channel_id)
    if channel is None:
        return None
    if channel.held_until > tx.now:
        return channel.held_until
    return tx.now if _urgent(tx, channel) else _batch_due_at(tx, channel)


def begin(tx: Transaction, channel_id: str) -> Claim | None:
    channel = tx.get(Channel, channel_id=channel_id)
    if channel is None or channel.held_until > tx.now or not (due := _urgent(tx, channel) or _batch(tx, channel)):
        return None
    if due.notification is None:
        return change(tx, channel, **due.progress)
    until = clock.later(tx.now, _CLAIM_SECONDS)
    if not tx.update(Channel, {"channel_id": channel_id, "held_until": channel.held_until}, held_until=until):
        return None
    return Claim(channel_id, until, due.notification, due.progress)


def end(tx: Transaction, claim: Claim, fault: Fault | None) -> None:
    channel = tx.get(Channel, channel_id=claim.channel_id, held_until=claim.until)
    if channel and fault is None:
        record_try(tx, channel, None, **claim.progress, held_until=tx.now)
    elif channel:
        rest = _RETRY_SECONDS[min(channel.failures, len(_RETRY_SECONDS) - 1)]
        record_try(tx, channel, fault, held_until=clock.later(tx.now, rest))


def _urgent(tx: Transaction, channel: Channel) -> _Due | None:
    space = spaces.get(tx, channel.space_id)
    new = _unseen_after(tx, space, channel, channel.urgent_position, _URGENT_SCAN)
    urgent = [head for head in new if head.producer_id != channel.actor_id and _is_urgent(tx, space, channel, head)]
    if not urgent and len(new) < _URGENT_SCAN:
        return None
    if request := next((head for head in urgent if _asks_permission(tx, channel, head)), None):
        # It is told alone, so that its link leads to its buttons.
        if request is urgent[0]:
            return _Due(wording.of_permission(tx, channel, request), {"urgent_position": request.position})
        new = urgent = urgent[: urgent.index(request)]
    return _Due(wording.of_urgent(tx, channel, urgent) if urgent else None, {"urgent_position": new[-1].position})


def _batch_due_at(tx: Transaction, channel: Channel) -> str:
    if channel.batch == "never":
        return clock.later(tx.now, _BATCH_SECONDS["daily"])
    return clock.later(channel.last_batch_at, _BATCH_SECONDS[channel.batch])


def _batch(tx: Transaction, channel: Channel) -> _Due | None:
    if _batch_due_at(tx, channel) > tx.now:
        return None
    space = spaces.get(tx, channel.space_id)
    new = _unseen_after(tx, space, channel, channel.batch_position, _BATCH_SCAN)
    rest = [head for head in new if head.producer_id != channel.actor_id and not _is_urgent(tx, space, channel, head)]
    notification = wording.of_batch(tx, channel, rest, is_all=len(new) < _BATCH_SCAN) if rest else None
    return _Due(notification, {"batch_position": positions.last(tx, space.number), "last_batch_at": tx.now})


def _unseen_after(tx: Transaction, space: Space, channel: Channel, position: int, size: int) -> list[Message]:
    """What she has already looked at needs no notification, and someone who can't sign in is told nothing."""
    if channel.actor_id != space.owner_id and not roles.can_sign_in(tx, channel.actor_id):
        return []
    unseen = Selection(recipient_id=channel.actor_id, mark="unseen")
    found = scan(tx, unseen, positions.bounds(space.number, after=position), size, oldest_first=True)
    heads = messages.heads_at(tx, found)
    return [heads[each] for each in found]


def _asks_permission(tx: Transaction, channel: Channel, head: Message) -> bool:
    owed = obligations.get(tx, head.position, channel.actor_id)
    return bool(owed and owed.permission_input)


def _is_urgent(tx: Transaction, space: Space, channel: Channel, head: Message) -> bool:
    if head.producer_id != space.system_id:
        owed = obligations.get(tx, head.position, channel.actor_id)
        return head.kind in ("question", "task") or bool(owed and owed.expect == "choice")
    return (from_json(tx.one(Message, position=head.position).metadata_json) or {}).get("notice") == "overdue"
