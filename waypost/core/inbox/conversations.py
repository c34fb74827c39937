"""A view with one row for each thread, and one thread around a message."""

from typing import Any

from sqlalchemy import bindparam, func, select

from waypost.contract.operations import inbox
from waypost.contract.owner import inbox as wire
from waypost.core.feed import positions
from waypost.core.identity import spaces
from waypost.core.identity.callers import Admin
from waypost.core.inbox.views import Found, Walk, holds
from waypost.core.mail import messages, threads
from waypost.core.mail.message_scan import Selection, scan
from waypost.core.owner_views import message_rows
from waypost.core.owner_views.listing import named
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.identity import Space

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
    space, pager = spaces.get(tx, request.space_id), Pager(tx, admin, request)
    viewer_id = admin.actor_in(space)
    found = _newest_of_threads(tx, space, viewer_id, request, pager)
    fitting = message_rows.fitting(tx, [each.position for each in found[: request.limit]])
    found = pager.take(found, lambda each: each.position, fitting)
    rows = message_rows.at(tx, [each.position for each in found], request.query)
    items = [
        _conversation(tx, space, viewer_id, request, each.position, row) for each, row in zip(found, rows, strict=True)
    ]
    return named(tx, wire.ConversationPage(items=items, through=_through(tx, space), **pager.ending))


def _through(tx: Transaction, space: Space) -> int:
    return int(positions.visible_seq(positions.last(tx, space.number)))


def _newest_of_threads(
    tx: Transaction, space: Space, viewer_id: str, request: wire.ListConversations, pager: Pager
) -> list[Found]:
    def is_on_earlier_page(thread_id: str) -> bool:
        newer = positions.bounds(space.number, after=pager.place - 1)
        return any(Walk(tx, viewer_id, [request.view], newer, request.query, [thread_id]))

    walk = Walk(tx, viewer_id, [request.view], positions.bounds(space.number, before=pager.place), request.query)
    found: list[Found] = []
    met: set[str] = set()
    for each in walk:
        if each.thread_id in met:
            continue
        met.add(each.thread_id)
        if is_listed(tx, space, viewer_id, request.view, each.thread_id) and not (
            pager.place and is_on_earlier_page(each.thread_id)
        ):
            found.append(each)
        if len(found) == pager.size:
            break
    if walk.stopped_at:
        pager.continue_at(walk.stopped_at)
    return found


def is_listed(tx: Transaction, space: Space, viewer_id: str, view: wire.View | None, thread_id: str) -> bool:
    """Two views ask something of the whole thread too."""
    if view == "archived":
        return not _has_mail_in(tx, space, viewer_id, "inbox", thread_id)
    return view != "agents" or threads.is_between_agents(space, threads.member_ids(tx, space.space_id, thread_id))


def _conversation(
    tx: Transaction,
    space: Space,
    viewer_id: str,
    request: wire.ListConversations,
    position: int,
    latest: wire.MessageRow,
) -> wire.Conversation:
    marks = tx.rows(_RECENT_MARKS, thread_id=latest.thread_id, viewer_id=viewer_id)[::-1]
    if marks[0].position > position:
        marks.insert(0, tx.row(_MARKS_AT, position=position, viewer_id=viewer_id))
    owed = next((each.position for each in marks if each.in_needs_you), None)
    return wire.Conversation(
        thread_id=latest.thread_id,
        subject=_subject(tx, latest.thread_id, latest.subject),
        message_count=tx.scalar(_COUNT, thread_id=latest.thread_id, **positions.bounds(space.number)),
        latest=latest,
        start_id=(None if request.query else _start_id(request.view, marks)) or latest.message_id,
        producer_ids=list(dict.fromkeys(each.producer_id for each in marks)),
        is_new=any(each.in_new for each in marks),
        is_unsigned=any(each.in_unsigned for each in marks),
        owed=None if owed is None else latest if owed == position else message_rows.at(tx, [owed])[0],
    )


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
    space, message = spaces.get(tx, request.space_id), messages.in_space(tx, request.space_id, request.message_id)
    before, earlier = _side(tx, message.thread_id, positions.bounds(space.number, before=message.position), False)
    after, later = _side(tx, message.thread_id, positions.bounds(space.number, after=message.position), True)
    answer = wire.ConversationPart(
        thread_id=message.thread_id,
        subject=_subject(tx, message.thread_id, message.subject),
        views=_views_of(tx, space, admin.actor_in(space), message.thread_id),
        items=message_rows.at(tx, [*reversed(before), message.position, *after]),
        earlier=earlier,
        later=later,
        through=_through(tx, space),
    )
    return named(tx, answer)


def _views_of(tx: Transaction, space: Space, viewer_id: str, thread_id: str) -> list[wire.View]:
    return [
        view
        for view in ("inbox", "archived", "unsigned")
        if _has_mail_in(tx, space, viewer_id, view, thread_id) and is_listed(tx, space, viewer_id, view, thread_id)
    ]


def _has_mail_in(tx: Transaction, space: Space, viewer_id: str, view: wire.View, thread_id: str) -> bool:
    return any(Walk(tx, viewer_id, [view], positions.bounds(space.number), thread_ids=[thread_id]))


def _side(
    tx: Transaction, thread_id: str, bounds: dict[str, int], is_later: bool
) -> tuple[list[int], wire.Beyond | None]:
    """The nearest messages on one side, nearest first, and what lies beyond them."""
    found = scan(tx, Selection(thread_id=thread_id), bounds, _ON_EITHER_SIDE + 1, oldest_first=is_later)
    size = message_rows.fitting(tx, found[:_ON_EITHER_SIDE])
    if len(found) == size:
        return found, None
    nearest_id = messages.heads_at(tx, [found[size]])[found[size]].message_id
    count = tx.scalar(_COUNT, thread_id=thread_id, **bounds) - size
    return found[:size], wire.Beyond(count=count, nearest_id=nearest_id)
