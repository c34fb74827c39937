"""Taking a free task, and keeping it. The Space's one writer makes each claim atomic."""

from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, exists, func, select

from waypost.contract import limits
from waypost.contract import tasks as wire
from waypost.contract.errors import Code, WaypostError, forbidden, invalid
from waypost.contract.mail import OpenMessage
from waypost.contract.operations import agent
from waypost.core.crossing import departures
from waypost.core.feed import receipts
from waypost.core.identity import actors, groups
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, opening
from waypost.core.obligations import finding, obligations
from waypost.core.runtime.rules import Followup, writes
from waypost.core.tasks import dependants, dependencies, leases, notes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Message, Obligation
from waypost.store.tables.receipts import Wake
from waypost.store.tables.teamwork import free_task_counts, group_members

_obligation, _count, _withheld = mail.obligations.c, free_task_counts.c, mail.withheld_messages.c
_member_id = bindparam("member_id")
# A group stands for its members less the sender, so nobody claims what it asked for itself.
_OPEN_TO_MEMBER = (
    group_members.c.actor_id == _member_id,
    _count.group_id == group_members.c.group_id,
    _count.asker_id != _member_id,
    _count.total > 0,
)
_IS_WITHHELD = exists().where(_withheld.actor_id == _member_id, _withheld.position == _obligation.position)
_IN_COUNT = (mail.IS_UNCLAIMED, _obligation.recipient_id == _count.group_id, _obligation.asker_id == _count.asker_id)
_FREE_COUNT = select(func.coalesce(func.sum(_count.total), 0)).where(*_OPEN_TO_MEMBER)
_WITHHELD_COUNT = select(func.count()).where(
    _withheld.actor_id == _member_id,
    exists().where(_obligation.position == _withheld.position, *_IN_COUNT, *_OPEN_TO_MEMBER),
)


def oldest_free(*conditions: ColumnElement[bool]) -> Select[Any]:
    """A statement for the position of the oldest task that `member_id` may claim."""
    oldest = select(_obligation.position).where(*_IN_COUNT, ~_IS_WITHHELD, *conditions).order_by(_obligation.position)
    return select(func.min(oldest.limit(1).correlate(free_task_counts).scalar_subquery())).where(*_OPEN_TO_MEMBER)


_OLDEST = oldest_free()
_MOST_TO_BLOCK = 32


def claimable_count(tx: Transaction, principal: Principal) -> int:
    free = tx.scalar(_FREE_COUNT, member_id=principal.actor_id) if agent.CLAIM.allows(principal.scopes) else 0
    return free and free - tx.scalar(_WITHHELD_COUNT, member_id=principal.actor_id)


def waits_on(principal: Principal) -> list[str]:
    return [principal.actor_id, obligations.tasks_freed(principal.space_number)]


async def _open_the_task(after: Followup) -> None:
    """For a retry, whose record has none of the task's text, and for a task that the handler has left unopened."""
    request, claimed = after.request, after.result
    if claimed.message_id is None or claimed.task:
        return
    asking = OpenMessage(message_id=claimed.message_id, offset=request.offset, sign=request.sign)
    claimed.task = await after.call(after.caller, agent.OPEN_MESSAGE, asking)
    owed = claimed.task.obligation
    if request.request_id and (owed is None or owed.recipient_id != after.caller.actor_id):
        # A retry that comes after the lease has lapsed must not be handed a task that it no longer holds.
        anew = request.model_copy(update={"request_id": None, "message_id": claimed.message_id})
        claimed.task = (await after.call(after.caller, agent.CLAIM, anew)).task


@writes(
    agent.CLAIM,
    resource="message_id",
    unrecorded={"task"},
    waits_on=waits_on,
    ends_wait=lambda claimed: claimed.message_id is not None,
    afterwards=_open_the_task,
)
def claim(tx: Transaction, member: Principal, request: wire.Claim) -> wire.Claimed:
    task = _named(tx, member, request.message_id) if request.message_id else _oldest_ready(tx, member)
    if task is None:
        return wire.Claimed()
    if task.recipient_id != member.actor_id:
        task = take(tx, member, task, request.lease_seconds)
    elif task.lease_seconds:
        task = _renew_on_own_call(tx, task, request.lease_seconds)
    message = tx.one(Message, position=task.position)
    if task.origin_id or dependencies.needed_ids(tx, task.position):
        # Handing over its inputs may stage work, which would undo the claim and let another member take the task.
        # So it is opened after the commit. One that is asked for in parts is signed then, with its last part.
        if request.sign and request.offset is None:
            receipts.sign_own(tx, member, message, task, "read")
        return wire.Claimed(message_id=message.message_id)
    opened = opening.opened(tx, member, message, task, offset=request.offset, sign=request.sign)
    return wire.Claimed(message_id=message.message_id, task=opened)


