"""backlog.move: a successor takes over what an Actor had yet to read, what it owed and what it was waiting for.

A backlog may be of any size, so the handler only checks and records the move. `carry_out` then does it in short
transactions. Each step looks at what is still left, so after a crash the same function finishes it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from waypost.contract.errors import invalid
from waypost.contract.operations import owner
from waypost.contract.owner.provisioning import MoveBacklog, MovedBacklog
from waypost.core.feed import positions
from waypost.core.identity import actors, spaces
from waypost.core.identity.callers import Admin
from waypost.core.mail import addressing, message_scan, messages, notices, sharing, threads
from waypost.core.obligations import obligations, passing_on
from waypost.core.people import roles
from waypost.core.privacy import earlier_mail
from waypost.core.runtime.canonical import from_json, to_json
from waypost.core.runtime.rules import Followup, writes
from waypost.store import clock
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.sql.walking import chunks
from waypost.store.store import Store
from waypost.store.tables import mail
from waypost.store.tables.identity import Actor, Space
from waypost.store.tables.mail import Message, Obligation
from waypost.store.tables.teamwork import BacklogMove, backlog_moves

_STEP = 32

_obligation, _message = mail.obligations.c, mail.messages.c
_former = bindparam("former_id")
_with_thread = select(_obligation.position, _obligation.obligation_id, _message.thread_id).where(
    _message.position == _obligation.position, _obligation.position <= bindparam("through")
)
_to_former, _from_former = (_with_thread.where(side == _former) for side in _obligation["recipient_id", "asker_id"])
_BACKLOG = [
    _to_former.where(mail.IS_UNREAD),
    _to_former.where(mail.IS_OPEN),
    _to_former.where(mail.IS_PENDING, _obligation.status == "blocked"),
]
_ASKED = [_from_former.where(mail.IS_OPEN), _from_former.where(mail.IS_PENDING)]
_OWED_TO_SUCCESSOR = [
    select(_message.message_id)
    .where(is_live, _obligation.recipient_id == _former, _message.position == _obligation.position)
    .where(unindexed(_obligation.asker_id) == bindparam("successor_id"), unindexed(_obligation.status) != "submitted")
    .limit(1)
    for is_live in (mail.IS_OPEN, mail.IS_PENDING)
]
_HISTORY = select(_message.position).where(
    one_of(_message.thread_id, "thread_ids"),
    unindexed(_message.position) <= bindparam("through"),
    message_scan.involves_party("former_id"),
    ~message_scan.involves_party("successor_id"),
)
_UNFINISHED = select(backlog_moves.c.move_id).where(backlog_moves.c.finished_at.is_(None))


class _Plan(NamedTuple):
    # Obligation ids: in `backlog`, those that the former Actor received, by position; in `asked`, those that it sent.
    backlog: dict[int, str]
    asked: list[str]
    # The positions of the other messages that it could read in those obligations' threads.
    history: list[int]


async def _plan(store: Store, former_id: str, successor_id: str, through: int) -> _Plan:
    parties = {"former_id": former_id, "successor_id": successor_id, "through": through}

    async def rows(statements: list[Any], **values: Any) -> list[Any]:
        return await store.read(lambda tx: [row for each in statements for row in tx.rows(each, **parties, **values)])

    owed, asked = await rows(_BACKLOG), await rows(_ASKED)
    backlog = {row.position: row.obligation_id for row in owed}
    history: list[int] = []
    for thread_ids in chunks(list({row.thread_id for row in (*owed, *asked)}), 500):
        history += [row.position for row in await rows([_HISTORY], thread_ids=thread_ids)]
    return _Plan(
        {position: backlog[position] for position in sorted(backlog)},
        [row.obligation_id for row in asked],
        [position for position in history if position not in backlog],
    )


async def _finish(after: Followup) -> None:
    if after.result.move_id:
        after.result.moved = await carry_out(after.store, after.result.move_id)


@writes(owner.MOVE_BACKLOG, quick=False, afterwards=_finish)
def move_backlog(tx: Transaction, admin: Admin, request: MoveBacklog) -> MovedBacklog:
    space = spaces.get(tx, request.space_id)
    former = actors.get_member(tx, space.space_id, request.actor_id)
    successor = actors.get_active(tx, space.space_id, request.to_actor_id)
    roles.require_may_speak_for(tx, admin, space.space_id, former.actor_id)
    _require_fit(tx, former, successor)
    parties = {"former_id": former.actor_id, "successor_id": successor.actor_id}
    # Fixed at the handler's first run, so that the privacy rules have seen all that will be moved.
    through = tx.attempt.outcomes.setdefault("through", positions.last(tx, space.number))

    async def given(store: Store) -> list[int]:
        plan = await _plan(store, **parties, through=through)
        return [*plan.backlog, *plan.history]

    earlier_mail.require_clean(tx, space, [successor], given)
    move_id = clock.new_id("mov")
    tx.insert(BacklogMove, move_id=move_id, space_id=space.space_id, **parties, through_position=through, moved="{}")
    return MovedBacklog(move_id=move_id, actor_id=former.actor_id, to_actor_id=successor.actor_id, moved=0)


def _require_fit(tx: Transaction, former: Actor, successor: Actor) -> None:
    if successor.actor_id == former.actor_id:
        raise invalid("`to_actor_id` must be another Actor than the one whose backlog is moved.").because(
            "same_successor"
        )
    if not addressing.by_id(tx, successor.space_id, successor.actor_id).can_read:
        raise invalid(
            f"No token lets @{successor.handle} read mail, so it could never see this backlog. Pick another."
        ).because("cannot_read", handle=successor.handle)
    for statement in _OWED_TO_SUCCESSOR:
        if message_id := tx.scalar(statement, former_id=former.actor_id, successor_id=successor.actor_id):
            raise invalid(
                f"@{successor.handle} asked for some of what @{former.handle} owes, such as {message_id}, and can't "
                "owe that to itself. Cancel or reassign those first, or pick another successor."
            ).because("successor_asked", handle=successor.handle)


def unfinished_ids(tx: Transaction) -> list[str]:
    return tx.scalars(_UNFINISHED)


async def carry_out(store: Store, move_id: str) -> int:
    """Returns how many messages the move has handed on in all."""
    move = await store.read(lambda tx: tx.one(BacklogMove, move_id=move_id), quick=True)

    async def in_steps(step: Callable[[Transaction, BacklogMove, list[Any]], None], items: list[Any]) -> None:
        for chunk in chunks(items, _STEP):
            await store.write(
                lambda tx, chunk=chunk: step(tx, tx.one(BacklogMove, move_id=move_id), chunk), move.space_id
            )

    if move.finished_at is None:
        plan = await _plan(store, move.former_id, move.successor_id, move.through_position)
        # Share the history first. The copies wake the successor, which may read it at once. And after a crash, the plan
        # finds the threads only through the obligations that have not been moved yet.
        await in_steps(_share, plan.history)
        await in_steps(_take_over_asked, plan.asked)
        await in_steps(_hand_on, list(plan.backlog.values()))
    return await store.write(partial(_conclude, move_id=move_id), move.space_id)


def _share(tx: Transaction, move: BacklogMove, history: list[int]) -> None:
    for position in history:
        sharing.share(tx, tx.one(Message, position=position), move.successor_id)


def _take_over_asked(tx: Transaction, move: BacklogMove, obligation_ids: list[str]) -> None:
    for asked in (obligations.by_id(tx, each) for each in obligation_ids):
        if asked.asker_id == move.former_id and asked.status in obligations.LIVE and not asked.permission_input:
            # What the successor itself was asked is now owed to the owner.
            is_own = asked.recipient_id == move.successor_id
            asker_id = spaces.get(tx, move.space_id).owner_id if is_own else move.successor_id
            obligations.change(tx, asked, asker_id=asker_id)
            threads.join(tx, messages.head_at(tx, asked.position).thread_id, move.successor_id)
    tx.signals.add(move.space_id)


def _hand_on(tx: Transaction, move: BacklogMove, obligation_ids: list[str]) -> None:
    space, moved = spaces.get(tx, move.space_id), from_json(move.moved)
    successor = addressing.by_id(tx, space.space_id, move.successor_id)
    for obligation in (obligations.by_id(tx, each) for each in obligation_ids):
        is_owed = obligation.status in ("open", "blocked")
        is_backlog = obligation.recipient_id == move.former_id and (is_owed or obligations.is_unread(obligation))
        if not is_backlog or obligation.permission_input:
            continue
        if is_owed and actors.is_outside(obligation.asker_id):
            # The linked server asked this handle, and would take another's answer for its signature.
            continue
        message = tx.one(Message, position=obligation.position)
        if not is_owed and _is_spent(obligation, message, successor.actor_id):
            sharing.share(tx, message, successor.actor_id)
            obligations.change(tx, obligation, out_of_unread=True, unseen_by_owner=False)
            continue
        own = obligations.get(tx, obligation.position, successor.actor_id)
        if own and (not is_owed or own.status in (*obligations.LIVE, "closed")):
            passing_on.mark_moved(tx, space, obligation, own)
        else:
            passing_on.pass_on(tx, space, obligation, successor)
        count, thread_id = moved.get(obligation.asker_id, (0, message.thread_id))
        moved[obligation.asker_id] = (count + 1, thread_id if thread_id == message.thread_id else None)
    tx.update(BacklogMove, {"move_id": move.move_id}, moved=to_json(moved))


def _is_spent(unread: Obligation, message: Message, successor_id: str) -> bool:
    """Whether the successor has no use for this unread message: it is a request that has ended, or says that one was
    withdrawn, or the successor sent it.
    """
    metadata = from_json(message.metadata_json) or {}
    is_withdrawal = "obligation_id" in metadata and metadata.get("action") in ("cancel", "reassign")
    return unread.expect != "nothing" or is_withdrawal or message.producer_id == successor_id


def _conclude(tx: Transaction, move_id: str) -> int:
    move = tx.one(BacklogMove, move_id=move_id)
    space, moved = spaces.get(tx, move.space_id), from_json(move.moved)
    if move.finished_at is None:
        tx.update(BacklogMove, {"move_id": move_id}, finished_at=tx.now)
        for asker_id in moved.keys() - {space.system_id}:
            _tell_asker(tx, space, move, asker_id, *moved[asker_id])
            tx.update(Actor, {"actor_id": asker_id}, sends_counted_after=positions.last(tx, space.number))
    return sum(count for count, _ in moved.values())


def _tell_asker(
    tx: Transaction, space: Space, move: BacklogMove, asker_id: str, count: int, thread_id: str | None
) -> None:
    """One notice for all of an asker's messages, in their thread if they share one."""
    handles = actors.handles(tx, [move.former_id, move.successor_id, asker_id])
    former, successor = handles[move.former_id], handles[move.successor_id]
    notices.send(
        tx,
        space,
        asker_id,
        "backlog_moved",
        f"Your mail to @{former} went on to @{successor}",
        f"The owner moved @{former}'s unread and owed mail to @{successor}, {count} of it from @{handles[asker_id]}. "
        f"What was still owed is now @{successor}'s, with the same deadlines.",
        thread_id,
        former=former,
        successor=successor,
        count=count,
    )
