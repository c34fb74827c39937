"""Listing obligations, newest first, each filter by an index of its own."""

from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, or_, select

from waypost.contract import obligations as wire
from waypost.contract.errors import not_found
from waypost.contract.operations import agent
from waypost.core import messages, obligation_views, positions
from waypost.core.callers import Principal
from waypost.core.cursors import Pager
from waypost.core.rules import reads
from waypost.store.statements import unindexed
from waypost.store.tables import mail
from waypost.store.tables.mail import Obligation, obligations
from waypost.store.transaction import Transaction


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
        status = wanted.status if wanted.status in ("open", "closed") else None
        statement = _statement(frozenset(given), status, wanted.expect == "nothing")
        rows = tx.rows(
            statement, **given, **bounds, last=position or 0, last_recipient=recipient_id, now=tx.now, size=pager.size
        )
        found |= {(row.position, row.recipient_id): row for row in rows}
    return [found[key] for key in pager.take(sorted(found, reverse=True), list)]


@cache
def _statement(given: frozenset[str], status: str | None, expects_nothing: bool) -> Select[Any]:
    column, message = obligations.c, mail.messages.c
    query, position = select(obligations), column.position
    # Only open obligations are indexed by asker; the others are found through their messages.
    by_message = "thread_id" in given or ("asker_id" in given and status != "open")
    if by_message:
        position = message.position
        key = message.thread_id == bindparam("thread_id") if "thread_id" in given else None
        query = query.where(
            column.position == position, message.producer_id == bindparam("asker_id") if key is None else key
        )
    # One index leads, and the other conditions only sift its rows.
    leads = "" if by_message else next((name for name in _LEADERS if name in given), "")
    for name in given & {"asker_id", "recipient_id", "expect"} | given & ({"status"} if status is None else set()):
        query = query.where((column[name] if name == leads else unindexed(column[name])) == bindparam(name))
    if "progress" in given:
        query = query.where((column.progress if leads == "progress" else column.progress + 0) == bindparam("progress"))
    conditions = {
        mail.IS_OPEN: status == "open",
        unindexed(column.status) == "closed": status == "closed",
        mail.IS_NOT_CLOSED: leads == "status" and status != "closed",
        mail.EXPECTS_SOMETHING: leads == "expect" and not expects_nothing,
        mail.IS_UNREAD: "unread" in given,
        column.due_at <= bindparam("now"): "overdue" in given,
        column.status != "moved": "not_moved" in given,
    }
    return (
        query.where(*(condition for condition, applies in conditions.items() if applies))
        .where(positions.between_bounds(position))
        .where(or_(position + 0 != bindparam("last"), unindexed(column.recipient_id) < bindparam("last_recipient")))
        .order_by(position.desc(), column.recipient_id.desc())
        .limit(bindparam("size"))
    )


_LEADERS = ("recipient_id", "asker_id", "status", "expect", "progress")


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
