"""Keeping bytes once in a Space: small ones in the database, and larger ones in the blob store.

No writer may learn from this what another has stored. So its bytes are always received and verified, and its answer and
what it costs its budget are the same either way.
"""

from collections.abc import Mapping

from sqlalchemy import bindparam, exists, func, insert, select

from waypost.store.blobs.blob_store import BlobStore
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import HAS_BYTES, blobs, small_files

# Up to here, a row costs less than a file with its two syncs.
_SMALL_BYTES = 64 << 10

_small = {column.name: bindparam(column.name, type_=column.type) for column in small_files.c}
_is_kept = exists().where(small_files.c.space_id == _small["space_id"], small_files.c.sha256 == _small["sha256"])
_KEEP_SMALL = insert(small_files).from_select(list(_small), select(*_small.values()).where(~_is_kept))
# Ids begin with their time. A newer copy is stored only if the older one is damaged, so the newest is the one to share.
_NEWEST_COPY = select(func.max(blobs.c.stored_id)).where(
    HAS_BYTES, blobs.c.sha256 == bindparam("sha256"), blobs.c.space_id == bindparam("space_id")
)
_NAMED = select(blobs.c.stored_id).where(one_of(blobs.c.stored_id, "ids")).distinct()


def is_small(size_bytes: int) -> bool:
    return size_bytes <= _SMALL_BYTES


def keep_small(tx: Transaction, space_id: str, by_sha256: Mapping[str, bytes]) -> None:
    if by_sha256:
        rows = [{"space_id": space_id, "sha256": sha256, "content": content} for sha256, content in by_sha256.items()]
        tx.run_many(_KEEP_SMALL, rows)
        tx.bulk_bytes += sum(map(len, by_sha256.values()))


def stored_copy(tx: Transaction, space_id: str, sha256: str) -> str | None:
    """The `stored_id` under which the blob store has these bytes already.

    Only a transaction that finds it in a row may put it in another, since its last file may be removed at any
    time. Once that has happened no row names it again, so deleting its bytes never races with a new file.
    """
    return tx.scalar(_NEWEST_COPY, space_id=space_id, sha256=sha256)


def named(tx: Transaction, stored_ids: list[str]) -> set[str]:
    """Those that some file has as its `stored_id`."""
    return set(tx.scalars(_NAMED, ids=stored_ids)) if stored_ids else set()


def is_sound(blob_store: BlobStore, stored_id: str, sha256: str) -> bool:
    """A copy is read through before it is shared, or a new file would be confirmed whose bytes are lost or damaged."""
    return blob_store.digest_of(stored_id) == sha256
