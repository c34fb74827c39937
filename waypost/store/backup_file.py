"""A backup's container: a gzipped tar, written and read as a stream, whose last member is a digest of the others.

With a key, the file is a line that names the key, and then all of that as one Tink stream.
"""

import glob
import gzip
import hashlib
import os
import re
import tarfile
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from waypost.durable_files import sync
from waypost.settings import SetupError
from waypost.store.blobs.blob_store import CHUNK_BYTES
from waypost.store.encryption import record
from waypost.store.encryption.keys import KEY_ID_BYTES, Key, Keys
from waypost.store.encryption.streams import Undecryptable

_DIGEST_MEMBER = "SHA256"
_ENCRYPTED = b"waypost-encrypted-backup-1 "
_CONTEXT = "a backup"
_UNREADABLE = "it is cut short, damaged, or another kind of file"
# Adds a member, given its name, its size and its bytes.
AddMember = Callable[[str, int, Iterable[bytes]], None]


@contextmanager
def writing(path: Path, keys: Keys | None = None) -> Iterator[AddMember]:
    """The file appears whole or not at all, once it has been read back. It is readable by this user alone."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=_draft_prefix(path))
    running_digest = hashlib.sha256()
    try:
        with (
            os.fdopen(descriptor, "wb") as file,
            _encrypting(file, keys and keys.current) as plain,
            gzip.GzipFile("", "wb", 1, plain) as stream,
        ):

            def add(name: str, size: int, chunks: Iterable[bytes]) -> None:
                # Written by hand, because TarFile needs a file to read from and keeps every member's header in memory.
                header = tarfile.TarInfo(name)
                header.size, header.mode, header.mtime = size, 0o600, int(time.time())
                stream.write(header.tobuf())
                stream.writelines(_hashed(running_digest, name, size, chunks))
                stream.write(bytes(-size % tarfile.BLOCKSIZE))

            yield add
            digest = running_digest.hexdigest().encode()
            add(_DIGEST_MEMBER, len(digest), [digest])
            stream.write(bytes(2 * tarfile.BLOCKSIZE))
        sync(Path(draft))
        _read_back(Path(draft), keys)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync(path.parent)


def _draft_prefix(path: Path) -> str:
    return f".{path.name}."


def remove_drafts(path: Path) -> None:
    """What a backup to this path left, if it was killed."""
    for draft in path.parent.glob(f"{glob.escape(_draft_prefix(path))}*"):
        draft.unlink(missing_ok=True)


def _read_back(path: Path, keys: Keys | None) -> None:
    try:
        with path.open("rb") as file:
            for _ in members(file, keys):
                pass
    except SetupError:
        raise SetupError(f"The backup in {path.parent} did not read back as it was written: check that disk.") from None


@contextmanager
def _encrypting(file: IO[bytes], key: Key | None) -> Iterator[IO[bytes]]:
    if key:
        file.write(_ENCRYPTED + f"{key.id}\n".encode())
    with key.encrypting(file, _CONTEXT) if key else nullcontext(file) as plain:
        yield plain


def key_id_of(file: IO[bytes]) -> str | None:
    """None if it is not encrypted. The file is left where its stream begins."""
    file.seek(0)
    if file.read(len(_ENCRYPTED)) != _ENCRYPTED:
        file.seek(0)
        return None
    line = file.read(2 * KEY_ID_BYTES + 1)
    if not re.fullmatch(rb"[0-9a-f]+\n", line):
        raise damaged(_UNREADABLE)
    return line.decode().strip()


def members(file: IO[bytes], keys: Keys | None = None) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each member's name and bytes. Damage shows only by the end, so read a backup through before acting on it."""
    running_digest = hashlib.sha256()
    key = record.key_named(key_id, keys, "backup") if (key_id := key_id_of(file)) else None
    with (
        _noticing_damage(),
        key.decrypting(file, _CONTEXT) if key else nullcontext(file) as plain,
        gzip.GzipFile(fileobj=plain) as stream,
        tarfile.open(fileobj=stream, mode="r|") as archive,
    ):
        while (member := archive.next()) and member.isfile() and (content := archive.extractfile(member)):
            archive.members.clear()  # pyright: ignore[reportAttributeAccessIssue]
            if member.name == _DIGEST_MEMBER:
                if content.read(64) != running_digest.hexdigest().encode():
                    break
                # Read to the end of the stream, so that gzip verifies its own checksum too.
                stream.seek(0, os.SEEK_END)
                return
            chunks = _hashed(running_digest, member.name, member.size, _chunks_of(content))
            yield member.name, chunks
            for _ in chunks:
                pass
    raise damaged("its content doesn't match its digest")


def damaged(reason: str) -> SetupError:
    return SetupError(f"This is not a whole Waypost backup: {reason}. Nothing was restored.")


def _chunks_of(content: IO[bytes]) -> Iterator[bytes]:
    with _noticing_damage():
        yield from iter(lambda: content.read(CHUNK_BYTES), b"")


def _hashed(running_digest: Any, name: str, size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    running_digest.update(f"{name} {size}\n".encode(errors="replace"))
    for chunk in chunks:
        running_digest.update(chunk)
        yield chunk


@contextmanager
def _noticing_damage() -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError, tarfile.TarError, Undecryptable):
        raise damaged(_UNREADABLE) from None
