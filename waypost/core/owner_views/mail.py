"""The owner's view of mail: the inbox, the whole Space, threads, and one message in full."""

from typing import Any, get_args

from sqlalchemy import bindparam, exists, func, select, update

from waypost.contract.mail import Kind
from waypost.contract.obligations import Obligation as ObligationView
from waypost.contract.operations import owner
from waypost.contract.owner import inspection as wire
from waypost.contract.owner.inbox import InboxCounts, MarkSeen
from waypost.contract.owner.provisioning import InSpace
from waypost.core.backups import daily
from waypost.core.feed import positions
from waypost.core.files import blobs
from waypost.core.identity import access, spaces
from waypost.core.identity.callers import Admin
from waypost.core.mail import messages, threads
from waypost.core.mail.message_scan import Mark, Selection, scan
from waypost.core.obligations import obligation_views
from waypost.core.owner_views import board, deliveries, message_rows, readers
from waypost.core.owner_views.listing import Listing, named
from waypost.core.runtime.rules import reads, writes
from waypost.core.search import finding
from waypost.core.tasks import notes
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail as tables
from waypost.store.tables.identity import Actor
from waypost.store.tables.mail import IS_OPEN, IS_PENDING, IS_UNSEEN, Obligation
from waypost.store.tables.receipts import Receipt, Wake, WokenMessage

# The list of live threads looks this far back from where its page begins.
_THREAD_SCAN = 5000
_MARKS: dict[str, Mark] = {"needs_you": "owed", "new": "unseen", "unread": "unread"}

_message, _obligation = tables.messages.c, tables.obligations.c
_THREAD_SIZE = select(func.count()).where(_message.thread_id == bindparam("thread_id"))
_newer = tables.messages.alias("newer").c
_THREAD_ENDS = select(*_message["position", "thread_id", "producer_id", "recipient_ids"]).where(
    one_of(_message.position, "positions"),
    ~exists().where(_newer.thread_id == _message.thread_id, _newer.position > _message.position),
)
_to_viewer = _obligation.recipient_id == bindparam("viewer_id")
_from_viewer = _obligation.asker_id == bindparam("viewer_id")
_COUNTS = select(
    *(
        select(func.count()).select_from(tables.obligations).where(*conditions).scalar_subquery().label(name)
        for name, conditions in {
            "new_count": (_to_viewer, IS_UNSEEN),
            "waiting_count": (_from_viewer, IS_OPEN),
            "to_accept_count": (_from_viewer, IS_PENDING, unindexed(_obligation.status) == "submitted"),
        }.items()
    )
)
_OWN_OVERDUE = select(deliveries.OVERDUE_COUNT).where(_to_viewer, IS_OPEN)
_MARK_SEEN = (
    update(tables.obligations)
    .where(_to_viewer, one_of(_obligation.position, "positions"), IS_UNSEEN)
    .values(unseen_by_owner=False)
)


def inbox(listing: Listing) -> list[wire.MessageRow]:
    viewer_id, state = listing.viewer.actor_id, listing.choice("state", _MARKS)
    if listing.request.recipient_id not in (None, viewer_id):
        return []
    selection = _selection(listing)._replace(recipient_id=viewer_id, mark=_MARKS.get(state))
    # The viewer is the recipient of all of this mail, so a filter on another Actor must mean the sender.
    if selection.party_id not in (None, viewer_id) and not selection.sender_id:
        selection = selection._replace(sender_id=selection.party_id, party_id=None)
    return _page(listing, selection)


def all_messages(listing: Listing) -> list[wire.MessageRow]:
    return _page(listing, _selection(listing))


def _selection(listing: Listing) -> Selection:
    request = listing.request
    return Selection(
        sender_id=request.producer_id,
        recipient_id=request.recipient_id,
        party_id=request.actor_id,
        thread_id=request.thread_id,
        kind=listing.choice("type", get_args(Kind)),
        query=(request.query or "").strip(),
        metadata=request.metadata,
        **finding.times_of(request),
    )


def _page(listing: Listing, selection: Selection) -> list[wire.MessageRow]:
    found = scan(listing.tx, selection, listing.bounds, listing.pager.size, oldest_first=False)
    taken = listing.pager.take(found, int, _fitting(listing, found))
    return message_rows.at(listing.tx, listing.viewer, taken, selection.query)


def _fitting(listing: Listing, found: list[int]) -> int:
    return message_rows.fitting(listing.tx, found[: listing.request.limit])


