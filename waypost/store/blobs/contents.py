"""A file's bytes by its `blob_id`, whether they are in the database or in the blob store."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from sqlalchemy import select

from waypost.store.blobs.blob_store import ERASED_FILE_ID, BlobStore
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import IS_FILES_CONTENT, blobs, small_files

_LOCATIONS = (
    select(*blobs.c["blob_id", "stored_id"], small_files.c.content)
    .select_from(blobs.outerjoin(small_files, IS_FILES_CONTENT))
    .where(one_of(blobs.c.blob_id, "ids"))
)


class Location(NamedTuple):
    """It has neither once the file has been removed."""

    stored_id: str | None = None
    content: bytes | None = None

    def chunks(self, blob_store: BlobStore, start: int, end: int) -> Iterator[bytes]:
        if self.content is not None:
            yield self.content[start:end]
        elif self.stored_id:
            yield from blob_store.chunks(self.stored_id, start, end)
        else:
            raise FileNotFoundError("The file has been removed")


def locate(tx: Transaction, blob_ids: list[str]) -> list[Location]:
    """In the order of `blob_ids`. It loads the small files, so ask for few at a time."""
    found = {blob_id: Location(*place) for blob_id, *place in tx.rows(_LOCATIONS, ids=blob_ids)}
    found[ERASED_FILE_ID] = Location(ERASED_FILE_ID)
    return [found.get(blob_id, Location()) for blob_id in blob_ids]


class Contents:
    """Every method blocks, so call it from a worker thread. A file that has been removed is a FileNotFoundError."""

    def __init__(
        self, blob_store: BlobStore, read: Callable[[Callable[[Transaction], list[Location]]], list[Location]]
    ) -> None:
        self.blob_store = blob_store
        self._read = read

    def chunks(self, blob_id: str, start: int, end: int) -> Iterator[bytes]:
        """The bytes from `start` up to `end`."""
        [location] = self._read(partial(locate, blob_ids=[blob_id]))
        return location.chunks(self.blob_store, start, end)

    def read(self, blob_id: str, start: int, end: int) -> bytes:
        return b"".join(self.chunks(blob_id, start, end))

    def each_whole(self, ids_and_sizes: list[tuple[str, int]]) -> Iterator[Iterator[bytes]]:
        """The chunks of several files, for one look at the database."""
        locations = self._read(partial(locate, blob_ids=[blob_id for blob_id, _ in ids_and_sizes]))
        for location, (_, size) in zip(locations, ids_and_sizes, strict=True):
            yield location.chunks(self.blob_store, 0, size)
