"""What the store knows of its daily backups."""

import errno
from datetime import datetime
from pathlib import Path

from sqlalchemy import bindparam, func, select

from waypost.contract.owner.overview import BackupFault
from waypost.core.mail import notices
from waypost.core.runtime import server_values
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.server import BackupRecord, backups

KEPT = 7
TURN_SECONDS = 90
# Why the last one failed. It stays until one succeeds, so that the owner is told once.
_FAULT = "daily_backup_fault"
# On PostgreSQL: until when a server has the making of it, and which.
_TURN = "daily_backup_turn"

_record = backups.c
_NEWEST_FIRST = select(backups).where(_record.is_daily).order_by(_record.started_at.desc())
_MADE_BETWEEN = select(func.count()).where(
    _record.is_daily, _record.finished_at.is_not(None), _record.started_at.between(bindparam("since"), bindparam("now"))
)
_LAST_GOOD = select(func.max(_record.taken_at)).where(_record.verified_at.is_not(None))


def is_due(tx: Transaction) -> bool:
    """Once for each day of the server's calendar, so that a machine which is on at other hours each day misses none."""
    midnight = datetime.fromtimestamp(clock.seconds_of(tx.now)).replace(hour=0, minute=0, second=0, microsecond=0)
    return not tx.scalar(_MADE_BETWEEN, since=clock.timestamp(midnight.timestamp()), now=tx.now)


def take_turn(tx: Transaction, server: str) -> bool:
    """Or renew it. The turn of a server that has died runs out."""
    until, _, holder = (server_values.get(tx, _TURN) or "").partition(" ")
    if holder != server and until > tx.now:
        return False
    server_values.put(tx, _TURN, f"{clock.later(tx.now, TURN_SECONDS)} {server}")
    return True


def end_turn(tx: Transaction, server: str) -> None:
    """So that a server which is started again after a failure needn't wait for its former self."""
    if (server_values.get(tx, _TURN) or "").endswith(f" {server}"):
        server_values.put(tx, _TURN, None)


def records(tx: Transaction) -> list[BackupRecord]:
    """The newest first."""
    return tx.rows(_NEWEST_FIRST)


def surplus(present: list[BackupRecord]) -> list[BackupRecord]:
    """Of a folder's backups, newest first: those past the last seven good ones.

    One that lacks a file never takes a good one's place, and no more than seven such are kept either.
    """
    good, others, found = 0, 0, list[BackupRecord]()
    for record in present:
        if good >= KEPT or (not record.verified_at and others >= KEPT):
            found.append(record)
        good += bool(record.verified_at)
        others += not record.verified_at
    return found


def last_good_at(tx: Transaction) -> str | None:
    """Of any backup, daily or made by hand."""
    return tx.scalar(_LAST_GOOD)


def fault_of(error: OSError, folder: Path, reason: str) -> BackupFault:
    path = str(error.filename or folder)
    match error.errno:
        case errno.ENOENT | errno.ENOTDIR:
            return BackupFault(reason=reason, cause="missing", path=path)
        case errno.EACCES | errno.EPERM | errno.EROFS:
            return BackupFault(reason=reason, cause="denied", path=path)
        case errno.ENOSPC | errno.EDQUOT:
            return BackupFault(reason=reason, cause="full", path=path)
    return BackupFault(reason=reason)


def fault(tx: Transaction) -> BackupFault | None:
    stored = server_values.get(tx, _FAULT)
    return BackupFault.model_validate_json(stored) if stored else None


def report(tx: Transaction, failure: BackupFault | None) -> None:
    """How a try ended: None for a good backup."""
    for space in tx.find(Space):
        # An overview that is open shows it.
        tx.signals.add(space.space_id)
        if failure and fault(tx) is None:
            notices.send(
                tx,
                space,
                space.owner_id,
                "backup_failed",
                "The daily backup failed",
                f"{failure.reason} The server goes on trying. You are told only once: "
                "the overview shows when the last good backup was made.",
                **failure.model_dump(),
            )
    server_values.put(tx, _FAULT, failure.model_dump_json() if failure else None)
