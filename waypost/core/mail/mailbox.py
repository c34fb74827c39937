"""Listing an agent's mail, which signs nothing."""

from collections import defaultdict
from typing import Any

from sqlalchemy import bindparam, select

from waypost.contract import mail
from waypost.contract.operations import agent
from waypost.contract.search import FindNotes
from waypost.core.feed import positions
from waypost.core.identity import actors
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages
from waypost.core.mail.message_scan import Selection, scan
from waypost.core.obligations import obligations
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.core.search import finding, notes, passages
from waypost.core.tasks import claiming
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail as tables
from waypost.store.tables.mail import Message, Obligation

_OBLIGATIONS_AT = (
    select(tables.obligations)
    .where(one_of(tables.obligations.c.position, "positions"))
    .order_by(*tables.obligations.primary_key)
)
_OWN_AT = _OBLIGATIONS_AT.where(tables.obligations.c.recipient_id == bindparam("actor_id"))


def obligations_at(tx: Transaction, wanted: list[int]) -> dict[int, list[Obligation]]:
    found: dict[int, list[Obligation]] = defaultdict(list)
    for row in tx.rows(_OBLIGATIONS_AT, positions=wanted):
        found[row.position].append(row)
    return found


def _waits_on(principal: Principal) -> list[str]:
    return [principal.actor_id, *([principal.space_id] if principal.observes else [])]


def _is_plain(_principal: Principal, request: mail.ListMail) -> bool:
    return not (request.query or request.sender)


@reads(agent.LIST_MAIL, quick=_is_plain, waits_on=_waits_on)
def list_mail(tx: Transaction, principal: Principal, request: mail.ListMail) -> mail.MailPage:
    pager = Pager(tx, principal, request)
    found = pager.take(_find(tx, principal, request, pager), int)
    heads = messages.heads_at(tx, found, with_previews=True)
    deliveries = _shown_obligations(tx, principal, heads)
    parties = {actor_id for head in heads.values() for actor_id in (head.producer_id, *_addressed(head))}
    handles = actors.handles(tx, parties)
    matched = passages.of_messages(tx, request.query, found)
    files = messages.attachment_counts(tx, heads.values())
    return mail.MailPage(
        items=[
            _item(tx, heads[each], deliveries.get(each), handles, files[each], matched.get(each, {})) for each in found
        ],
        **_notes(tx, principal, request),
        **pager.ending,
        **actors.mail_counts(tx, principal.actor_id),
        claimable_count=claiming.claimable_count(tx, principal),
    )


def _notes(tx: Transaction, principal: Principal, request: mail.ListMail) -> dict[str, Any]:
    """A search that names nothing but words and times looks in memory too, on its first page."""
    only_of_mail = request.sender, request.thread_id, request.after_message_id, request.cursor, request.wait_seconds
    if not request.query or request.box not in (None, "all") or any(only_of_mail):
        return {}
    return notes.beside_mail(tx, principal, FindNotes(query=request.query, since=request.since, until=request.until))


def _shown_obligations(tx: Transaction, principal: Principal, heads: dict[int, Message]) -> dict[int, Obligation]:
    """The caller's own; or the only one, of a group's task or its own message. One state can't speak for several."""
    to_one = [position for position, head in heads.items() if " " not in head.recipient_ids]
    to_several = [position for position in heads if position not in to_one]
    rows = tx.rows(_OBLIGATIONS_AT, positions=to_one)
    rows += tx.rows(_OWN_AT, positions=to_several, actor_id=principal.actor_id) if to_several else []
    return {
        row.position: row
        for row in rows
        if row.group_id or principal.actor_id in (row.recipient_id, heads[row.position].producer_id)
    }


def _addressed(head: Message) -> list[str]:
    return (head.addressed_ids or head.recipient_ids).split()


def _find(tx: Transaction, principal: Principal, request: mail.ListMail, pager: Pager) -> list[int]:
    query, own_id = (request.query or "").strip(), principal.actor_id
    box = request.box or ("all" if query or request.since or request.until else "unread")
    sender_id = own_id if box == "sent" else None
    if request.sender:
        # An unknown sender looks like a silent one, so that no handle can be probed for.
        sender = addressing.find_sender(tx, principal.space_id, request.sender)
        if sender is None or sender_id not in (None, sender.actor_id):
            return []
        sender_id = sender.actor_id
    selection = Selection(
        sender_id=sender_id,
        recipient_id=own_id if box in ("unread", "inbox") else None,
        party_id=own_id if box == "all" and not principal.observes else None,
        mark="unread" if box == "unread" else None,
        thread_id=request.thread_id,
        query=query,
        **finding.times_of(request),
    )
    oldest_first = box == "unread" or request.thread_id is not None
    after = messages.readable(tx, principal, request.after_message_id).position if request.after_message_id else None
    if oldest_first:
        bounds = positions.bounds(principal.space_number, after=pager.place or after)
    else:
        bounds = positions.bounds(principal.space_number, after=after, before=pager.place)
    return scan(tx, selection, bounds, pager.size, oldest_first=oldest_first)


def _item(
    tx: Transaction,
    head: Message,
    row: Obligation | None,
    handles: dict[str, str],
    file_count: int,
    matched: dict[str, Any],
) -> mail.MailItem:
    fields = {
        "message_id": head.message_id,
        "thread_id": head.thread_id,
        "sender": handles[head.producer_id],
        "to": [handles[actor_id] for actor_id in _addressed(head)],
        "outside": messages.crosses(head),
        "kind": head.kind,
        "subject": head.subject,
        "preview": head.preview,
        "committed_at": head.committed_at,
        "attachment_count": file_count,
    }
    if row:
        fields |= {
            "obligation_id": row.obligation_id,
            "state": obligations.STATES[row.progress],
            "status": obligations.status_of(tx, row),
            "expect": row.expect,
            "due_at": row.due_at,
        }
    return mail.MailItem.model_validate(fields | matched)
