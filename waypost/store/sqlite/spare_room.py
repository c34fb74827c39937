"""Zeroing the unused room inside a database's pages.

When SQLite moves rows between pages it may leave copies of them there, which `secure_delete` never finds. No statement
reaches that room, so the pages are changed in the file, as https://www.sqlite.org/fileformat2.html lays them out.
"""

import struct
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

# Gives a new connection its key, if the file has one.
Unlock = Callable[[apsw.Connection], None]

# By the first byte of a b-tree's page: the size of its header.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
# A page's count of cells, and where the first one begins.
_CELLS = struct.Struct(">3xHH")
# SQLite stores nothing in the page that holds this byte.
_LOCK_BYTE = 1 << 30


class _Lender(apsw.VFS):
    """Gives access to the file under a connection. What passes through that file is decrypted and encrypted."""

    NAME = "waypost-pages"

    def __init__(self) -> None:
        super().__init__(self.NAME, "")
        self.opened: dict[str, apsw.VFSFile] = {}

    def xOpen(self, name: Any, flags: list[int]) -> apsw.VFSFile:
        # SQLite would open an immutable file only to read it.
        flags[0] = apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READWRITE
        file = self.opened[name.uri_parameter("loan")] = apsw.VFSFile("", name, flags)
        return file


_lender = _Lender()


@contextmanager
def _file_of(path: Path, unlock: Unlock) -> Iterator[tuple[apsw.VFSFile, int]]:
    """With the size of its pages. As `immutable`, the connection takes no lock and leaves the log alone."""
    loan = uuid.uuid4().hex
    uri, flags = f"{path.resolve().as_uri()}?immutable=1&loan={loan}", apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_READWRITE
    with closing(apsw.Connection(uri, flags=flags, vfs=_Lender.NAME)) as connection:
        file = _lender.opened.pop(loan)
        unlock(connection)
        # The cipher learns the size of the pages by reading the first.
        connection.pragma("schema_version")
        yield file, connection.pragma("page_size")


def clear(path: Path, unlock: Unlock, pages: Iterable[int] | None = None) -> None:
    """In these pages, or in all. Nobody may write to the file meanwhile.

    A power cut may tear a page that is being written. So the log must still hold these pages, or the file be a draft.
    """
    with _file_of(path, unlock) as (file, size):
        first, count, has_changed = file.xRead(size, 0), file.xFileSize() // size, False
        skipped = {1, _LOCK_BYTE // size + 1, *_pointer_maps(first, count)}
        for number in range(1, count + 1) if pages is None else sorted(pages):
            if number <= count and number not in skipped:
                offset = (number - 1) * size
                if cleared := _cleared(file.xRead(size, offset), count):
                    file.xWrite(cleared, offset)
                    has_changed = True
        if has_changed:
            file.xSync(apsw.SQLITE_SYNC_FULL)


def _pointer_maps(first: bytes, count: int) -> Iterable[int]:
    """Pages that `auto_vacuum` keeps at fixed places. They may begin like a b-tree's."""
    if not any(first[52:56]):
        return ()
    usable = len(first) - first[20]
    places = range(2, count + 1, usable // 5 + 1)
    return (number + (number == _LOCK_BYTE // len(first) + 1) for number in places)


def _cleared(page: bytes, count: int) -> bytes | None:
    """None if it needs no change."""
    header = _HEADER_BYTES.get(page[0])
    # Every other kind of page begins with a page's number, or with zeros.
    if header is None or int.from_bytes(page[:4]) <= count:
        return None
    cells, end = _CELLS.unpack_from(page)
    start, end = header + 2 * cells, end or 65536
    if not start < end <= len(page) or page[start:end] == (zeros := bytes(end - start)):
        return None
    return page[:start] + zeros + page[end:]
