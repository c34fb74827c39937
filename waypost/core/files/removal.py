"""Removing files. Equal files share their bytes, which go with the last of them.

`remove` deletes what the database holds, and notes what the blob store holds. `finish` deletes that after the commit,
and drops the notes last, so that a crash in between is finished later.
"""

from functools import partial
from typing import Any

from sqlalchemy import bindparam, delete, exists, select

from waypost.core.files import blobs as files
from waypost.core.files import keeping
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.blobs import HAS_BYTES, Blob, DroppedFile, blobs, dropped_files, small_files
from waypost.store.tables.search import FileText

_DELETED_IN_ONE_STEP = 200

_blob, _small, _dropped = blobs.c, small_files.c, dropped_files.c
_in_space = _blob.space_id == bindparam("space_id")
_TWINS = select(blobs).where(HAS_BYTES, _blob.sha256 == bindparam("sha256"), _in_space, ~files.in_draft(_blob.blob_id))
_DROP_SMALL = delete(small_files).where(
    _small.space_id == bindparam("space_id"),
    _small.sha256 == bindparam("sha256"),
    ~exists().where(HAS_BYTES, _blob.sha256 == bindparam("sha256"), _in_space, _blob.stored_id.is_(None)),
)
_NEXT_DROPPED = select(dropped_files).order_by(_dropped.stored_id).limit(_DELETED_IN_ONE_STEP)
_FORGET_DROPPED = delete(dropped_files).where(one_of(_dropped.stored_id, "ids"))


def with_twins(tx: Transaction, named: list[Blob]) -> list[Blob]:
    """These files, and every other of their Space that has the same bytes. Empty files have none to share.

    One that is erased already has no twins: those that exist now were sent after its erasure.
    """
    contents = dict.fromkeys((file.space_id, file.sha256) for file in named if file.size_bytes and _has_bytes(file))
    twins = (twin for space_id, sha256 in contents for twin in tx.rows(_TWINS, space_id=space_id, sha256=sha256))
    return list({file.blob_id: file for file in (*named, *twins)}.values())


def remove(tx: Transaction, blob_ids: list[str], *, state: str | None, **values: Any) -> bool:
    """Give the files' rows this state and these values, or delete them if `state` is None. Then call `finish`.

    Take them out of the search index first. Returns whether any of their content was deleted from the database.
    """
    removed = list(files.by_id(tx, blob_ids).values())
    for file in removed:
        if state:
            tx.update(Blob, {"blob_id": file.blob_id}, state=state, stored_id=None, **values)
        else:
            tx.delete(Blob, blob_id=file.blob_id)
    small = {(file.space_id, file.sha256) for file in removed if _has_bytes(file) and not file.stored_id}
    deleted_rows = sum(tx.run(_DROP_SMALL, space_id=space_id, sha256=sha256) for space_id, sha256 in small)
    stored = {file.stored_id: file.space_id for file in removed if file.stored_id}
    # A write that was cut short may have left bytes under the file's own id.
    stored |= {file.blob_id: file.space_id for file in removed if file.stored_id or file.state == "announced"}
    for stored_id in stored.keys() - keeping.named(tx, list(stored)):
        tx.upsert(DroppedFile, {"stored_id": stored_id}, space_id=stored[stored_id])
        deleted_rows += tx.delete(FileText, stored_id=stored_id)
    return bool(deleted_rows)


def _has_bytes(file: Blob) -> bool:
    return file.state in ("uploaded", "sealed")


def unfinished(tx: Transaction) -> list[DroppedFile]:
    """Some of the stored bytes that are yet to be deleted."""
    return tx.rows(_NEXT_DROPPED)


async def finish(store: Store) -> None:
    """Delete the stored bytes of every file that has been removed."""
    while dropped := await store.read(unfinished, quick=True):
        space_id = dropped[0].space_id
        stored_ids = [each.stored_id for each in dropped if each.space_id == space_id]
        await delete_stored(store, stored_ids)
        await store.write(partial(_forget, stored_ids=stored_ids), space_id, quick=True)


async def delete_stored(store: Store, stored_ids: list[str]) -> None:
    """Only for ids that no row names, and none ever will."""
    for stored_id in stored_ids:
        await store.with_files(lambda _, stored_id=stored_id: store.blobs.delete(stored_id))


def _forget(tx: Transaction, stored_ids: list[str]) -> None:
    tx.run(_FORGET_DROPPED, ids=stored_ids)
