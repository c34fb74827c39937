"""Reservations of paths. They are advice: Waypost keeps two agents from holding one path, not from editing it."""

from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, delete, func, or_, select, tuple_

from waypost.contract import limits
from waypost.contract import reservations as wire
from waypost.contract.errors import Code, WaypostError, invalid, too_large
from waypost.contract.operations import agent
from waypost.core.identity import actors
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.obligations import finding, obligations
from waypost.core.privacy import screening
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads, writes
from waypost.core.tasks import claiming, leases
from waypost.store import clock
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Obligation
from waypost.store.tables.teamwork import Reservation, reservations

_row, _obligation = reservations.c, mail.obligations.c
_ALL = 1 << 31
# A refusal counts this many of the reservations that are in the way.
_MOST_COUNTED = 100
_project = bindparam("project")
_IN_SPACE = _row.space_id == bindparam("space_id")
_LIVE = select(reservations).where(
    _IN_SPACE,
    unindexed(_row.ends_at) > bindparam("now"),
    or_(unindexed(_row.project) == _project, unindexed(_row.project) == "", func.length(_project) == 0),
)
_OTHERS = _LIVE.where(unindexed(_row.actor_id) != bindparam("actor_id"))
_AT_OR_ABOVE = _OTHERS.where(one_of(_row.path, "paths"))
_BELOW = _OTHERS.where(_row.path > bindparam("first"), _row.path < bindparam("last"))
_PAST_CURSOR = tuple_(_row.path, _row.project) > tuple_(bindparam("after_path"), bindparam("after_project"))
_DELETE_ENDED = delete(reservations).where(
    unindexed(_row.space_id) == bindparam("space_id"), _row.ends_at <= bindparam("now")
)
_OPENED_TASKS = (
    select(mail.obligations)
    .where(mail.IS_OPEN, _obligation.recipient_id == bindparam("actor_id"))
    .where(unindexed(_obligation.expect) == "result", unindexed(_obligation.progress) >= obligations.READ)
    .limit(2)
)


@writes(agent.RESERVE, recorded=False, quick=False)
def reserve(tx: Transaction, holder: Principal, request: wire.Reserve) -> wire.Reserved:
    """Taking or giving back twice changes nothing, so it needs no record for retries."""
    own = [row for row in tx.find(Reservation, actor_id=holder.actor_id) if row.ends_at > tx.now]
    if request.release and holder.runs_space and request.paths:
        # An owner, signed in, may end anyone's.
        own += [row for row in page(tx, holder.space_id, _ALL) if row not in own]
    if request.release:
        return _release(tx, holder, request, own)
    if not request.paths:
        raise invalid("`paths` is empty. Name the files or folders to reserve.")
    if request.automatic:
        return _renew(tx, holder, request, own)
    project, held = request.project or "", {(row.path, row.project): row for row in own}
    if conflicts := _in_the_way(tx, holder, request.paths, project, _MOST_COUNTED + 1):
        raise _reserved(views(tx, conflicts))
    if len(held.keys() | {(_key(path), project) for path in request.paths}) > limits.MAX_RESERVATIONS:
        raise too_large("What you would hold", limits.MAX_RESERVATIONS, "reservations")
    task = _task(tx, holder, request.message_id)
    note = screening.screen_public(tx, holder, request.note, [*request.paths, project])

    tx.run(_DELETE_ENDED, space_id=holder.space_id, now=tx.now)
    paused_until = leases.paused_until(tx, task) if task and task.lease_seconds else ""
    # A holder that reports only as often as its task's lease demands must not lose its paths in between.
    default_seconds = max(limits.DEFAULT_LEASE_SECONDS, (task.lease_seconds or 0) if task else 0)
    taken: dict[str, Reservation] = {}
    for path in request.paths:
        key = {"space_id": holder.space_id, "path": _key(path), "project": project}
        earlier = held.get((_key(path), project))
        seconds = request.lease_seconds or (earlier.lease_seconds if earlier else default_seconds)
        tx.upsert(
            Reservation,
            key,
            actor_id=holder.actor_id,
            is_folder=path.endswith("/"),
            note=note or (earlier and earlier.note),
            obligation_id=task.obligation_id if task else None,
            lease_seconds=seconds,
            created_at=earlier.created_at if earlier else tx.now,
            asked_at=tx.now,
            ends_at=max(clock.later(tx.now, seconds), paused_until),
        )
        taken[key["path"]] = tx.one(Reservation, **key)
    tx.signals.add(holder.space_id)
    return wire.Reserved(reservations=views(tx, list(taken.values())), released=[])


def _release(tx: Transaction, holder: Principal, request: wire.Reserve, own: list[Reservation]) -> wire.Reserved:
    """A folder gives back everything inside it."""
    named = {_key(path) for path in request.paths} or {""}
    project = request.project or ""
    ending = [
        row
        for row in own
        if named.intersection(_with_parents(row.path)) and (not project or row.project in (project, ""))
    ]
    for row in ending:
        tx.delete(Reservation, **leases.reservation_key(row))
    tx.signals.add(holder.space_id)
    return wire.Reserved(reservations=[], released=[_shown(row) for row in ending])


def _renew(tx: Transaction, holder: Principal, request: wire.Reserve, own: list[Reservation]) -> wire.Reserved:
    named = {(_key(path), request.project or "") for path in request.paths}
    renewed = [row for row in own if (row.path, row.project) in named]
    for row in renewed:
        latest = clock.later(leases.last_own_call(tx, holder.actor_id, row.asked_at), limits.MAX_LEASE_SECONDS)
        ends_at = max(row.ends_at, min(clock.later(tx.now, row.lease_seconds), latest))
        tx.update(Reservation, leases.reservation_key(row), ends_at=ends_at)
    return wire.Reserved(
        reservations=views(tx, [tx.one(Reservation, **leases.reservation_key(row)) for row in renewed]), released=[]
    )


