"""Marking and archiving many messages. Each call does a part, so that no other write waits long."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from sqlalchemy import bindparam, select, update

from waypost.contract.errors import invalid
from waypost.contract.operations import inbox
from waypost.contract.owner import inbox as wire
from waypost.core.feed import positions, receipts
from waypost.core.identity import access, spaces
from waypost.core.identity.callers import Admin, Principal
from waypost.core.inbox.conversations import is_listed
from waypost.core.inbox.views import Found, Walk
from waypost.core.mail import messages
from waypost.core.mail.message_scan import Selection, scan
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import writes
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.identity import Space
from waypost.store.tables.mail import IN_INBOX, IS_ARCHIVED, IS_UNREAD

# How many messages one call of `inbox.archive` goes through. A longer thread takes several calls.
_ARCHIVED_AT_ONCE = 1000

_message, _obligation = mail.messages.c, mail.obligations.c
_to_viewer = unindexed(_obligation.recipient_id) == bindparam("viewer_id")
_ARCHIVE = (
    update(mail.obligations)
    .where(one_of(_obligation.position, "positions"), _to_viewer, IN_INBOX)
    .values(
        in_inbox=False,
        archive_id=bindparam("under"),
        archived_unseen=_obligation.unseen_by_owner,
        unseen_by_owner=False,
    )
)
_ARCHIVED_UNDER = (
    select(
        _obligation.position,
        select(_message.thread_id).where(_message.position == _obligation.position).label("thread_id"),
    )
    .where(_obligation.archive_id == bindparam("under"), IS_ARCHIVED, _to_viewer)
    .where(positions.between_bounds(_obligation.position))
    .order_by(_obligation.position.desc())
    .limit(bindparam("size"))
)
_UNARCHIVE = (
    update(mail.obligations)
    .where(one_of(_obligation.position, "positions"), _to_viewer)
    .values(
        in_inbox=True, archive_id=None, archived_unseen=False, unseen_by_owner=_obligation.archived_unseen & IS_UNREAD
    )
)


@writes(inbox.MARK_READ, recorded=False, quick=False)
def mark_read(tx: Transaction, admin: Admin, request: wire.ChangeMail) -> wire.ChangedMail:
    space, pager = spaces.get(tx, request.space_id), Pager(tx, admin, request)
    signer = access.in_person(admin, space)
    found = _next_part(tx, space, signer, "unsigned", request, pager, pager.place)
    for head in messages.heads_at(tx, [each.position for each in found]).values():
        receipts.sign(tx, signer, receipts.Item.of_message(head), "read")
    return _changed(tx, space, pager, len(found), _threads(found))


@writes(inbox.ARCHIVE, recorded=False, quick=False)
def archive(tx: Transaction, admin: Admin, request: wire.Archive) -> wire.ChangedMail:
    space, pager = spaces.get(tx, request.space_id), Pager(tx, admin, request)
    viewer, end = access.in_person(admin, space), _first_after_looking(space, request)
    # A cursor is a position in the view. In the middle of a thread, it also names that thread and a position in it.
    if isinstance(pager.place, list):
        position, thread_id, end = pager.place
        found = [Found(position, thread_id)]
        pager.continue_at(position)
    else:
        found = _next_part(tx, space, viewer, "inbox", request, pager, pager.place)
    archived, kept, passed = [], [], []
    for position, thread_id in found:
        if thread_id in archived or thread_id in kept:
            continue
        if _needs_viewer(tx, viewer, thread_id):
            kept.append(thread_id)
            continue
        archived.append(thread_id)
        bounds, room = positions.bounds(space.number, before=end), _ARCHIVED_AT_ONCE - len(passed)
        passed += scan(tx, Selection(thread_id=thread_id, party_id=viewer.party_id), bounds, room, oldest_first=False)
        if len(passed) == _ARCHIVED_AT_ONCE:
            pager.continue_at([position, thread_id, passed[-1]])
            break
    count = tx.run(_ARCHIVE, positions=passed, viewer_id=viewer.actor_id, under=request.archive_id)
    return _changed(tx, space, pager, count, archived, kept_thread_ids=kept)


@writes(inbox.UNARCHIVE, recorded=False, quick=False)
def unarchive(tx: Transaction, admin: Admin, request: wire.Unarchive) -> wire.ChangedMail:
    if (request.archive_id is None) == (request.thread_ids is None):
        raise invalid("Give exactly one of `archive_id` and `thread_ids`.")
    space, pager = spaces.get(tx, request.space_id), Pager(tx, admin, request)
    viewer_id, bounds = admin.actor_in(space), positions.bounds(space.number, before=pager.place)
    if request.archive_id:
        rows = tx.rows(_ARCHIVED_UNDER, under=request.archive_id, viewer_id=viewer_id, size=pager.size, **bounds)
        found = pager.take(rows, lambda row: row.position)
    else:
        walk = Walk(tx, access.in_person(admin, space), ["archived"], bounds, thread_ids=request.thread_ids)
        found = _take(walk, pager)
    tx.run(_UNARCHIVE, positions=[each.position for each in found], viewer_id=viewer_id)
    return _changed(tx, space, pager, len(found), _threads(found))


def _needs_viewer(tx: Transaction, viewer: Principal, thread_id: str) -> bool:
    """A walk leaps to where the viewer owes something, so a long thread is not read through."""
    before = None
    while True:
        walk = Walk(tx, viewer, ["needs_you"], positions.bounds(viewer.space_number, before=before), None, [thread_id])
        if any(walk):
            return True
        if not (before := walk.stopped_at):
            return False


def _first_after_looking(space: Space, request: wire.ChangeMail) -> int:
    return positions.start(space.number) + request.through + 1


def _next_part(
    tx: Transaction,
    space: Space,
    viewer: Principal,
    to_change: wire.View,
    request: wire.ChangeMail,
    pager: Pager,
    place: int | None,
) -> list[Found]:
    if not (request.view or request.thread_ids):
        raise invalid("Say which mail is meant, with `view` or `thread_ids`.")
    bounds = positions.bounds(space.number, before=place or _first_after_looking(space, request))
    views: list[wire.View] = [to_change, request.view] if request.view else [to_change]
    found = _take(Walk(tx, viewer, views, bounds, request.query, request.thread_ids), pager)
    listed = {each for each in _threads(found) if is_listed(tx, viewer, request.view, each)}
    return [each for each in found if each.thread_id in listed]


def _take(walk: Walk, pager: Pager) -> list[Found]:
    found = list(islice(walk, pager.size))
    if walk.stopped_at:
        pager.continue_at(walk.stopped_at)
    return pager.take(found, lambda each: each.position)


def _threads(found: Iterable[Found]) -> list[str]:
    return list(dict.fromkeys(each.thread_id for each in found))


def _changed(
    tx: Transaction, space: Space, pager: Pager, count: int, thread_ids: list[str], **more: Any
) -> wire.ChangedMail:
    if count:
        tx.signals.add(space.space_id)
    return wire.ChangedMail(message_count=count, thread_ids=thread_ids, **more, **pager.ending)
