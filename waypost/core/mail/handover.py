"""The owner adding an Actor to a thread, with or without its earlier mail."""

from sqlalchemy import bindparam, select

from waypost.contract.errors import not_found
from waypost.contract.operations import owner
from waypost.contract.owner.provisioning import AddThreadMember, ThreadMember
from waypost.core.feed import positions
from waypost.core.identity import actors, spaces
from waypost.core.identity.callers import Admin
from waypost.core.mail import threads
from waypost.core.privacy import earlier_mail
from waypost.core.runtime.rules import writes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail

_THREAD = select(mail.messages.c.position).where(mail.messages.c.thread_id == bindparam("thread_id"))


@writes(owner.ADD_THREAD_MEMBER, quick=False)
def add_member(tx: Transaction, _admin: Admin, request: AddThreadMember) -> ThreadMember:
    space = spaces.get(tx, request.space_id)
    actor = actors.get_active(tx, space.space_id, request.actor_id)
    if not threads.member_ids(tx, space.space_id, request.thread_id):
        raise not_found("thread")
    if request.include_history:
        earlier_mail.require_clean(tx, space, [actor], tx.scalars(_THREAD, thread_id=request.thread_id))
    threads.join(
        tx, request.thread_id, actor.actor_id, positions.last(tx, space.number) if request.include_history else 0
    )
    tx.signals.add(actor.actor_id)
    has_history = threads.readable_history(tx, request.thread_id, actor.actor_id) > 0
    return ThreadMember(thread_id=request.thread_id, actor_id=actor.actor_id, include_history=has_history)
