"""Telling the owner that an Actor has reached its hourly limit of bytes written."""

from waypost.core.feed import positions
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.mail import message_scan, messages, notices
from waypost.store import clock
from waypost.store.sql.transaction import Transaction

_NOTICE_EVERY_SECONDS = 24 * 3600


def tell_owner(writer: Principal, tx: Transaction) -> None:
    space, limit_mb = spaces.get(tx, writer.space_id), tx.settings.write_limit_mb_per_hour
    about = {"notice": "write_limit", "actor_id": writer.actor_id}
    earlier = message_scan.Selection(sender_id=space.system_id, metadata=about)
    latest = message_scan.scan(tx, earlier, positions.bounds(space.number), 1, oldest_first=False)
    for notice in messages.heads_at(tx, latest).values():
        if clock.later(notice.committed_at, _NOTICE_EVERY_SECONDS) > tx.now:
            return
    notices.send(
        tx,
        space,
        writer.owner_id,
        "write_limit",
        f"@{writer.handle} reached the write limit",
        f"@{writer.handle} is writing more than {limit_mb:,} MiB an hour, and what goes past that is refused. "
        "It may be caught in a loop.",
        actor_id=writer.actor_id,
        handle=writer.handle,
        limit_mb=limit_mb,
    )
