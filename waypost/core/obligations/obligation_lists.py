"""Listing obligations, newest first, each filter by an index of its own."""

from functools import cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import Select, bindparam, or_, select

from waypost.contract import obligations as wire
from waypost.contract.errors import not_found
from waypost.contract.operations import agent
from waypost.core.feed import positions
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import obligation_views
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Obligation, obligations

Index = Literal["thread", "sender", "recipient_id", "asker_id", "status", "expect", "progress", "space"]


class Filter(NamedTuple):
    asker_id: str | None = None
    recipient_id: str | None = None
    thread_id: str | None = None
    # `open` takes in the overdue ones.
    status: str | None = None
    overdue: bool | None = None
    unread: bool | None = None
    not_moved: bool | None = None
    progress: int | None = None
    expect: str | None = None


def page(tx: Transaction, space_number: int, pager: Pager, filters: list[Filter]) -> list[Obligation]:
    """The obligations that pass any of the filters."""
    position, recipient_id = pager.place or (None, "")
    bounds = positions.bounds(space_number, before=position and position + 1)
    found: dict[tuple[int, str], Obligation] = {}
    for wanted in filters:
        given = {name: value for name, value in wanted._asdict().items() if value is not None}
        statement = _statement(_index_for(wanted), frozenset(given), wanted.status == "open")
        rows = tx.rows(
            statement, **given, **bounds, last=position or 0, last_recipient=recipient_id, now=tx.now, size=pager.size
        )
        found |= {(row.position, row.recipient_id): row for row in rows}
    return [found[key] for key in pager.take(sorted(found, reverse=True), list)]


def _index_for(wanted: Filter) -> Index:
    """The one likely to hold the fewest rows. It leads, and the other conditions only sift."""
    if wanted.thread_id:
        return "thread"
    if wanted.status == "open" and (wanted.recipient_id or wanted.asker_id):
        return "recipient_id" if wanted.recipient_id else "asker_id"
    if wanted.status not in (None, "closed"):
        return "status"
    if wanted.expect not in (None, "nothing"):
        return "expect"
    if wanted.recipient_id or wanted.asker_id:
        # Only open obligations are indexed by asker; the others are found through their messages.
        return "recipient_id" if wanted.recipient_id else "sender"
    return "space" if wanted.progress is None else "progress"


@cache
def _statement(index: Index, given: frozenset[str], is_open: bool) -> Select[Any]:
    column, message = obligations.c, mail.messages.c
    by_message = {
        "thread": message.thread_id == bindparam("thread_id"),
        "sender": message.producer_id == bindparam("asker_id"),
    }
    position = message.position if index in by_message else column.position
    conditions: list[Any] = [column.position == position, by_message[index]] if index in by_message else []
    for name in sorted(given & {"asker_id", "recipient_id", "status", "expect", "progress"}):
        if not (name == "status" and is_open and index != "status"):
            conditions.append((column[name] if name == index else unindexed(column[name])) == bindparam(name))
    # Each partial index is used only by a query that repeats its condition.
    optional = (
        (mail.IS_OPEN, is_open),
        (mail.HAS_DEADLINE if "overdue" in given else mail.IS_NOT_CLOSED, index == "status"),
        (mail.EXPECTS_SOMETHING, index == "expect"),
        (mail.IS_UNREAD, "unread" in given),
        (column.due_at <= bindparam("now"), "overdue" in given),
        (unindexed(column.status) != "moved", "not_moved" in given),
    )
    is_past_cursor = or_(
        unindexed(position) != bindparam("last"), unindexed(column.recipient_id) < bindparam("last_recipient")
    )
    return (
        select(obligations)
        .where(*conditions, *(condition for condition, applies in optional if applies))
        .where(positions.between_bounds(position), is_past_cursor)
        .order_by(position.desc(), column.recipient_id.desc())
        .limit(bindparam("size"))
    )


@reads(agent.LIST_OBLIGATIONS, quick=True)
def list_obligations(tx: Transaction, principal: Principal, request: wire.ListObligations) -> wire.ObligationPage:
    pager = Pager(tx, principal, request)
    as_asker = request.side != "owed_by_me"
    as_recipient = request.side != "owed_to_me" and principal.reads_mail
    if request.message_id:
        rows = [
            row
            for row in _of_message(tx, principal, request.message_id)
            if (as_asker and row.asker_id == principal.actor_id)
            or (as_recipient and row.recipient_id == principal.actor_id)
        ]
        rows = pager.take([row for row in rows if row.recipient_id > (pager.place or "")], lambda row: row.recipient_id)
    else:
        status = None if request.include_closed else "open"
        filters = [Filter(asker_id=principal.actor_id, status=status)] if as_asker else []
        filters += [Filter(recipient_id=principal.actor_id, status=status)] if as_recipient else []
        rows = page(tx, principal.space_number, pager, filters)
    views = obligation_views.fields_of(tx, rows, with_results=principal.reads_mail)
    return wire.ObligationPage(items=[wire.Obligation(**fields) for fields in views], **pager.ending)


def _of_message(tx: Transaction, principal: Principal, message_id: str) -> list[Obligation]:
    message = messages.in_space(tx, principal.space_id, message_id)
    if message.producer_id != principal.actor_id and not messages.can_read(tx, principal, message):
        raise not_found("message")
    return sorted(tx.find(Obligation, position=message.position), key=lambda row: row.recipient_id)
