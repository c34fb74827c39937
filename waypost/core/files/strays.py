"""Stored bytes that no file's row accounts for.

Bytes are stored before their row, so a crash in between leaves them behind. Only those that this database knows to be
left over are swept: the rest may be all that remains of a newer database, when an old backup was restored beside them.
"""

from collections.abc import Iterator
from itertools import islice

from sqlalchemy import select

from waypost.core.files import blobs, keeping
from waypost.core.privacy import columns
from waypost.store import clock
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob, dropped_files
from waypost.store.tables.identity import spaces
from waypost.store.tables.records import Submission, submissions

_BATCH_SIZE = 500
_DROPPED = select(dropped_files.c.stored_id).where(one_of(dropped_files.c.stored_id, "ids"))
_SUBMISSIONS = select(submissions).where(
    submissions.c.space_id.in_(select(spaces.c.space_id)), one_of(submissions.c.submission_id, "ids")
)


def next_batch(stored_ids: Iterator[str]) -> list[str]:
    return list(islice(stored_ids, _BATCH_SIZE))


def among(tx: Transaction, stored_ids: list[str]) -> dict[str, bool]:
    """The strays, each with whether it is known to be left over."""
    states, named = blobs.states(tx, stored_ids), keeping.named(tx, stored_ids)
    found = [blob_id for blob_id in stored_ids if blob_id not in named and states.get(blob_id) != "announced"]
    known = {*states, *tx.scalars(_DROPPED, ids=found)}
    makers = _makers(tx, found)
    return {blob_id: blob_id in known or blob_id in makers for blob_id in found}


def condemn(tx: Transaction, stored_ids: list[str]) -> list[str]:
    """Those whose bytes may be deleted after this commit.

    Each id gets a row, so that a write that is still running, or is retried, stores its bytes under another id.
    """
    doomed = [blob_id for blob_id, is_left_over in among(tx, stored_ids).items() if is_left_over]
    for blob_id, maker in _makers(tx, doomed).items():
        if tx.get(Blob, blob_id=blob_id) is None:
            tx.insert(
                Blob,
                blob_id=blob_id,
                space_id=maker.space_id,
                actor_id=maker.actor_id,
                state="expired",
                size_bytes=0,
                sha256="",
                created_at=tx.now,
                **columns.blanks("blobs"),
            )
    return doomed


def _makers(tx: Transaction, blob_ids: list[str]) -> dict[str, Submission]:
    """The write that stored each file, which `new_files.plan` puts in the second part of its id."""
    wanted = {blob_id: clock.related_id("sub", "_".join(blob_id.split("_")[:2])) for blob_id in blob_ids}
    found = {row.submission_id: row for row in tx.rows(_SUBMISSIONS, ids=list(set(wanted.values())))}
    return {blob_id: found[submission_id] for blob_id, submission_id in wanted.items() if submission_id in found}
