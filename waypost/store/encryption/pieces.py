"""A file as a run of Tink ciphertexts, each of one piece, since Tink's Python can't seek inside one.

All pieces but the last have one size, so a range needs only the pieces that it touches. Each is bound to its file's
name and its own number, so none can stand in for another.
"""

import io
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from waypost.store.encryption.keys import OVERHEAD_BYTES, Key, throwaway_key

PIECE_BYTES = 256 << 10
STORED_PIECE_BYTES = PIECE_BYTES + OVERHEAD_BYTES


def plain_size(stored_bytes: int) -> int:
    whole, rest = divmod(stored_bytes, STORED_PIECE_BYTES)
    return whole * PIECE_BYTES + max(rest - OVERHEAD_BYTES, 0)


def encrypt(key: Key, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for number, piece in enumerate(_cut(chunks, PIECE_BYTES)):
        yield key.encrypt(piece, _context(name, number))


def decrypt(key: Key, name: str, chunks: Iterable[bytes], first_number: int) -> Iterator[bytes]:
    for number, piece in enumerate(_cut(chunks, STORED_PIECE_BYTES), first_number):
        yield key.decrypt(piece, _context(name, number))


def _context(name: str, number: int) -> str:
    return f"{name} piece {number}"


def _cut(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """No bytes at all make one empty piece."""
    waiting = bytearray()
    for chunk in chunks:
        waiting += chunk
        while len(waiting) > size:
            yield bytes(waiting[:size])
            del waiting[:size]
    yield bytes(waiting)


class ScratchFile(io.RawIOBase):
    """A temporary file that is written at its end, and read anywhere. Its last piece stays in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._disk: tuple[Key, Any] | None = None
        self._stored_pieces = 0
        self._tail = bytearray()
        self._position = 0

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    @property
    def _size(self) -> int:
        return self._stored_pieces * PIECE_BYTES + len(self._tail)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def write(self, content: Any) -> int:
        if self._position != self._size:
            raise io.UnsupportedOperation("A scratch file is written only at its end")
        self._tail += content
        while len(self._tail) > PIECE_BYTES:
            key, file = self._disk = self._disk or (throwaway_key(), tempfile.TemporaryFile(dir=self._folder))  # noqa: SIM115
            file.seek(0, io.SEEK_END)
            file.write(key.encrypt(bytes(self._tail[:PIECE_BYTES]), _context("a scratch file", self._stored_pieces)))
            self._stored_pieces += 1
            del self._tail[:PIECE_BYTES]
        self._position = self._size
        return len(content)

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and self._position < self._size:
            number, offset = divmod(self._position, PIECE_BYTES)
            part = self._piece(number)[offset : offset + len(buffer) - filled]
            buffer[filled : filled + len(part)] = part
            filled += len(part)
            self._position += len(part)
        return filled

    def _piece(self, number: int) -> bytes | bytearray:
        if self._disk is None or number == self._stored_pieces:
            return self._tail
        key, file = self._disk
        file.seek(number * STORED_PIECE_BYTES)
        return key.decrypt(file.read(STORED_PIECE_BYTES), _context("a scratch file", number))

    def close(self) -> None:
        super().close()
        if self._disk:
            self._disk[1].close()
