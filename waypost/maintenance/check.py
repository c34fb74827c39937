"""A check of the database, its derived values, the search index and every file. It changes nothing."""

import time
from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel
from sqlalchemy import exists, func, select

from waypost.core.files import blobs, strays
from waypost.core.privacy import discarding, erasing, scrubbing
from waypost.core.runtime import consistency
from waypost.core.search import checking
from waypost.maintenance.reading import Progress, Snapshot, snapshot_of
from waypost.settings import Settings, SetupError
from waypost.store import migrations
from waypost.store.sqlite import packing
from waypost.store.tables.blobs import IS_FILES_CONTENT, small_files
from waypost.store.tables.mail import messages
from waypost.store.tables.search import IndexBuild

_MOST_FAULTS = 200
# For a running server to finish the write, or the deletion, that a file is in the middle of.
_SETTLING_SECONDS = 1
_UNNAMED_SMALL_FILES = (
    select(*small_files.c["space_id", "sha256"]).where(~exists().where(IS_FILES_CONTENT)).limit(_MOST_FAULTS)
)


class Checked(BaseModel):
    messages: int = 0
    files: int = 0
    faults: list[str] = []
    # Files that a write has stored and not yet accounted for. They are no fault: any kill may leave some.
    unfinished_blob_ids: list[str] = []
    # False from an upgrade until a start has built the search index. That is no fault, and the index goes unchecked.
    is_index_built: bool = True


def check(settings: Settings, progress: Progress | None = None) -> Checked:
    with snapshot_of(settings) as snapshot:
        upkeep, tx = snapshot.upkeep, snapshot.tx
        if snapshot.revision != migrations.known_revisions()[0]:
            raise SetupError("This store is of an older Waypost. Start `waypost serve` once to upgrade it, then check.")
        # Stop if the database itself is damaged, since the later checks would only fail on the same damage.
        if damage := list(islice(upkeep.damage(tx), _MOST_FAULTS)):
            return Checked(faults=damage)
        checked = Checked(messages=tx.scalar(select(func.count()).select_from(messages)), files=snapshot.file_count())
        checked.faults += islice(_body_faults(snapshot), _MOST_FAULTS)
        checked.faults += islice(consistency.faults(tx), _MOST_FAULTS)
        checked.is_index_built = tx.get(IndexBuild) is None
        # The index is compared with the tables, which must be sound for that.
        if checked.is_index_built and not checked.faults:
            checked.faults += islice(checking.faults(tx, snapshot.blobs), _MOST_FAULTS)
        checked.faults += _file_faults(snapshot, progress)
        checked.faults += islice(_stray_faults(snapshot, checked), _MOST_FAULTS)
        if erasing.waiting(tx) or scrubbing.unfinished(tx) or discarding.unfinished(tx):
            checked.faults.append("An erasure is not yet off the disk. A running server finishes it by itself.")
        return checked


def _body_faults(snapshot: Snapshot) -> Iterator[str]:
    """SQLite's own check can't see into a compressed body."""
    for message_id, body in snapshot.compressed_bodies():
        text = packing.salvaged(body)
        if text is None or len(text.encode()) != packing.unpacked_length(body):
            yield f"The body of the message {message_id} is damaged."


def _stray_faults(snapshot: Snapshot, checked: Checked) -> Iterator[str]:
    stored_ids, suspects = snapshot.blobs.ids(), list[str]()
    while batch := strays.next_batch(stored_ids):
        suspects += strays.among(snapshot.tx, batch)
    if not suspects:
        return
    time.sleep(_SETTLING_SECONDS)
    with snapshot.later() as later:
        states = blobs.states(later, suspects)
        for blob_id, is_left_over in strays.among(later, suspects).items():
            if snapshot.blobs.size_of(blob_id) is None:
                continue
            if not is_left_over:
                yield (
                    f"The file {blob_id} is a stray: the database knows nothing of it. "
                    "Delete it by hand, unless another database needs it."
                )
            elif states.get(blob_id) in ("erased", "blocked", "replaced"):
                yield (
                    f"The file {blob_id} is a stray: it was erased, or a privacy rule removed it, but its bytes are "
                    "still stored. The server sweeps it at its next start."
                )
            else:
                checked.unfinished_blob_ids.append(blob_id)


def _file_faults(snapshot: Snapshot, progress: Progress | None) -> Iterator[str]:
    damaged = list(snapshot.damaged_small_files())
    for file in snapshot.files(progress):
        digest = snapshot.blobs.digest_of(file.stored_id)
        if digest != file.sha256 and not snapshot.was_removed_since(file):
            damaged += [(blob_id, digest is not None) for blob_id in snapshot.ids_of(file)]
    for blob_id, has_bytes in damaged:
        yield f"The file {blob_id} {'does not have its SHA-256' if has_bytes else 'is missing'}."
    for space_id, sha256 in snapshot.tx.rows(_UNNAMED_SMALL_FILES):
        yield f"The database keeps bytes that no file of {space_id} has, with the SHA-256 {sha256}."
