"""Makes the daily backup in WAYPOST_BACKUP_DIR, and deletes the ones that it has outdated.

A process of its own writes it, since the work would otherwise hold the interpreter's lock against every send.
"""

import asyncio
import logging
import secrets
import shutil
import signal
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from waypost.contract.owner.overview import BackupFault
from waypost.core.backups import daily
from waypost.store import backup_file
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.server import BackupRecord

log = logging.getLogger(__name__)

# A long sleep would leave out the time for which a laptop is suspended.
_LOOK_SECONDS = 60
_RETRY_SECONDS = 3600
_RENEW_SECONDS = daily.TURN_SECONDS / 3
_STOPPING_SECONDS = 1
_WRITER = "waypost.maintenance.daily_backup"
_ITS_SETTINGS = {"data", "database_url", "blob_url", "key_file"}


class _Failed(Exception):
    def __init__(self, fault: BackupFault) -> None:
        self.fault = fault


class _Stopped(Exception):
    """A machine that shuts down stops every process at once. That is no failure, and the next start makes up for it."""


async def run(store: Store) -> None:
    folder, server, retry_at = store.settings.backup_dir, secrets.token_hex(8), 0.0
    while folder:
        if time.time() >= retry_at and await _is_to_do(store, server):
            with suppress(_Stopped):
                if fault := await _fault_in_backing_up(store, folder, server):
                    log.warning("The daily backup failed. %s", fault.reason)
                    retry_at = time.time() + _RETRY_SECONDS
                await store.write(partial(_conclude, server=server, fault=fault), None)
        await asyncio.sleep(_LOOK_SECONDS)


def _conclude(tx: Transaction, server: str, fault: BackupFault | None) -> None:
    daily.report(tx, fault)
    daily.end_turn(tx, server)


async def _fault_in_backing_up(store: Store, folder: Path, server: str) -> BackupFault | None:
    try:
        await _back_up(store, folder, server)
    except _Failed as failure:
        return failure.fault
    except OSError as error:
        return daily.fault_of(error, folder, f"Can't use {error.filename or folder}: {error.strerror}.")


async def _is_to_do(store: Store, server: str) -> bool:
    if not await store.read(daily.is_due):
        return False
    return store.engine.is_local or await store.write(lambda tx: daily.is_due(tx) and daily.take_turn(tx, server), None)


async def _back_up(store: Store, folder: Path, server: str) -> None:
    # Not its parents: if those are missing, a drive is probably not mounted.
    await asyncio.to_thread(folder.mkdir, mode=0o700, exist_ok=True)
    folder = await asyncio.to_thread(folder.resolve)
    await _settle_unfinished(store, folder)
    ending = ".tar.gz.enc" if store.settings.key_file else ".tar.gz"
    path = folder / f"waypost-{time.strftime('%Y-%m-%d', time.localtime(time.time()))}-{secrets.token_hex(4)}{ending}"
    await _write(store, path, server)
    records = await _records_in(store, folder)
    made = next((record for record in records if Path(record.path) == path and record.finished_at), None)
    if made is None:
        # Nothing would ever delete it, and each later try would add another.
        await asyncio.to_thread(path.unlink)
        raise _Failed(BackupFault(reason="The backup could not be put on record in the database."))
    present = await asyncio.to_thread(lambda: [each for each in records if Path(each.path).is_file()])
    for record in daily.surplus(present):
        await asyncio.to_thread(Path(record.path).unlink)
        await store.write(partial(_forget, record=record), None)
    if not made.verified_at:
        reason = f"{path} lacks files that are missing or damaged in the store: `waypost check` names them."
        raise _Failed(BackupFault(reason=reason, cause="lacks_files", path=str(path)))
    log.info("Backed up to %s", path)


async def _records_in(store: Store, folder: Path) -> list[BackupRecord]:
    return [record for record in await store.read(daily.records) if Path(record.path).parent == folder]


async def _settle_unfinished(store: Store, folder: Path) -> None:
    """Those that were killed. In a restored store, the backup that it came from is one too, and must stay."""
    for record in await _records_in(store, folder):
        if record.finished_at is None:
            await asyncio.to_thread(backup_file.remove_drafts, Path(record.path))
            is_there = await asyncio.to_thread(Path(record.path).is_file)
            await store.write(partial(_finish if is_there else _forget, record=record), None)


def _forget(tx: Transaction, record: BackupRecord) -> None:
    tx.delete(BackupRecord, backup_id=record.backup_id)


def _finish(tx: Transaction, record: BackupRecord) -> None:
    tx.update(BackupRecord, {"backup_id": record.backup_id}, finished_at=tx.now)


async def _write(store: Store, path: Path, server: str) -> None:
    # In a session of its own, so that Ctrl-C reaches only the server. It stops when its standard input is closed.
    pipe = asyncio.subprocess.PIPE
    writer = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", _WRITER, path, stdin=pipe, stdout=pipe, start_new_session=True
    )
    assert writer.stdin and writer.stdout
    try:
        # Not on the command line, where other users could read the database's password.
        writer.stdin.write(f"{store.settings.model_dump_json(include=_ITS_SETTINGS)}\n".encode())
        await _watch(store, writer, path.parent, server)
        said = (await writer.stdout.read()).decode(errors="replace").strip()
    finally:
        writer.stdin.close()
        if not await _has_ended(writer, _STOPPING_SECONDS):
            with suppress(ProcessLookupError):
                writer.kill()
    if writer.returncode == -signal.SIGTERM:
        raise _Stopped
    if writer.returncode:
        unexplained = BackupFault(reason=f"The process that writes it ended with status {writer.returncode}.")
        raise _Failed(BackupFault.model_validate_json(said) if said.startswith("{") else unexplained)


async def _watch(store: Store, writer: asyncio.subprocess.Process, folder: Path, server: str) -> None:
    renewed_at = time.time()
    shares_disk = await asyncio.to_thread(lambda: folder.stat().st_dev == store.folder.path.stat().st_dev)
    # It gives way well before agents' writes would be refused.
    least_free = 2 * store.settings.min_free_mb << 20
    while True:
        if shares_disk and shutil.disk_usage(folder).free < least_free:
            reason = f"{folder} is on the data folder's disk, which has too little room for a backup."
            raise _Failed(BackupFault(reason=reason, cause="shares_disk", path=str(folder)))
        if await _has_ended(writer, 0.5):
            return
        if not store.engine.is_local and time.time() > renewed_at + _RENEW_SECONDS:
            renewed_at = time.time()
            await store.write(partial(daily.take_turn, server=server), None)


async def _has_ended(writer: asyncio.subprocess.Process, patience_seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(writer.wait(), patience_seconds)
    return writer.returncode is not None
