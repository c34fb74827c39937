"""A view with one row for each thread, and one thread around a message."""

from typing import Any

from sqlalchemy import bindparam, func, select

from waypost.contract.operations import inbox
from waypost.contract.owner import inbox as wire
from waypost.core.feed import positions
from waypost.core.identity import access
from waypost.core.identity.callers import Admin, Principal
from waypost.core.inbox.views import Found, Walk, holds, readable_rows
from waypost.core.mail import messages, threads
from waypost.core.mail.message_scan import Selection, scan
from waypost.core.owner_views import message_rows
from waypost.core.owner_views.listing import named
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail

_RECENT_MESSAGES = 200
_ON_EITHER_SIDE = 50

_message = mail.messages.c
_in_thread = _message.thread_id == bindparam("thread_id")
_MARKS = select(
    *_message["position", "message_id", "producer_id"],
    *(holds(view).label(f"in_{view}") for view in ("needs_you", "new", "unsigned")),
)
_RECENT_MARKS = _MARKS.where(_in_thread).order_by(_message.position.desc()).limit(_RECENT_MESSAGES)
_MARKS_AT = _MARKS.where(_message.position == bindparam("position"))
_COUNT = select(func.count()).where(_in_thread, positions.between_bounds(_message.position))


@reads(inbox.LIST_CONVERSATIONS)
def list_conversations(tx: Transaction, admin: Admin, request: wire.ListConversations) -> wire.ConversationPage:
    viewer, pager = access.viewer(tx, admin, request.space_id), Pager(tx, admin, request)
    found = _newest_of_threads(tx, viewer, request, pager)
    fitting = message_rows.fitting(tx, [each.position for each in found[: request.limit]])
    found = pager.take(found, lambda each: each.position, fitting)
    rows = message_rows.at(tx, viewer, [each.position for each in found], request.query)
    items = [_conversation(tx, viewer, request, each.position, row) for each, row in zip(found, rows, strict=True)]
    return named(tx, wire.ConversationPage(items=items, through=_through(tx, viewer), **pager.ending))


def _through(tx: Transaction, viewer: Principal) -> int:
    """For a member it is her own newest mail, since the Space's would tell her how much else is written."""
    if viewer.observes:
        return int(positions.visible_seq(positions.last(tx, viewer.space_number)))
    own = scan(tx, Selection(party_id=viewer.party_id), positions.bounds(viewer.space_number), 1, oldest_first=False)
    return int(positions.visible_seq(own[0])) if own else 0


def _newest_of_threads(
    tx: Transaction, viewer: Principal, request: wire.ListConversations, pager: Pager
) -> list[Found]:
    def is_on_earlier_page(thread_id: str) -> bool:
        newer = positions.bounds(viewer.space_number, after=pager.place - 1)
        return any(Walk(tx, viewer, [request.view], newer, request.query, [thread_id]))

    walk = Walk(tx, viewer, [request.view], positions.bounds(viewer.space_number, before=pager.place), request.query)
    found: list[Found] = []
    met: set[str] = set()
    for each in walk:
        if each.thread_id in met:
            continue
        met.add(each.thread_id)
        if is_listed(tx, viewer, request.view, each.thread_id) and not (
            pager.place and is_on_earlier_page(each.thread_id)
        ):
            found.append(each)
        if len(found) == pager.size:
            break
    if walk.stopped_at:
        pager.continue_at(walk.stopped_at)
    return found


def is_listed(tx: Transaction, viewer: Principal, view: wire.View | None, thread_id: str) -> bool:
    """Two views ask something of the whole thread too."""
    if view == "archived":
        return not _has_mail_in(tx, viewer, "inbox", thread_id)
    if view == "agents":
        members = threads.member_ids(tx, viewer.space_id, thread_id)
        return threads.is_between_agents(tx, viewer.space_id, members)
    return True