def erase(tx: Transaction, space_id: str, path: str | None) -> str | None:
    """Those at a path, if one is given, and in any case those that have ended: nobody can see them to name them.

    Returns when the first of those at the path was made.
    """
    at_path = tx.find(Reservation, space_id=space_id, path=_key(path)) if path else []
    tx.run(_DELETE_ENDED, space_id=space_id, now=tx.now)
    if path:
        tx.delete(Reservation, space_id=space_id, path=_key(path))
    return min((each.created_at for each in at_path), default=None)


def _task(tx: Transaction, holder: Principal, message_id: str | None) -> Obligation | None:
    if message_id:
        task = finding.for_worker(tx, holder, message_id)
        claiming.require_workable(tx, holder, task)
        if task.recipient_id != holder.actor_id:
            raise invalid("`message_id` names a task that you don't hold. Claim it first.")
        return task
    if claimed := tx.rows(leases.HELD, holder_id=holder.actor_id):
        return max(claimed, key=lambda task: task.claimed_at or "")
    opened = tx.rows(_OPENED_TASKS, actor_id=holder.actor_id)
    return opened[0] if len(opened) == 1 else None


@reads(agent.LIST_RESERVATIONS)
def list_reservations(tx: Transaction, principal: Principal, request: wire.ListReservations) -> wire.ReservationPage:
    pager, project = Pager(tx, principal, request), request.project or ""
    if request.paths is None:
        rows = page(tx, principal.space_id, pager.size, project, pager.place)
    else:
        rows = _in_the_way(tx, principal, request.paths, project, pager.size, pager.place)
    rows = pager.take(rows, lambda row: [row.path, row.project])
    return wire.ReservationPage(items=views(tx, rows), **pager.ending)


def page(tx: Transaction, space_id: str, size: int, project: str = "", after: list[str] | None = None) -> list[Any]:
    return _rows(tx, _LIVE, size, after, space_id=space_id, project=project)


def _rows(tx: Transaction, query: Select[Any], size: int, after: list[str] | None, **values: Any) -> list[Any]:
    """The first in the order of path and project. `after` is those two of the last row that was listed."""
    cursor = {"after_path": after[0], "after_project": after[1]} if after else {}
    return tx.rows(_paged(query, has_cursor=bool(after)), **values, **cursor, now=tx.now, size=size)


@cache
def _paged(query: Select[Any], *, has_cursor: bool) -> Select[Any]:
    return (
        (query.where(_PAST_CURSOR) if has_cursor else query).order_by(_row.path, _row.project).limit(bindparam("size"))
    )


def views(tx: Transaction, rows: list[Reservation]) -> list[wire.Reservation]:
    handles = actors.handles(tx, [row.actor_id for row in rows])
    tasks = {each: obligations.by_id(tx, each).position for each in {row.obligation_id for row in rows} if each}
    heads = messages.heads_at(tx, tasks.values())
    return [
        wire.Reservation(
            path=_shown(row),
            project=row.project or None,
            holder=handles[row.actor_id],
            holder_id=row.actor_id,
            note=row.note,
            message_id=heads[tasks[row.obligation_id]].message_id if row.obligation_id else None,
            created_at=row.created_at,
            ends_at=row.ends_at,
            lease_seconds=row.lease_seconds,
        )
        for row in rows
    ]


def _in_the_way(
    tx: Transaction, caller: Principal, paths: list[str], project: str, size: int, after: list[str] | None = None
) -> list[Reservation]:
    """A file has nothing below it, so every path can be taken as a folder."""

    def rows(query: Select[Any], **values: Any) -> list[Any]:
        return _rows(
            tx, query, size, after, space_id=caller.space_id, actor_id=caller.actor_id, project=project, **values
        )

    keys = {_key(path) for path in paths}
    found = rows(_AT_OR_ABOVE, paths=list({each for key in keys for each in _with_parents(key)}))
    for key in keys:
        # "0" is the character after "/", so the paths inside a folder lie between these two.
        found += rows(_BELOW, first=f"{key}/", last=f"{key}0") if key else rows(_OTHERS)
    return sorted(set(found), key=lambda row: (row.path, row.project))[:size]


def _reserved(conflicts: list[wire.Reservation]) -> WaypostError:
    first, more = conflicts[0], len(conflicts) - 1
    how_many = f"at least {more}" if more == _MOST_COUNTED else more
    return WaypostError(
        Code.RESERVED,
        f"@{first.holder} has reserved {first.path!r} until {first.ends_at}"
        + (f", with the note {first.note!r}" if first.note else "")
        + (f", and {how_many} more of others' reservations are in the way" if more else "")
        + ". None of your paths was taken. Work on something else, or ask the holder.",
        **first.model_dump(include={"path", "holder", "note", "ends_at"}),
        reservations=[conflict.model_dump() for conflict in conflicts[:10]],
    )


def _key(path: str) -> str:
    return "" if path == wire.WHOLE_PROJECT else path.removesuffix("/")


def _shown(row: Reservation) -> str:
    return f"{row.path or '.'}/" if row.is_folder else row.path


def _with_parents(key: str) -> list[str]:
    parts = key.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts) + 1)]
