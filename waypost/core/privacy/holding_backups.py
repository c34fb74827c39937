"""Which of the backups that Waypost has made still hold something that is erased."""

import asyncio
import glob
import socket
from pathlib import Path

from waypost.contract.owner.provisioning import HoldingBackup
from waypost.core.identity.callers import Admin
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.server import BackupRecord

# A backup is on record a little before it has a file.
_STARTING_SECONDS = 60


def between(tx: Transaction, stored_at: str, erased_at: str) -> list[HoldingBackup]:
    """Those on record that were taken while it was in the store, oldest first."""
    return [
        HoldingBackup(path=row.path, host=row.host, made_at=row.started_at, is_finished=row.finished_at is not None)
        for row in sorted(tx.find(BackupRecord), key=lambda row: row.backup_id)
        if row.started_at <= erased_at and stored_at <= (row.taken_at or erased_at)
    ]


async def still_there(store: Store, admin: Admin, backups: list[HoldingBackup]) -> list[HoldingBackup]:
    """Only the admin is told where the server keeps them."""
    if not backups:
        return []
    there = await asyncio.to_thread(existing, backups)
    if admin.person_id is None:
        return there
    return [each.model_copy(update={"path": Path(each.path).name, "host": None}) for each in there]


def existing(backups: list[HoldingBackup]) -> list[HoldingBackup]:
    """Each file once, unless it is known to be gone."""
    return list({(each.host, each.path): each for each in backups if _may_exist(each)}.values())


def _may_exist(backup: HoldingBackup) -> bool:
    if backup.host != socket.gethostname():
        return True
    path = Path(backup.path)
    try:
        path.stat()
    except FileNotFoundError:
        # One that is being made, or was killed, lies beside its place under a hidden name.
        is_starting = clock.later(backup.made_at, _STARTING_SECONDS) > clock.now()
        return not backup.is_finished and (is_starting or any(path.parent.glob(f".{glob.escape(path.name)}.*")))
    except OSError:
        # Its folder is closed to the server.
        return True
    return True
