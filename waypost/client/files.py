"""Files on this machine: hashed in passing, and never left half written."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from waypost.contract.errors import Code, WaypostError
from waypost.durable_files import sync, sync_descriptor

# Told the bytes moved so far, and the total if it is known.
Progress = Callable[[int, int | None], None]

CHUNK_BYTES = 1 << 18
# For the client's SQLite files. With a rollback journal, FULL leaves out the folder's sync, and power loss could undo
# the last commit. Without `fullfsync`, macOS would leave a commit in the drive's cache.
DURABLE_SQLITE = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_chunks(file: BinaryIO, size: int, progress: Progress | None) -> Iterator[bytes]:
    """The first `size` bytes, which are those that were hashed, even if the file has grown since."""
    file.seek(0)
    done = 0
    while done < size:
        if not (chunk := file.read(min(CHUNK_BYTES, size - done))):
            raise WaypostError(Code.CHECKSUM_MISMATCH, "The file changed while it was being sent. Send it again.")
        yield chunk
        done += len(chunk)
        if progress:
            progress(done, size)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        sync(folder)


@contextmanager
def replacing(target: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `target`, durably, only if the block ends well.

    Unless a `mode` is given, it has the permissions of the file that it replaces.
    """
    draft = target.with_name(f".waypost-{os.urandom(8).hex()}.part")
    try:
        kept = target.stat().st_mode & 0o777 if mode is None and target.is_file() else None
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode or kept or 0o666)) as file:
            if kept:
                # Creating it has taken away what the umask forbids.
                draft.chmod(kept)
            yield file
            file.flush()
            sync_descriptor(file.fileno())
        draft.replace(target)
        sync_folder(target.parent)
    except OSError as fault:
        fault.filename = str(target)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def saving(
    target: Path, sha256: str | None, progress: Progress | None, size: int | None
) -> Iterator[Callable[[bytes], None]]:
    """Gives a function that takes each chunk. `target` is replaced at the end, if the SHA-256 matches."""
    digest = hashlib.sha256()
    with replacing(target) as file:

        def write(chunk: bytes) -> None:
            file.write(chunk)
            digest.update(chunk)
            if progress:
                progress(file.tell(), size)

        yield write
        if sha256 not in (None, digest.hexdigest()):
            raise WaypostError(
                Code.CHECKSUM_MISMATCH, "The bytes that arrived don't match the file's SHA-256, so nothing was saved."
            )
