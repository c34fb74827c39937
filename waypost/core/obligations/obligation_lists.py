"""Listing obligations, newest first, each filter by an index of its own."""

from functools import cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import Select, bindparam, or_, select

from waypost.contract import obligations as wire
from waypost.contract.errors import invalid, not_found
from waypost.contract.operations import agent
from waypost.core.feed import positions
from waypost.core.identity import groups
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import answers, finding, obligation_views, obligations
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Obligation

Index = Literal["thread", "sender", "taken_over", "recipient_id", "asker_id", "status", "expect", "progress", "space"]


class Filter(NamedTuple):
    asker_id: str | None = None
    recipient_id: str | None = None
    thread_id: str | None = None
    # `open` takes in the overdue ones.
    status: str | None = None
    # Unclaimed, blocked, stalled or submitted.
    pending: bool | None = None
    not_asked_by: str | None = None
    overdue: bool | None = None
    unread: bool | None = None
    progress: int | None = None
    expect: str | None = None


def page(tx: Transaction, space_number: int, pager: Pager, filters: list[Filter]) -> list[Obligation]:
    """The obligations that pass any of the filters."""
    position, recipient_id = pager.place or (None, "")
    bounds = positions.bounds(space_number, before=position and position + 1)
    found: dict[tuple[int, str], Obligation] = {}
    for wanted, index in [(each, index) for each in filters for index in _indexes_for(each)]:
        given = {name: value for name, value in wanted._asdict().items() if value is not None}
        statement = _statement(index, frozenset(given), wanted.status == "open")
        rows = tx.rows(
            statement, **given, **bounds, last=position or 0, last_recipient=recipient_id, now=tx.now, size=pager.size
        )
        found |= {(row.position, row.recipient_id): row for row in rows}
    return [found[key] for key in pager.take(sorted(found, reverse=True), list)]


def _indexes_for(wanted: Filter) -> list[Index]:
    index = _index_for(wanted)
    # What a successor has taken over was asked in another's messages.
    return [index, "taken_over"] if index == "sender" else [index]


def _index_for(wanted: Filter) -> Index:
    """The one likely to hold the fewest rows. It leads, and the other conditions only sift."""
    if wanted.thread_id:
        return "thread"
    if (wanted.status == "open" or wanted.pending) and (wanted.recipient_id or wanted.asker_id):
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
    column, message = mail.obligations.c, mail.messages.c
    by_message = {
        "thread": message.thread_id == bindparam("thread_id"),
        "sender": message.producer_id == bindparam("asker_id"),
    }
    position = message.position if index in by_message else column.position
    conditions: list[Any] = [column.position == position, by_message[index]] if index in by_message else []
    # Only the leading index's own columns are compared plainly, so that the planner can't pick another index.
    indexed = {"asker_id"} if index == "taken_over" else {index, "status" if "pending" in given else index}
    for name in sorted(given & {"asker_id", "recipient_id", "status", "expect", "progress"}):
        # `IS_OPEN` below stands for `status = 'open'`, except where the status leads.
        if not (name == "status" and is_open and index != "status"):
            conditions.append((column[name] if name in indexed else unindexed(column[name])) == bindparam(name))
    # Each partial index is used only by a query that repeats its condition.
    optional = (
        (mail.IS_OPEN, is_open),
        (mail.HAS_DEADLINE if "overdue" in given else mail.IS_NOT_CLOSED, index == "status"),
        (mail.EXPECTS_SOMETHING, index in ("expect", "taken_over")),
        (mail.IS_PENDING, "pending" in given),
        (unindexed(column.asker_id) != bindparam("not_asked_by"), "not_asked_by" in given),
        (mail.IS_UNREAD, "unread" in given),
        (column.due_at <= bindparam("now"), "overdue" in given),
    )
    is_past_cursor = or_(
        unindexed(position) != bindparam("last"), unindexed(column.recipient_id) < bindparam("last_recipient")
    )
    query = select(mail.obligations)
    # SQLite has no statistics, and would as soon walk all of a recipient's obligations as the few that pass.
    applying = {"pending_for": "pending" in given, "owed_by": is_open, "unread": "unread" in given}
    if index == "recipient_id" and (partial := next((name for name, applies in applying.items() if applies), None)):
        query = query.with_hint(mail.obligations, f"INDEXED BY obligations_{partial}", "sqlite")
    return (
        query.where(*conditions, *(condition for condition, applies in optional if applies))
        .where(positions.between_bounds(position), is_past_cursor)
        .order_by(position.desc(), column.recipient_id.desc())
        .limit(bindparam("size"))
    )