def _conversation(
    tx: Transaction,
    viewer: Principal,
    request: wire.ListConversations,
    position: int,
    latest: wire.MessageRow,
) -> wire.Conversation:
    marks = readable_rows(tx, viewer, _RECENT_MARKS, thread_id=latest.thread_id)[::-1]
    if marks[0].position > position:
        marks.insert(0, tx.row(_MARKS_AT, position=position, viewer_id=viewer.actor_id))
    owed = next((each.position for each in marks if each.in_needs_you), None)
    return wire.Conversation(
        thread_id=latest.thread_id,
        subject=_subject(tx, latest.thread_id, latest.subject),
        message_count=_count(tx, viewer, latest.thread_id, positions.bounds(viewer.space_number)),
        latest=latest,
        start_id=(None if request.query else _start_id(request.view, marks)) or latest.message_id,
        producer_ids=list(dict.fromkeys(each.producer_id for each in marks)),
        is_new=any(each.in_new for each in marks),
        is_unsigned=any(each.in_unsigned for each in marks),
        owed=None if owed is None else latest if owed == position else message_rows.at(tx, viewer, [owed])[0],
    )


def _count(tx: Transaction, viewer: Principal, thread_id: str, bounds: dict[str, int]) -> int:
    return readable_rows(tx, viewer, _COUNT, thread_id=thread_id, **bounds)[0][0]


def _start_id(view: wire.View, marks: list[Any]) -> str | None:
    """The message that matters most: a new request, else the first that is new, else a request that still waits."""
    owed, new = [each for each in marks if each.in_needs_you], [each for each in marks if each.in_new]
    by_urgency = [*(each for each in owed if each.in_new), *new, *owed]
    unsigned = [each for each in marks if each.in_unsigned]
    candidates = {"inbox": by_urgency, "new": by_urgency, "needs_you": owed, "unsigned": unsigned}.get(view, [])
    return next((each.message_id for each in candidates), None)


def _subject(tx: Transaction, thread_id: str, subject: str) -> str:
    """A reply goes by its thread's subject, unless it has one of its own."""
    first = threads.first_message(tx, thread_id).subject
    return first if subject == messages.reply_subject(first) else subject


@reads(inbox.GET_CONVERSATION)
def get_conversation(tx: Transaction, admin: Admin, request: wire.GetConversation) -> wire.ConversationPart:
    viewer = access.viewer(tx, admin, request.space_id)
    message, number = messages.readable(tx, viewer, request.message_id), viewer.space_number
    before, earlier = _side(tx, viewer, message.thread_id, positions.bounds(number, before=message.position), False)
    after, later = _side(tx, viewer, message.thread_id, positions.bounds(number, after=message.position), True)
    answer = wire.ConversationPart(
        thread_id=message.thread_id,
        subject=_subject(tx, message.thread_id, message.subject),
        views=_views_of(tx, viewer, message.thread_id),
        items=message_rows.at(tx, viewer, [*reversed(before), message.position, *after]),
        earlier=earlier,
        later=later,
        through=_through(tx, viewer),
    )
    return named(tx, answer)


def _views_of(tx: Transaction, viewer: Principal, thread_id: str) -> list[wire.View]:
    return [
        view
        for view in ("inbox", "archived", "unsigned")
        if _has_mail_in(tx, viewer, view, thread_id) and is_listed(tx, viewer, view, thread_id)
    ]


def _has_mail_in(tx: Transaction, viewer: Principal, view: wire.View, thread_id: str) -> bool:
    return any(Walk(tx, viewer, [view], positions.bounds(viewer.space_number), thread_ids=[thread_id]))


def _side(
    tx: Transaction, viewer: Principal, thread_id: str, bounds: dict[str, int], is_later: bool
) -> tuple[list[int], wire.Beyond | None]:
    """The nearest messages on one side, nearest first, and what lies beyond them."""
    in_thread = Selection(thread_id=thread_id, party_id=viewer.party_id)
    found = scan(tx, in_thread, bounds, _ON_EITHER_SIDE + 1, oldest_first=is_later)
    size = message_rows.fitting(tx, found[:_ON_EITHER_SIDE])
    if len(found) == size:
        return found, None
    nearest_id = messages.head_at(tx, found[size]).message_id
    count = _count(tx, viewer, thread_id, bounds) - size
    return found[:size], wire.Beyond(count=count, nearest_id=nearest_id)