def _oldest_ready(tx: Transaction, member: Principal) -> Obligation | None:
    """A reopened task's dependants are blocked again a few at a time, so one that is still free may not be ready."""
    for _ in range(_MOST_TO_BLOCK):
        position = tx.scalar(_OLDEST, member_id=member.actor_id)
        task = tx.one(Obligation, position=position) if position else None
        if task is None or dependencies.are_done(tx, task.position):
            return task
        dependants.block(tx, task)
    return None


def _named(tx: Transaction, member: Principal, message_id: str) -> Obligation:
    task = finding.for_worker(tx, member, message_id)
    if task.expect != "result":
        raise invalid("This message is no task, so there is nothing to claim. Open it instead.")
    require_workable(tx, member, task)
    if task.status == "stalled":
        # Its last holder may still hand in a result, but may not start again.
        raise _stalled()
    return task


def _stalled() -> WaypostError:
    return WaypostError(Code.TASK_BLOCKED, "This task has lapsed too often, and waits for its asker.")


def require_workable(tx: Transaction, worker: Principal, task: Obligation) -> None:
    """Refuse unless the worker holds the obligation, or may take it now."""
    if task.status == "open" and task.recipient_id != worker.actor_id:
        holder = actors.handles(tx, [task.recipient_id])[task.recipient_id]
        message = f"@{holder} holds this task, with a lease until {task.timer_at}. Leave it, and claim another."
        raise WaypostError(Code.CLAIMED, message, holder=holder, lease_ends_at=task.timer_at)
    if task.status == "blocked" or (task.status == "unclaimed" and not dependencies.are_done(tx, task.position)):
        advice = "It can be claimed once they are." if task.group_id else "You get mail once they are."
        message = f"This task waits for others that are not done yet, so don't start it. {advice}"
        raise WaypostError(Code.TASK_BLOCKED, message)
    if task.status == "stalled" and task.last_holder_id != worker.actor_id:
        raise _stalled()
    if task.status not in ("open", "unclaimed", "stalled"):
        raise finding.closed(task)
    if task.recipient_id != worker.actor_id and not groups.has_member(tx, task.group_id, worker.actor_id):
        raise forbidden("You are no longer in this task's group, so you can't take it.")


def take(tx: Transaction, member: Principal, task: Obligation, lease_seconds: int | None) -> Obligation:
    """Make a free task the member's. It may have signed for this task before, and that still counts."""
    progress, path = receipts.furthest(tx, task.position, member.actor_id)
    # While it was free, it may have woken another member.
    wake = tx.one(Wake, wake_id=task.last_wake_id) if task.last_wake_id else None
    task = leases.renew(
        tx,
        task,
        recipient_id=member.actor_id,
        status="open",
        progress=progress,
        path=path,
        out_of_unread=False,
        in_inbox=addressing.is_person(tx, member.space_id, member.actor_id),
        claimed_at=tx.now,
        holder_called_at=tx.now,
        last_holder_id=None,
        last_wake_id=wake.wake_id if wake and wake.actor_id == member.actor_id else None,
        lease_seconds=lease_seconds or limits.DEFAULT_LEASE_SECONDS,
    )
    departures.report(tx, task, status="open")
    return task


def _renew_on_own_call(tx: Transaction, task: Obligation, lease_seconds: int | None) -> Obligation:
    if not task.lease_seconds:
        # A task that was sent to its recipient directly has no lease, but may have reservations.
        return leases.renew(tx, task)
    return leases.renew(tx, task, holder_called_at=tx.now, lease_seconds=lease_seconds or task.lease_seconds)


@writes(agent.PROGRESS, resource="obligation_id")
def progress(tx: Transaction, holder: Principal, request: wire.ReportProgress) -> wire.Progress:
    task = finding.for_worker(tx, holder, request.obligation_id)
    require_workable(tx, holder, task)
    is_held = task.recipient_id == holder.actor_id
    if not is_held and (request.automatic or task.last_holder_id != holder.actor_id or task.status == "stalled"):
        advice = "It waits for its asker." if task.status == "stalled" else "Claim it first."
        raise WaypostError(Code.NOT_FOUND, f"You don't hold this task. {advice}")
    notes.add(tx, holder, task, request.note)
    if not is_held:
        # Its lease lapsed, and nobody has claimed it since.
        task = take(tx, holder, task, request.lease_seconds)
    elif not request.automatic:
        task = _renew_on_own_call(tx, task, request.lease_seconds)
    elif task.lease_seconds and (latest_end := leases.latest_end(tx, task)) > (task.timer_at or ""):
        task = leases.renew(tx, task, not_after=latest_end)
    return wire.Progress(
        obligation_id=task.obligation_id, lease_ends_at=task.timer_at, lease_seconds=task.lease_seconds
    )
