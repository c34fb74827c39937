"""Which messages each view holds, and walking through them at a cost that does not grow with the store."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, exists, or_, select, true

from waypost.contract.owner.inbox import View
from waypost.core.feed import positions
from waypost.core.identity.callers import Principal
from waypost.core.mail.message_scan import Selection, involves_party, scan
from waypost.core.people import roles
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import (
    AWAITS_PERMISSION,
    IN_INBOX,
    IS_ARCHIVED,
    IS_OPEN,
    IS_PENDING,
    IS_UNREAD,
    IS_UNSEEN,
)

# A walk gives up after this many batches, and says where to go on.
_BATCH, _BATCHES = 64, 80

_message, _obligation, _viewer_id = mail.messages.c, mail.obligations.c, bindparam("viewer_id")


class _Source(NamedTuple):
    # The positions of its newest messages within bounds, from an index.
    newest: Select[Any]
    # Whether it has a row of `messages`.
    holds: ColumnElement[bool]


def _newest(position: ColumnElement[int], *conditions: Any) -> Select[Any]:
    within = positions.between_bounds(position)
    return select(position).where(*conditions, within).order_by(position.desc()).limit(bindparam("size"))


def _by_obligation(index: str, side: ColumnElement[str], state: Any) -> _Source:
    newest = _newest(_obligation.position, side == _viewer_id, state)
    return _Source(
        newest.with_hint(mail.obligations, f"INDEXED BY obligations_{index}", "sqlite"),
        exists().where(_obligation.position == _message.position, side == _viewer_id, state).correlate(mail.messages),
    )


def _results_to_accept() -> _Source:
    task, is_submitted = mail.messages.alias("task").c, unindexed(_obligation.status) == "submitted"
    result_ids = select(_obligation.closed_by_message_id).where(
        _obligation.asker_id == _viewer_id, IS_PENDING, is_submitted
    )
    is_result = exists().where(
        task.message_id == _message.in_reply_to,
        _obligation.position == task.position,
        _obligation.closed_by_message_id == _message.message_id,
        unindexed(_obligation.asker_id) == _viewer_id,
        is_submitted,
    )
    return _Source(
        _newest(unindexed(_message.position), _message.message_id.in_(result_ids)),
        (_message.kind == "result") & is_result.correlate(mail.messages),
    )


_SOURCES: dict[View, list[_Source]] = {
    "inbox": [_by_obligation("in_inbox", _obligation.recipient_id, IN_INBOX)],
    "needs_you": [_by_obligation("owed_by", _obligation.recipient_id, IS_OPEN), _results_to_accept()],
    # The part of `needs_you` that keeps a host waiting. Few obligations have a timer, however many are open.
    "permissions": [_by_obligation("by_timer", unindexed(_obligation.recipient_id), AWAITS_PERMISSION)],
    "new": [_by_obligation("unseen", _obligation.recipient_id, IS_UNSEEN)],
    "unsigned": [_by_obligation("unread", _obligation.recipient_id, IS_UNREAD)],
    "sent": [
        _Source(
            _newest(_message.position, _message.producer_id == _viewer_id),
            unindexed(_message.producer_id) == _viewer_id,
        )
    ],
    "waiting": [_by_obligation("owed_to", _obligation.asker_id, IS_OPEN)],
    "archived": [_by_obligation("archived", _obligation.recipient_id, IS_ARCHIVED)],
    # Whether a thread is between agents depends on its members, and not on any one message.
    "agents": [_Source(_newest(_message.position), true())],
}


def holds(view: View) -> ColumnElement[bool]:
    """A condition on `messages`, with the parameter `viewer_id`."""
    return or_(*(source.holds for source in _SOURCES[view]))


@cache
def _among(views: tuple[View, ...]) -> Select[Any, Any]:
    at = one_of(_message.position, "positions")
    return select(_message.position, _message.thread_id).where(at, *map(holds, views))


@cache
def _of_party(statement: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    return statement.where(involves_party())


def readable_rows(tx: Transaction, viewer: Principal, statement: Select[*tuple[Any, ...]], **values: Any) -> list[Any]:
    """Run a statement on `messages`, over those alone that the viewer may read."""
    narrowed = _of_party(statement) if viewer.party_id else statement
    return tx.rows(narrowed, viewer_id=viewer.actor_id, party_id=viewer.party_id, **values)


class Found(NamedTuple):
    position: int
    thread_id: str


class Walk:
    """The messages that are in all of `views` and pass the other filters, newest first."""

    def __init__(
        self,
        tx: Transaction,
        viewer: Principal,
        views: Sequence[View],
        bounds: dict[str, int],
        query: str | None = None,
        thread_ids: Sequence[str] | None = None,
    ) -> None:
        if "agents" in views:
            roles.require(viewer.role, "owner")
        self._tx, self._viewer, self._views, self._bounds = tx, viewer, tuple(views), bounds
        self._query, self._thread_ids = (query or "").strip(), thread_ids
        # Where to go on from, if it gave up before the end.
        self.stopped_at: int | None = None

    def __iter__(self) -> Iterator[Found]:
        bounds = dict(self._bounds)
        for _ in range(_BATCHES):
            batch = self._batch(bounds)
            passing = readable_rows(self._tx, self._viewer, _among(self._views), positions=batch)
            yield from sorted((Found(*row) for row in passing), reverse=True)
            if len(batch) < _BATCH:
                return
            bounds["before"] = batch[-1]
            # Leap over what a view has nothing of, so that a common word costs little in a small view.
            for view in self._views:
                if not (following := self._newest(view, bounds, 1)):
                    return
                bounds["before"] = following[0] + 1
        self.stopped_at = bounds["before"]

    def _batch(self, bounds: dict[str, int]) -> list[int]:
        if not (self._query or self._thread_ids):
            return self._newest(self._views[0], bounds, _BATCH)
        selections = [
            Selection(query=self._query, thread_id=each, party_id=self._viewer.party_id)
            for each in self._thread_ids or [None]
        ]
        found = {
            position for each in selections for position in scan(self._tx, each, bounds, _BATCH, oldest_first=False)
        }
        return sorted(found, reverse=True)[:_BATCH]

    def _newest(self, view: View, bounds: dict[str, int], size: int) -> list[int]:
        values = {"viewer_id": self._viewer.actor_id, "size": size, **bounds}
        found = [position for source in _SOURCES[view] for position in self._tx.scalars(source.newest, **values)]
        return sorted(found, reverse=True)[:size]
