"""The other rows that grow with traffic. The audit log is not among them, and stays."""

from collections import Counter
from typing import Any

from sqlalchemy import bindparam, delete, func, select

from waypost.contract.operations import agent
from waypost.core.mail import messages
from waypost.core.pruning.sweep import Stepped, Sweep, looked_at
from waypost.core.runtime import pruned_keys
from waypost.core.runtime.submissions import DUPLICATE_SECONDS, OUR_KEY, PENDING
from waypost.store import clock
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.receipts import Wake, wakes
from waypost.store.tables.records import PrivacyEvent, Submission, privacy_events, submissions
from waypost.store.tables.teamwork import reservations

# Receipts and checkpoints only advance, so repeating one of these changes nothing, and its key need not be kept.
_ONLY_SIGNING = (agent.ACK.name, agent.OPEN_MESSAGE.name)

_submission = submissions.c


def _next_of(table: Any, key: str) -> Any:
    in_space = table.c.space_id == bindparam("space_id"), table.c[key] > bindparam("after")
    return select(table).where(*in_space).order_by(table.c[key]).limit(bindparam("size"))


_NEXT_SUBMISSIONS = _next_of(submissions, "submission_id")
_NEXT_WAKES = _next_of(wakes, "wake_id")
_NEXT_PRIVACY_EVENTS = _next_of(privacy_events, "event_id")
_SENDS = select(submissions).where(
    _submission.space_id == bindparam("space_id"), one_of(_submission.submission_id, "ids")
)
_ended = reservations.c.space_id == bindparam("space_id"), reservations.c.ends_at < bindparam("old_before")
_COUNT_ENDED_RESERVATIONS = select(func.count()).where(*_ended)
_DELETE_ENDED_RESERVATIONS = delete(reservations).where(*_ended)


def _is_made_send(submission: Any) -> bool:
    return (submission.operation, submission.state) == (agent.SEND.name, "committed")


def _shrink(tx: Transaction, space_number: int, submission: Submission, thread_id: str | None = None) -> None:
    tx.delete(Submission, space_id=submission.space_id, submission_id=submission.submission_id)
    # A write with no `request_id` is recognised by its content, and only for a moment.
    is_recent = tx.now < clock.later(submission.updated_at, DUPLICATE_SECONDS)
    has_key = not submission.request_id.startswith(OUR_KEY) or (thread_id and is_recent)
    if has_key and submission.operation not in _ONLY_SIGNING:
        pruned_keys.keep(tx, space_number, submission, thread_id)


def shrink_sends(tx: Transaction, space: Space, heads: list[Any]) -> None:
    """A send's submission lasts exactly as long as its message."""
    thread_ids = {clock.related_id("sub", head.message_id): head.thread_id for head in heads}
    for send in filter(_is_made_send, tx.rows(_SENDS, space_id=space.space_id, ids=list(thread_ids))):
        _shrink(tx, space.number, send, thread_ids[send.submission_id])


def _old(tx: Transaction, sweep: Sweep, statement: Any, key: str, after: str, size: int) -> tuple[list[Any], Any]:
    """The next rows whose ids are old enough, and the place after them."""
    size = looked_at(size)
    rows = tx.rows(statement, space_id=sweep.space.space_id, after=after, size=size)
    old = [row for row in rows if clock.made_at(getattr(row, key)) < sweep.before]
    return old, getattr(old[-1], key) if len(old) == size else None


def submissions_step(tx: Transaction, sweep: Sweep, after: str | None, size: int) -> Stepped:
    # The least id there can be. SQLite holds ids packed, and sorts any other text apart from them.
    after = after or f"sub_{0:024}"
    rows, place = _old(tx, sweep, _NEXT_SUBMISSIONS, "submission_id", after, size)
    going = [row for row in rows if row.state not in PENDING and not _is_made_send(row)]
    for submission in [] if sweep.dry_run else going:
        _shrink(tx, sweep.space.number, submission)
    return Stepped(place, Counter(records=len(going)))


def wakes_step(tx: Transaction, sweep: Sweep, after: str | None, size: int) -> Stepped:
    """A wake stays while any message that it was for does."""
    rows, place = _old(tx, sweep, _NEXT_WAKES, "wake_id", after or "", size)
    heads = messages.heads_by_id(tx, sweep.space.space_id, [each for row in rows for each in row.message_ids.split()])
    staying = {message_id for message_id, head in heads.items() if head.position not in sweep.taken}
    going = [row for row in rows if staying.isdisjoint(row.message_ids.split())]
    for wake in [] if sweep.dry_run else going:
        tx.delete(Wake, wake_id=wake.wake_id)
    return Stepped(place, Counter(records=len(going)))


def privacy_events_step(tx: Transaction, sweep: Sweep, after: str | None, size: int) -> Stepped:
    going, place = _old(tx, sweep, _NEXT_PRIVACY_EVENTS, "event_id", after or "", size)
    for event in [] if sweep.dry_run else going:
        tx.delete(PrivacyEvent, space_id=event.space_id, event_id=event.event_id)
    return Stepped(place, Counter(records=len(going)))


def reservations_step(tx: Transaction, sweep: Sweep, _place: None, _size: int) -> Stepped:
    ended = {"space_id": sweep.space.space_id, "old_before": sweep.before}
    count = (
        tx.scalar(_COUNT_ENDED_RESERVATIONS, **ended) if sweep.dry_run else tx.run(_DELETE_ENDED_RESERVATIONS, **ended)
    )
    return Stepped(None, Counter(records=count))


STEPS = (submissions_step, wakes_step, privacy_events_step, reservations_step)
