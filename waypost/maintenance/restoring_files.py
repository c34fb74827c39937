"""Putting a backup's files into a store. Those that 0.1.0 kept apart come out with equal bytes once."""

import hashlib
from collections.abc import Iterator

from sqlalchemy import bindparam, func, select

from waypost.core.files import keeping
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import HAS_BYTES, Blob, blobs

_SMALL_FILES = select(func.count()).select_from(blobs).where(HAS_BYTES, blobs.c.stored_id.is_(None))
_STORED_AS = select(blobs).where(blobs.c.stored_id == bindparam("stored_id"))


class FileRestorer:
    """For a store whose tables are loaded and up to date."""

    def __init__(self, tx: Transaction, blob_store: BlobStore) -> None:
        self._tx, self._blob_store = tx, blob_store
        # The `stored_id` of what has been restored, by Space and SHA-256.
        self._copies: dict[tuple[str, str], str] = {}
        self.files: int = tx.scalar(_SMALL_FILES)

    def put(self, stored_id: str, chunks: Iterator[bytes]) -> None:
        """It may be stored already, as when only the database was lost: it is then replaced only if it differs."""
        rows: list[Blob] = self._tx.rows(_STORED_AS, stored_id=stored_id)
        self.files += len(rows)
        digest, start = hashlib.sha256(), b""
        with self._blob_store.spool() as spooled:
            for chunk in chunks:
                digest.update(chunk)
                spooled.write(chunk)
                if keeping.is_small(len(start)):
                    start += chunk
            sha256, present = digest.hexdigest(), self._blob_store.digest_of(stored_id)
            is_whole = bool(rows) and rows[0].sha256 == sha256
            if is_whole and not present and self._folds(rows[0], start):
                return
            if present != sha256:
                if present:
                    self._blob_store.delete(stored_id)
                self._blob_store.keep(stored_id, spooled)
        if is_whole:
            self._copies[rows[0].space_id, sha256] = stored_id

    def _folds(self, file: Blob, start: bytes) -> bool:
        """Whether it needs no place of its own in the blob store. If so, its rows now say where its bytes are."""
        copy_id = None
        if keeping.is_small(file.size_bytes):
            keeping.keep_small(self._tx, file.space_id, {file.sha256: start})
        elif not (copy_id := self._copies.get((file.space_id, file.sha256))):
            return False
        self._tx.update(Blob, {"stored_id": file.stored_id}, stored_id=copy_id)
        return True