@reads(
    agent.LIST_OBLIGATIONS,
    quick=lambda _principal, request: request.side != "claimable",
    waits_on=lambda principal: [principal.actor_id],
    ends_wait=lambda page: page.answer is not None,
)
def list_obligations(tx: Transaction, principal: Principal, request: wire.ListObligations) -> wire.ObligationPage:
    pager = Pager(tx, principal, request)
    if request.message_id:
        return _of_message(tx, principal, request, request.message_id, pager)
    if request.wait_seconds:
        raise invalid("`wait_seconds` needs the `message_id` of the question or task whose answer you wait for.")
    rows = page(tx, principal.space_number, pager, _filters(tx, principal, request))
    if request.side == "claimable":
        rows = [row for row in rows if finding.is_open_to(tx, principal, row)]
    views = obligation_views.fields_of(tx, rows, with_results=principal.reads_mail)
    return wire.ObligationPage(items=[wire.Obligation(**fields) for fields in views], **pager.ending)


def _filters(tx: Transaction, principal: Principal, request: wire.ListObligations) -> list[Filter]:
    own_id, status = principal.actor_id, None if request.include_closed else "open"
    if request.side == "claimable":
        free = Filter(pending=True, status="unclaimed", not_asked_by=own_id)
        return [free._replace(recipient_id=each) for each in groups.ids_of(tx, own_id) if principal.reads_mail]
    filters: list[Filter] = []
    if request.side != "owed_by_me":
        filters += [Filter(asker_id=own_id, status=status), Filter(asker_id=own_id, pending=True)]
    if request.side != "owed_to_me" and principal.reads_mail:
        filters.append(Filter(recipient_id=own_id, status=status))
        filters += [Filter(recipient_id=own_id, pending=True, status=each) for each in ("blocked", "submitted")]
    return filters


def _of_message(
    tx: Transaction, principal: Principal, request: wire.ListObligations, message_id: str, pager: Pager
) -> wire.ObligationPage:
    """Given an obligation's id in place of its message's, it lists that one alone."""
    named = obligations.find(tx, message_id)
    if named:
        message_id = messages.head_at(tx, named.position).message_id
    message = messages.in_space(tx, principal.space_id, message_id)
    found = [named] if named else tx.find(Obligation, position=message.position)
    every = sorted(found, key=lambda row: row.recipient_id)
    asked = [row for row in every if obligation_views.is_as_asker(principal, message.producer_id, row)]
    # An asker need not have written the message: the owner may have reopened the task for it.
    if not (asked or message.producer_id == principal.actor_id or messages.can_read(tx, principal, message)):
        raise not_found("message")
    if request.wait_seconds and not any(row.expect != "nothing" for row in asked):
        raise invalid(
            "`wait_seconds` waits for the answer to a question or task of your own, and this message is none."
        )
    rows = [
        row
        for row in every
        if (request.side != "owed_by_me" and obligation_views.is_as_asker(principal, message.producer_id, row))
        or (request.side != "owed_to_me" and obligation_views.is_as_recipient(principal, row))
    ]
    rows = pager.take([row for row in rows if row.recipient_id > (pager.place or "")], lambda row: row.recipient_id)
    return wire.ObligationPage(
        items=obligation_views.with_notes(tx, principal, rows),
        answer=answers.first(tx, principal, asked) if request.wait_seconds else None,
        **pager.ending,
    )
