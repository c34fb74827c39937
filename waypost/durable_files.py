"""Writing files so that they are whole after a power loss. The server and the client's wheel both hold this module."""

import errno
import os
from pathlib import Path

# What a file system answers that can't flush its drive, such as a network share.
_CANNOT_FLUSH = (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL)


def sync_descriptor(descriptor: int) -> None:
    """On macOS `fsync` leaves the bytes in the drive's cache, and only F_FULLFSYNC has the drive write them."""
    if os.name == "posix":
        import fcntl

        if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
            try:
                fcntl.fcntl(descriptor, full_sync)
                return
            except OSError as fault:
                if fault.errno not in _CANNOT_FLUSH:
                    raise
    os.fsync(descriptor)


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: Path, content: bytes) -> None:
    """Give `path` this content at once or not at all, readable by this user alone."""
    # Only here, since a hook imports this module and has no time for that one.
    import tempfile

    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)
