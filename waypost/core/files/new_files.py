"""Sealing the files that come inside a write: attachments, results and notes.

Small ones are written by the write's own transaction. Larger ones are staged, so that they are durable before any row
names them.
"""

import hashlib
from functools import partial
from typing import Any, NamedTuple

from waypost.core.files import blobs, keeping
from waypost.core.files.blobs import NewFile
from waypost.core.identity.callers import Principal
from waypost.core.runtime.staging import Attempt, staged
from waypost.store import clock
from waypost.store.blobs.blob_store import on_disk
from waypost.store.blobs.contents import Contents
from waypost.store.sql.compiling import row_type
from waypost.store.sql.statements import table
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob

# The `stored_id` of each large content, by its SHA-256.
StoredIds = dict[str, str]
# A row as a query would give it, so that a new file need not be read back.
_UNSET = dict.fromkeys(table(Blob).c.keys())
_ROW: Any = row_type(tuple(_UNSET))


class Planned(NamedTuple):
    blob_id: str
    sha256: str
    file: NewFile
    # What `keeping.stored_copy` gave for a large one.
    copy_id: str | None

    @property
    def is_small(self) -> bool:
        return keeping.is_small(len(self.file.content))


def store(tx: Transaction, owner: Principal, files: list[NewFile]) -> list[Blob]:
    """It may stage work, so call it before writing anything."""
    planned = plan(tx, owner.space_id, tx.attempt.submission_id, files)
    stored_ids: StoredIds = {}
    if large := [(each.blob_id, each.copy_id) for each in planned if not each.is_small]:
        job = partial(save_large, attempt=tx.attempt, planned=planned)
        stored_ids = staged(tx, ("files", *large), job, reserves=True)
    return insert(tx, owner, planned, stored_ids)


def prefix_of(submission_id: str) -> str:
    """How the id of each file that this write stores begins."""
    return clock.related_id("blb", submission_id, "_")


def plan(tx: Transaction, space_id: str, submission_id: str, files: list[NewFile]) -> list[Planned]:
    digests, prefix = [hashlib.sha256(file.content).hexdigest() for file in files], prefix_of(submission_id)
    # Ids derive from the submission and the content, so that a retry reuses its own files and no id ever names two
    # contents.
    ids = [f"{prefix}{n}_{sha256[:16]}" for n, sha256 in enumerate(digests)]
    # An id that has a row already was swept; see strays.py.
    while ids and (swept := blobs.states(tx, ids)):
        ids = [f"{blob_id}0" if blob_id in swept else blob_id for blob_id in ids]
    planned = [Planned(*each, copy_id=None) for each in zip(ids, digests, files, strict=True)]
    return [
        each if each.is_small else each._replace(copy_id=keeping.stored_copy(tx, space_id, each.sha256))
        for each in planned
    ]


def save_large(contents: Contents, attempt: Attempt, planned: list[Planned]) -> StoredIds:
    stored_ids: StoredIds = {}
    unsaved: dict[str, bytes] = {}
    for each in planned:
        if each.is_small or each.sha256 in stored_ids:
            continue
        attempt.file_bytes += on_disk(len(each.file.content))
        # An earlier try may have saved it under its own id, even if this one shares a copy.
        attempt.saved_blob_ids.append(each.blob_id)
        if each.copy_id and keeping.is_sound(contents.blob_store, each.copy_id, each.sha256):
            stored_ids[each.sha256] = each.copy_id
        else:
            stored_ids[each.sha256] = each.blob_id
            unsaved[each.blob_id] = each.file.content
    contents.blob_store.save_all(unsaved)
    return stored_ids


def still_holds(tx: Transaction, planned: list[Planned], stored_ids: StoredIds) -> bool:
    """For a plan of an earlier transaction: since then, bytes that it counts on may have been swept or removed."""
    shared = {each.copy_id for each in planned if each.copy_id and stored_ids[each.sha256] == each.copy_id}
    return not blobs.states(tx, [each.blob_id for each in planned]) and keeping.named(tx, list(shared)) == shared


def insert(tx: Transaction, owner: Principal, planned: list[Planned], stored_ids: StoredIds) -> list[Blob]:
    if not planned:
        return []
    keeping.keep_small(tx, owner.space_id, {each.sha256: each.file.content for each in planned if each.is_small})
    rows: list[dict[str, Any]] = [
        {
            "blob_id": blob_id,
            "space_id": owner.space_id,
            "actor_id": owner.actor_id,
            "state": "sealed",
            "size_bytes": len(file.content),
            "sha256": sha256,
            "content_type": file.content_type,
            "filename": file.filename,
            "created_at": tx.now,
            "stored_id": stored_ids.get(sha256),
        }
        for blob_id, sha256, file, _ in planned
    ]
    tx.insert_many(Blob, rows)
    return [_ROW(**_UNSET | row) for row in rows]
