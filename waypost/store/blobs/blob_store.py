"""Where files' bytes live. Every method blocks, so call it from a worker thread."""

import hashlib
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from waypost.durable_files import sync

CHUNK_BYTES = 256 << 10
_BLOCK_BYTES = 4096
_THREADS = 16
# What an erased memory item names. Every store has it, and none needs to keep it.
ERASED_FILE_ID = "blb_erased"
ERASED_FILE = b"The owner erased this file's content.\n"


Item = TypeVar("Item")


def _in_parallel(work: Callable[[Item], None], items: Sequence[Item]) -> None:
    """For work that mostly waits, on the disk or the network."""

    def share(first: int) -> None:
        for item in items[first::_THREADS]:
            work(item)

    if len(items) <= 1:
        return share(0)
    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(share, range(min(_THREADS, len(items)))))


def on_disk(size_bytes: int) -> int:
    """A file takes whole blocks, so many small ones take far more than their bytes."""
    return (size_bytes // _BLOCK_BYTES + 1) * _BLOCK_BYTES


class BlobStore(ABC):
    """A failure of the storage is an OSError."""

    def __init__(self, spool_folder: Path) -> None:
        self._spool_folder = spool_folder
        spool_folder.mkdir(mode=0o700, exist_ok=True)
        self._left_in_spool = list(spool_folder.iterdir())

    @abstractmethod
    def adopt(self, blob_id: str, spooled: Path) -> None:
        """Store a spooled file's bytes durably. Bytes already stored under this id stay as they are."""

    def replace(self, blob_id: str, spooled: Path) -> None:
        """Like `adopt`, in the place of what is stored. An object store's `adopt` does that anyway."""
        self.adopt(blob_id, spooled)

    def adopt_all(self, spooled: Mapping[str, Path]) -> None:
        _in_parallel(lambda blob_id: self.adopt(blob_id, spooled[blob_id]), list(spooled))

    @abstractmethod
    def _stored_chunks(self, blob_id: str, start: int, end: int) -> Iterator[bytes]: ...

    @abstractmethod
    def size_of(self, blob_id: str) -> int | None:
        """None if no bytes are stored under this id."""

    @abstractmethod
    def delete(self, blob_id: str) -> None:
        """Deleting what isn't there is no fault."""

    @abstractmethod
    def ids(self) -> Iterator[str]:
        """Every id under which bytes are stored, found as they are asked for."""

    def check_access(self) -> None:  # noqa: B027
        """Raise SetupError if, as it is set up, it can't ever store a file."""

    def chunks(self, blob_id: str, start: int, end: int) -> Iterator[bytes]:
        """The bytes from `start` up to `end`."""
        return iter([ERASED_FILE[start:end]]) if blob_id == ERASED_FILE_ID else self._stored_chunks(blob_id, start, end)

    def digest_of(self, blob_id: str) -> str | None:
        """The SHA-256 of whatever is stored under this id."""
        size, digest = self.size_of(blob_id), hashlib.sha256()
        if size is not None:
            with suppress(FileNotFoundError):
                for chunk in self.chunks(blob_id, 0, size):
                    digest.update(chunk)
                return digest.hexdigest()

    @contextmanager
    def spool(self) -> Iterator[IO[bytes]]:
        """A scratch file that nothing can refer to, gone when the block ends."""
        with tempfile.NamedTemporaryFile(dir=self._spool_folder) as file:
            yield file

    def clear_spool(self) -> None:
        """Remove what an earlier process left."""
        for path in self._left_in_spool:
            path.unlink(missing_ok=True)

    def keep(self, blob_id: str, spooled: IO[bytes]) -> None:
        spooled.flush()
        self.adopt(blob_id, Path(spooled.name))

    def save(self, blob_id: str, content: bytes) -> None:
        self.save_all({blob_id: content})

    def save_all(self, contents: Mapping[str, bytes]) -> None:
        """All are written before any is flushed, so that they share the disk's flushes."""
        spooled: dict[str, Path] = {}
        try:
            for blob_id, content in contents.items():
                descriptor, name = tempfile.mkstemp(dir=self._spool_folder)
                spooled[blob_id] = Path(name)
                with os.fdopen(descriptor, "wb") as file:
                    file.write(content)
            self.adopt_all(spooled)
        finally:
            for path in spooled.values():
                path.unlink()

    def read(self, blob_id: str, start: int, end: int) -> bytes:
        return b"".join(self.chunks(blob_id, start, end))


class FileBlobStore(BlobStore):
    def __init__(self, folder: Path, spool_folder: Path) -> None:
        super().__init__(spool_folder)
        self._folder = folder
        folder.mkdir(mode=0o700, exist_ok=True)
        sync(folder.parent)
        self._synced_shards: set[Path] = set()

    def _path(self, blob_id: str) -> Path:
        return self._folder / blob_id[-2:] / blob_id

    def adopt(self, blob_id: str, spooled: Path) -> None:
        self.adopt_all({blob_id: spooled})

    def replace(self, blob_id: str, spooled: Path) -> None:
        sync(spooled)
        # The spooled file keeps its own name, for its owner to remove.
        second_name, path = spooled.with_suffix(".moving"), self._path(blob_id)
        os.link(spooled, second_name)
        second_name.replace(path)
        sync(path.parent)

    def adopt_all(self, spooled: Mapping[str, Path]) -> None:
        _in_parallel(sync, list(spooled.values()))
        paths = {blob_id: self._path(blob_id) for blob_id in spooled}
        shards = {path.parent for path in paths.values()}
        if new_shards := shards - self._synced_shards:
            for shard in new_shards:
                shard.mkdir(mode=0o700, exist_ok=True)
            sync(self._folder)
            self._synced_shards |= new_shards
        for blob_id, path in paths.items():
            # Unlike a rename, a link never replaces a file.
            with suppress(FileExistsError):
                os.link(spooled[blob_id], path)
        _in_parallel(sync, list(shards))

    def _stored_chunks(self, blob_id: str, start: int, end: int) -> Iterator[bytes]:
        with self._path(blob_id).open("rb") as file:
            file.seek(start)
            while start < end:
                chunk = file.read(min(CHUNK_BYTES, end - start))
                if not chunk:
                    raise OSError(f"The stored file of {blob_id} is shorter than its record")
                start += len(chunk)
                yield chunk

    def size_of(self, blob_id: str) -> int | None:
        with suppress(FileNotFoundError):
            return self._path(blob_id).stat().st_size

    def ids(self) -> Iterator[str]:
        yield from (path.name for path in self._folder.glob("*/blb_*"))

    def delete(self, blob_id: str) -> None:
        path = self._path(blob_id)
        with suppress(FileNotFoundError):
            path.unlink()
            sync(path.parent)
