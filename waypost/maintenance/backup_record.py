"""Keeping a record of each backup in the store, so that an erasure can name those that hold its content."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import bindparam, delete

from waypost.settings import Settings, SetupError
from waypost.store import clock, migrations
from waypost.store.opening import explaining_database_faults, open_database
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.server import BackupRecord, backups

log = logging.getLogger(__name__)

_record = backups.c
_DROP_REPLACED = delete(backups).where(
    _record.host == bindparam("host"),
    _record.path == bindparam("path"),
    _record.backup_id != bindparam("backup_id"),
    _record.finished_at.is_not(None),
)


@contextmanager
def recorded(settings: Settings, path: Path, *, is_daily: bool = False) -> Iterator[dict[str, Any]]:
    """Wrap the making of a backup, from before its snapshot until its file is in place.

    What the caller puts into the dictionary is stored at the end, as further columns.
    """
    key = {"backup_id": clock.new_id("bak")}
    place = {"host": socket.gethostname(), "path": str(path.resolve())}
    started = key | place | {"started_at": clock.now(), "is_daily": is_daily}
    _change(settings, lambda tx: tx.insert(BackupRecord, **started))
    outcome: dict[str, Any] = {}
    try:
        yield outcome
    except BaseException:
        _change(settings, lambda tx: tx.delete(BackupRecord, **key))
        raise

    def finish(tx: Transaction) -> None:
        tx.run(_DROP_REPLACED, **key, **place)
        tx.update(BackupRecord, key, finished_at=tx.now, **outcome)

    _change(settings, finish)


def _change(settings: Settings, work: Callable[[Transaction], object]) -> None:
    with explaining_database_faults():
        upkeep = open_database(settings, exclusive=False)
    try:
        with explaining_database_faults(), closing(upkeep.engine), upkeep.short_write() as connection:
            # A store that has not been upgraded yet has nowhere to keep the record.
            if backups.name in migrations.table_names(connection):
                work(upkeep.transaction(connection, settings))
    except SetupError as fault:
        # A store whose disk is full needs its backup all the more.
        log.warning("The backup can't be put on record, so an erasure may not name it. %s", fault)