def live_threads(listing: Listing) -> list[wire.ThreadRow]:
    """Threads, by their latest message. Where few match, a page may be short and still have `has_more`."""
    tx, space, pager = listing.tx, listing.space, listing.pager
    only_agents = listing.choice("state", ["between_agents"])
    ends: list[Any] = []
    before, scanned = pager.place, 0
    while len(ends) < pager.size:
        bounds = positions.bounds(space.number, before=before)
        recent = scan(tx, Selection(party_id=listing.request.actor_id), bounds, 200, oldest_first=False)
        if not recent:
            break
        if scanned >= _THREAD_SCAN:
            pager.continue_at(before)
            break
        found = sorted(tx.rows(_THREAD_ENDS, positions=recent), reverse=True)
        members = {end.thread_id: threads.member_ids(tx, space.space_id, end.thread_id) for end in found}
        ends += [
            (end, members[end.thread_id])
            for end in found
            if not only_agents or threads.is_between_agents(tx, space.space_id, members[end.thread_id])
        ]
        before, scanned = recent[-1], scanned + len(recent)
    ends = pager.take(ends, lambda entry: entry[0].position, _fitting(listing, [end.position for end, _ in ends]))
    rows = message_rows.at(tx, listing.viewer, [end.position for end, _ in ends])
    return [
        wire.ThreadRow(
            thread_id=latest.thread_id,
            subject=threads.first_message(tx, latest.thread_id).subject,
            member_ids=member_ids,
            message_count=tx.scalar(_THREAD_SIZE, thread_id=latest.thread_id),
            latest=latest,
        )
        for (_, member_ids), latest in zip(ends, rows, strict=True)
    ]


@reads(owner.INSPECT_MESSAGE)
def detail(tx: Transaction, admin: Admin, request: wire.InspectMessage) -> wire.MessageDetail:
    viewer = access.viewer(tx, admin, request.space_id)
    message = messages.readable(tx, viewer, request.message_id)
    places = {actor_id: place for place, actor_id in enumerate(message.recipient_ids.split())}
    # The holder of a group's task is not among the message's recipients.
    owed = sorted(tx.find(Obligation, position=message.position), key=lambda row: places.get(row.recipient_id, 0))
    owed = obligation_views.shown_among(viewer, message.producer_id, owed)
    signer_ids = {viewer.actor_id, *(row.recipient_id for row in owed)}
    signed = [
        row for row in tx.find(Receipt, position=message.position) if viewer.observes or row.actor_id in signer_ids
    ]
    # A wake names all the messages that it was for.
    woken = tx.find(WokenMessage, position=message.position) if viewer.observes else []
    wake_ids = sorted((row.wake_id for row in woken), reverse=True)
    answer = wire.MessageDetail(
        **messages.fields_of(tx, message),
        attachments=[blobs.view(blob) for blob in messages.fetchable(tx, message)],
        obligations=[
            ObligationView(**fields, notes=notes.views(tx, notes.latest(tx, row)) if fields.get("note") else None)
            for row, fields in zip(owed, obligation_views.fields_for(tx, viewer, owed), strict=True)
        ],
        needed=board.needed_tasks(tx, viewer, message.position),
        receipts=deliveries.receipt_rows(tx, signed),
        readers=readers.names(tx, signed, with_labels=viewer.observes),
        wakes=[deliveries.wake_row(tx.one(Wake, wake_id=wake_id)) for wake_id in wake_ids[:100]],
        member_ids=threads.member_ids(tx, request.space_id, message.thread_id),
        is_new=message_rows.is_new(viewer, owed),
        erased_at=message.erased_at,
    )
    return named(tx, answer)


@reads(owner.INBOX_COUNTS)
def inbox_counts(tx: Transaction, admin: Admin, request: InSpace) -> InboxCounts:
    space = spaces.get(tx, request.space_id)
    viewer = tx.one(Actor, actor_id=admin.actor_in(space))
    if admin.role_in(space.space_id) == "member":
        overdue_count = tx.scalar(_OWN_OVERDUE, viewer_id=viewer.actor_id, now=tx.now)
    else:
        overdue_count = deliveries.open_and_overdue(tx, space)[1]
    fault = daily.fault(tx) if tx.settings.backup_dir and not admin.person_id else None
    return InboxCounts(
        **tx.row(_COUNTS, viewer_id=viewer.actor_id)._asdict(),
        unread_count=viewer.unread_count,
        needs_you_count=viewer.owed_count,
        overdue_count=overdue_count,
        backup_fault=fault.reason if fault else None,
    )


@writes(owner.MARK_SEEN, recorded=False, quick=False)
def mark_seen(tx: Transaction, admin: Admin, request: MarkSeen) -> InboxCounts:
    space = spaces.get(tx, request.space_id)
    seen = [head.position for head in messages.heads_by_id(tx, space.space_id, request.message_ids).values()]
    if tx.run(_MARK_SEEN, viewer_id=admin.actor_in(space), positions=seen):
        tx.signals.add(space.space_id)
    return inbox_counts(tx, admin, request)
