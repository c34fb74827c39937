"""Retiring an Actor: it is disabled for good, hidden, and its handle is free. Its mail and its Collections stay.

Every right belongs to an Actor's id, so one that takes the handle later inherits nothing.
"""

from collections import defaultdict

from sqlalchemy import bindparam, func, select

from waypost.contract.errors import forbidden, invalid
from waypost.contract.operations import owner
from waypost.contract.owner.removing import RetireActor, RetiredActor
from waypost.core.crossing import departures
from waypost.core.identity import actors, spaces, tokens
from waypost.core.identity.callers import Admin
from waypost.core.integrations.webhooks import subscriptions
from waypost.core.links import sharing as link_sharing
from waypost.core.mail import addressing, messages, notices
from waypost.core.obligations import closing
from waypost.core.removing import under_way
from waypost.core.runtime.rules import Followup, writes
from waypost.core.tasks import lapsing, leases
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables import mail
from waypost.store.tables.identity import Actor, Card, Removal, Space
from waypost.store.tables.mail import Obligation
from waypost.store.tables.memory import CollectionShare
from waypost.store.tables.teamwork import GroupMember, Reservation
from waypost.store.tables.webhooks import Subscription

_STEP = 20

_obligation, _actor_id = mail.obligations.c, bindparam("actor_id")
# A claimed task goes back to its group, and a result that it has handed in can still be accepted.
_OWES = [
    (mail.IS_OPEN, _obligation.recipient_id == _actor_id, _obligation.lease_seconds.is_(None)),
    (mail.IS_PENDING, _obligation.recipient_id == _actor_id, unindexed(_obligation.status) != "submitted"),
]
_IS_OWED = [(mail.IS_OPEN, _obligation.asker_id == _actor_id), (mail.IS_PENDING, _obligation.asker_id == _actor_id)]
_COUNTS = [
    [select(func.count()).select_from(mail.obligations).where(*conditions) for conditions in side]
    for side in (_OWES, _IS_OWED)
]
_SOME_OPEN = [select(mail.obligations).where(*conditions).limit(1) for conditions in (*_IS_OWED, *_OWES)]


async def _until_settled(after: Followup) -> None:
    await under_way.has_ended(after.store, after.result.actor_id)


@writes(owner.RETIRE_ACTOR, quick=False, afterwards=_until_settled)
def retire(tx: Transaction, _admin: Admin, request: RetireActor) -> RetiredActor:
    space, actor = spaces.get(tx, request.space_id), actors.get_member(tx, request.space_id, request.actor_id)
    if addressing.is_person(tx, space.space_id, actor.actor_id):
        raise forbidden(f"@{actor.handle} is a person who signs in, and can't be retired.").because(
            "person_not_retired", handle=actor.handle
        )
    if actor.retired_at is None:
        owes, is_owed = (sum(tx.scalar(each, actor_id=actor.actor_id) for each in side) for side in _COUNTS)
        if (owes or is_owed) and not request.cancel_open:
            raise invalid(
                f"@{actor.handle} still owes {owes} and waits for {is_owed}. Move its backlog to a successor first, or "
                "cancel them with `cancel_open` (--cancel-open).",
            ).because("has_open", handle=actor.handle, owes=owes, awaits=is_owed)
        _withdraw(tx, space, actor.actor_id)
        under_way.begin(tx, space, actor.actor_id)
    return RetiredActor(actor_id=actor.actor_id, handle=actor.handle, retired_at=actor.retired_at or tx.now)


def _withdraw(tx: Transaction, space: Space, actor_id: str) -> None:
    """Take away all that it has but its mail and Collections. Its invitations end with their tokens."""
    link_sharing.unshare_everywhere(tx, actor_id)
    tokens.end_all_of(tx, actor_id)
    for subscription in tx.find(Subscription, actor_id=actor_id):
        subscriptions.forget(tx, subscription.subscription_id)
    for model in (GroupMember, CollectionShare, Card, Reservation):
        tx.delete(model, actor_id=actor_id)
    if space.primary_assistant_id == actor_id:
        revision = space.primary_assistant_revision + 1
        tx.update(Space, {"space_id": space.space_id}, primary_assistant_id=None, primary_assistant_revision=revision)
    actors.switch(tx, actor_id, disabled=True)
    actors.give_up_handle(tx, actor_id)
    tx.update(Actor, {"actor_id": actor_id}, retired_at=tx.now)


async def carry_out(store: Store, removal: Removal) -> None:
    for step in (_cancel, _release):
        await under_way.repeat(store, removal, step)


def _release(tx: Transaction, removal: Removal) -> bool:
    held = tx.rows(leases.HELD, holder_id=removal.removed_id)[:_STEP]
    for task in held:
        lapsing.set_free(tx, task)
        lapsing.tell_asker(tx, task, "task_released")
    return bool(held)


def _cancel(tx: Transaction, removal: Removal) -> bool:
    """One at a time, since ending one may change others."""
    ended: list[Obligation] = []
    for statement in _SOME_OPEN:
        while len(ended) < _STEP and (open_one := tx.row(statement, actor_id=removal.removed_id)):
            ended.append(open_one)
            closing.end(tx, removal.space_id, open_one, "cancelled")
            if actors.is_outside(open_one.recipient_id):
                departures.revision(tx, "cancel", [open_one])
            departures.ending(tx, open_one, "failed")
    _tell_others(tx, removal, ended)
    return bool(ended)


def _tell_others(tx: Transaction, removal: Removal, ended: list[Obligation]) -> None:
    """One notice for each that asked for some of these, or was at work on some."""
    space, retired_id = spaces.get(tx, removal.space_id), removal.removed_id
    by_reader: dict[str, set[int]] = defaultdict(set)
    for each in ended:
        other = addressing.by_id(
            tx, space.space_id, each.recipient_id if each.asker_id == retired_id else each.asker_id
        )
        if not (each.permission_input or other.is_group or actors.is_outside(other.actor_id)):
            by_reader[notices.reader_for(space, other)].add(each.position)
    handle = actors.handle_of(tx, retired_id)
    for reader_id, positions in by_reader.items():
        heads = list(messages.heads_at(tx, positions).values())
        named = ", ".join(sorted(head.message_id for head in heads))
        notices.send(
            tx,
            space,
            reader_id,
            "agent_retired",
            f"@{handle} was retired",
            f"The owner retired @{handle}, so what it owed or had asked for is cancelled: {named}",
            heads[0].thread_id if len(heads) == 1 else None,
            handle=handle,
            messages=named,
        )
