"""A blob store that gives another one only encrypted bytes. Its own sizes, ranges and digests are the plain file's."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from waypost.store.blobs.blob_store import BlobStore
from waypost.store.encryption import pieces
from waypost.store.encryption.keys import Key
from waypost.store.encryption.pieces import PIECE_BYTES, STORED_PIECE_BYTES
from waypost.store.encryption.streams import Undecryptable

# For bytes that are there, and don't decrypt.
_NO_FILES_DIGEST = "0" * 64


class EncryptedBlobStore(BlobStore):
    def __init__(self, inner: BlobStore, key: Key, spool_folder: Path) -> None:
        super().__init__(spool_folder)
        self._inner = inner
        self._key = key

    @contextmanager
    def spool(self) -> Iterator[IO[bytes]]:
        with pieces.ScratchFile(self._spool_folder) as file:
            yield cast(IO[bytes], file)

    @contextmanager
    def _encrypted(self, blob_id: str, chunks: Iterable[bytes]) -> Iterator[Path]:
        with self._inner.spool() as file:
            file.writelines(pieces.encrypt(self._key, blob_id, chunks))
            file.flush()
            yield Path(file.name)

    def keep(self, blob_id: str, spooled: IO[bytes]) -> None:
        spooled.seek(0)
        with self._encrypted(blob_id, iter(lambda: spooled.read(PIECE_BYTES), b"")) as path:
            self._inner.adopt(blob_id, path)

    def adopt(self, blob_id: str, spooled: Path) -> None:
        with spooled.open("rb") as file:
            self.keep(blob_id, file)

    def save_all(self, contents: Mapping[str, bytes]) -> None:
        self._inner.save_all(
            {blob_id: b"".join(pieces.encrypt(self._key, blob_id, [content])) for blob_id, content in contents.items()}
        )

    def take_over(self, blob_id: str, earlier: BlobStore) -> None:
        """Encrypt, in its place, what `earlier` reads under this id. It is replaced at once or not at all."""
        with self._encrypted(blob_id, earlier.chunks(blob_id, 0, earlier.size_of(blob_id) or 0)) as path:
            self._inner.replace(blob_id, path)

    def opens(self, blob_id: str) -> bool:
        """Whether the file's first piece was encrypted with this key."""
        try:
            self.read(blob_id, 0, min(1, self.size_of(blob_id) or 0))
        except Undecryptable:
            return False
        return True

    def _stored_chunks(self, blob_id: str, start: int, end: int) -> Iterator[bytes]:
        stored_bytes = self._inner.size_of(blob_id)
        if stored_bytes is None:
            raise FileNotFoundError(f"No bytes are stored for {blob_id}")
        if end > pieces.plain_size(stored_bytes):
            raise OSError(f"The stored file of {blob_id} is shorter than its record")
        # An empty range reads a piece too, so that an empty file is verified like any other.
        first, last = max(min(start, end - 1), 0) // PIECE_BYTES, max(end - 1, 0) // PIECE_BYTES
        stored = self._inner.chunks(
            blob_id, first * STORED_PIECE_BYTES, min((last + 1) * STORED_PIECE_BYTES, stored_bytes)
        )
        for number, piece in enumerate(pieces.decrypt(self._key, blob_id, stored, first), first):
            if part := piece[max(start - number * PIECE_BYTES, 0) : end - number * PIECE_BYTES]:
                yield part

    def size_of(self, blob_id: str) -> int | None:
        stored_bytes = self._inner.size_of(blob_id)
        return None if stored_bytes is None else pieces.plain_size(stored_bytes)

    def digest_of(self, blob_id: str) -> str | None:
        try:
            return super().digest_of(blob_id)
        except Undecryptable:
            return _NO_FILES_DIGEST

    def delete(self, blob_id: str) -> None:
        self._inner.delete(blob_id)

    def ids(self) -> Iterator[str]:
        return self._inner.ids()

    def check_access(self) -> None:
        self._inner.check_access()
