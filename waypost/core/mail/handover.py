"""The owner giving an Actor mail that was not sent to it: a thread's history, or another's backlog."""

from collections import defaultdict

from sqlalchemy import bindparam, select

from waypost.contract.errors import invalid, not_found
from waypost.contract.operations import owner
from waypost.contract.owner.provisioning import AddThreadMember, MoveBacklog, MovedBacklog, ThreadMember
from waypost.core.feed import positions
from waypost.core.identity import actors, spaces
from waypost.core.identity.callers import Admin
from waypost.core.mail import addressing, messages, notices, threads
from waypost.core.obligations import obligations
from waypost.core.privacy import screening
from waypost.core.runtime.rules import writes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.identity import Actor, Space
from waypost.store.tables.mail import Message, Obligation

_unmoved = select(mail.obligations).where(
    mail.obligations.c.recipient_id == bindparam("actor_id"), mail.obligations.c.status != "moved"
)
_BACKLOG = _unmoved.where(mail.IS_UNREAD).union(_unmoved.where(mail.IS_OPEN)).order_by("position")
_THREAD = select(mail.messages.c.position).where(mail.messages.c.thread_id == bindparam("thread_id"))


@writes(owner.ADD_THREAD_MEMBER, quick=False)
def add_member(tx: Transaction, _admin: Admin, request: AddThreadMember) -> ThreadMember:
    space = spaces.get(tx, request.space_id)
    actor = actors.get_active(tx, space.space_id, request.actor_id)
    if not threads.member_ids(tx, space.space_id, request.thread_id):
        raise not_found("thread")
    if request.include_history:
        screening.screen_handover(tx, space, actor, tx.scalars(_THREAD, thread_id=request.thread_id))
    threads.join(
        tx, request.thread_id, actor.actor_id, positions.last(tx, space.number) if request.include_history else 0
    )
    tx.signals.add(actor.actor_id)
    has_history = threads.readable_history(tx, request.thread_id, actor.actor_id) > 0
    return ThreadMember(thread_id=request.thread_id, actor_id=actor.actor_id, include_history=has_history)


@writes(owner.MOVE_BACKLOG, quick=False)
def move_backlog(tx: Transaction, _admin: Admin, request: MoveBacklog) -> MovedBacklog:
    space = spaces.get(tx, request.space_id)
    former = actors.get_member(tx, space.space_id, request.actor_id)
    successor = actors.get_active(tx, space.space_id, request.to_actor_id)
    if successor.actor_id == former.actor_id:
        raise invalid("`to_actor_id` must be another Actor than the one whose backlog is moved.")
    backlog: list[Obligation] = tx.rows(_BACKLOG, actor_id=former.actor_id)
    screening.screen_handover(tx, space, successor, [obligation.position for obligation in backlog])

    threads_by_asker: dict[str, list[str]] = defaultdict(list)
    for obligation in backlog:
        threads_by_asker[obligation.asker_id].append(_hand_on(tx, space, obligation, successor))
    threads_by_asker.pop(space.system_id, None)
    for asker_id, thread_ids in threads_by_asker.items():
        _tell_asker(tx, space, asker_id, thread_ids, former, successor)
    return MovedBacklog(actor_id=former.actor_id, to_actor_id=successor.actor_id, moved=len(backlog))


def _hand_on(tx: Transaction, space: Space, obligation: Obligation, successor: Actor) -> str:
    original = tx.one(Message, position=obligation.position)
    copy = messages.draft_of(tx, original)
    copy.recipient_ids = [successor.actor_id]
    copy.metadata = (copy.metadata or {}) | {"moved_from": original.message_id}
    if obligation.status == "open":
        copy.expect, copy.due_at = obligation.expect, obligation.due_at
    threads.join(tx, original.thread_id, successor.actor_id)
    published = messages.publish(tx, notices.place_of(space), copy)
    if copy.due_at and obligation.notice_due_at is None:
        # This deadline has had its one notice.
        tx.update(Obligation, {"obligation_id": published.obligation_ids[0]}, notice_due_at=None)
    obligations.end(tx, obligation, "moved", closed_by_message_id=published.message_id)
    return original.thread_id


def _tell_asker(
    tx: Transaction, space: Space, asker_id: str, thread_ids: list[str], former: Actor, successor: Actor
) -> None:
    """One notice for all of an asker's messages, in their thread if they share one."""
    asker = addressing.by_id(tx, space.space_id, asker_id)
    notices.send(
        tx,
        space,
        asker_id,
        "backlog_moved",
        f"Your mail to @{former.handle} went on to @{successor.handle}",
        f"The owner moved @{former.handle}'s unread and owed mail to @{successor.handle}, {len(thread_ids)} of it "
        f"from @{asker.handle}. What was still owed is now @{successor.handle}'s, with the same deadlines.",
        thread_ids[0] if len(set(thread_ids)) == 1 else None,
        former=former.handle,
        successor=successor.handle,
        count=len(thread_ids),
    )
