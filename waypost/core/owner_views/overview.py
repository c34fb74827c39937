"""A Space's figures, each from a query on the tables."""

import shutil
from bisect import bisect_right
from collections import Counter
from datetime import datetime, timedelta, timezone
from functools import partial
from itertools import pairwise

from sqlalchemy import bindparam, func, select

from waypost.contract.obligations import DeliveryState
from waypost.contract.operations import owner
from waypost.contract.owner import overview as wire
from waypost.core.backups import daily
from waypost.core.feed import feed, positions
from waypost.core.identity import spaces
from waypost.core.identity.callers import Admin
from waypost.core.mail import notices, threads
from waypost.core.obligations.obligations import STATES
from waypost.core.owner_views import counting, deliveries
from waypost.core.owner_views.listing import named
from waypost.core.runtime.rules import reads
from waypost.core.runtime.submissions import PENDING
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import blobs
from waypost.store.tables.identity import Space, actors, consumers
from waypost.store.tables.mail import messages, obligations
from waypost.store.tables.memory import collections
from waypost.store.tables.records import IS_UNCOMMITTED, submissions

_DAYS = 14
_RECENT_ITEMS = 10
_BUSIEST_THREADS = 5
_BUSIEST_WINDOW = 2000

_space_id = bindparam("space_id")
_TOTALS = select(
    *(
        select(figure).where(*conditions).scalar_subquery().label(name)
        for name, figure, *conditions in (
            (
                "agent_count",
                func.count(),
                actors.c.space_id == _space_id,
                actors.c.kind == "agent",
                actors.c.retired_at.is_(None),
            ),
            ("consumer_count", func.count(), consumers.c.space_id == _space_id),
            ("collection_count", func.count(), collections.c.space_id == _space_id),
            (
                "blob_bytes",
                func.coalesce(func.sum(blobs.c.size_bytes), 0),
                blobs.c.space_id == _space_id,
                blobs.c.state == "sealed",
            ),
        )
    )
)
_submission = submissions.c
_UNCOMMITTED = (
    select(
        *_submission["state", "error_code"],
        func.count().label("total"),
        func.min(_submission.created_at).label("oldest"),
    )
    .where(_submission.space_id == _space_id, IS_UNCOMMITTED)
    .group_by(_submission.state, _submission.error_code)
)
_SENT_BETWEEN = select(func.count()).where(
    messages.c.space_id == _space_id,
    messages.c.committed_at >= bindparam("since"),
    messages.c.committed_at < bindparam("until"),
)
_IN_STATE = select(func.count()).where(
    obligations.c.progress == bindparam("progress"), positions.between_bounds(obligations.c.position)
)
_RECENT_THREADS = (
    select(messages.c.thread_id)
    .where(positions.between_bounds(messages.c.position))
    .order_by(messages.c.position.desc())
    .limit(_BUSIEST_WINDOW)
)


@reads(owner.OVERVIEW)
def overview(tx: Transaction, admin: Admin, request: wire.GetOverview) -> wire.Overview:
    space = spaces.get(tx, request.space_id)
    bounds = positions.bounds(space.number)
    recent = feed.merged(tx, deliveries.feed_sources(), bounds, _RECENT_ITEMS, oldest_first=False)
    uncommitted = tx.rows(_UNCOMMITTED, space_id=space.space_id)
    pending = {row.state: row for row in uncommitted if row.state in PENDING}
    open_count, overdue_count = deliveries.open_and_overdue(tx, space)
    per_day, message_count = _mail_per_day(tx, space, request.utc_offset_minutes)
    answer = wire.Overview(
        space=spaces.view(space),
        **tx.row(_TOTALS, space_id=space.space_id)._asdict(),
        message_count=message_count,
        open_count=open_count,
        overdue_count=overdue_count,
        recent_activity=deliveries.feed_rows(tx, space, recent),
        reserved_count=pending["reserved"].total if "reserved" in pending else 0,
        prepared_count=pending["prepared"].total if "prepared" in pending else 0,
        oldest_pending_at=min((row.oldest for row in pending.values()), default=None),
        failed_by_error={row.error_code: row.total for row in uncommitted if row.state == "failed"},
        mail_per_day=per_day,
        delivery_states=_delivery_states(tx, space, bounds),
        busiest_threads=_busiest_threads(tx, bounds),
        busiest_threads_window=_BUSIEST_WINDOW,
        database_bytes=None if admin.person_id else tx.engine.size_bytes(tx),
        free_bytes=None if admin.person_id else shutil.disk_usage(tx.settings.data).free,
        safekeeping=None if admin.person_id else _safekeeping(tx),
    )
    return named(tx, answer)


def _safekeeping(tx: Transaction) -> wire.Safekeeping:
    is_daily = tx.settings.backup_dir is not None
    fault = daily.fault(tx) if is_daily else None
    with_a_key = "everything" if tx.engine.is_local else "files_and_secrets"
    return wire.Safekeeping(
        last_good_backup_at=daily.last_good_at(tx),
        backs_up_daily=is_daily,
        backup_fault=fault.reason if fault else None,
        backup_fault_facts=fault,
        encrypted=with_a_key if tx.engine.key else "nothing",
    )


def _delivery_states(tx: Transaction, space: Space, bounds: dict[str, int]) -> dict[DeliveryState, int]:
    parts = [partial(tx.scalar, _IN_STATE, progress=progress, **bounds) for progress in range(len(STATES))]
    return dict(zip(STATES, counting.by_part(tx, space.number, obligations.c.progress, parts, int), strict=True))


def _mail_per_day(tx: Transaction, space: Space, utc_offset_minutes: int) -> tuple[list[wire.DayCount], int]:
    """The last days' counts, oldest first, and the total of all time."""
    zone = timezone(timedelta(minutes=utc_offset_minutes))
    today = datetime.fromisoformat(tx.now).astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    days = [today - timedelta(days=back) for back in reversed(range(_DAYS))]
    edges = ["", *(clock.timestamp(day.timestamp()) for day in days), "9999"]
    parts = [partial(tx.scalar, _SENT_BETWEEN, space_id=space.space_id, since=a, until=b) for a, b in pairwise(edges)]
    counts = counting.by_part(tx, space.number, messages.c.committed_at, parts, lambda at: bisect_right(edges, at) - 1)
    per_day = [wire.DayCount(day=day.date().isoformat(), count=n) for day, n in zip(days, counts[1:], strict=True)]
    return per_day, sum(counts)


def _busiest_threads(tx: Transaction, bounds: dict[str, int]) -> list[wire.BusyThread]:
    busiest = Counter(tx.scalars(_RECENT_THREADS, **bounds)).most_common(_BUSIEST_THREADS)
    firsts = [(threads.first_message(tx, thread_id), count) for thread_id, count in busiest]
    facts = notices.among(tx, [first.message_id for first, _ in firsts])
    return [
        wire.BusyThread(
            thread_id=first.thread_id,
            message_id=first.message_id,
            subject=first.subject,
            notice=facts.get(first.message_id),
            message_count=n,
        )
        for first, n in firsts
    ]
