"""One revision of a Collection as a ZIP, made as it is sent."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from waypost.contract.memory import Export, MemoryItem
from waypost.store.blobs.blob_store import CHUNK_BYTES
from waypost.store.blobs.contents import Contents
from waypost.store.sql import walking

_FILES_AT_ONCE = 500
# Given whether tombstones are wanted, and the last id so far.
ReadPage = Callable[[bool, str], list[MemoryItem]]


class _StreamBuffer(io.RawIOBase):
    """A file that can't seek, so that `zipfile` streams."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, chunk: Any) -> int:
        self.waiting += chunk
        return len(chunk)

    def drain(self) -> bytes:
        chunk, self.waiting = bytes(self.waiting), bytearray()
        return chunk


def chunks(contents: Contents, export: Export, read_page: ReadPage) -> Iterator[bytes]:
    buffer = _StreamBuffer()
    # The path, id and size of each item's file. Listing the manifest fills it.
    files: list[tuple[str, str, int]] = []

    def add(member: IO[bytes], parts: Iterable[bytes]) -> Iterator[bytes]:
        with member:
            for part in parts:
                member.write(part)
                if len(buffer.waiting) >= CHUNK_BYTES:
                    yield buffer.drain()

    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        # Its size is not known beforehand, and may pass the 2 GiB of a plain member.
        yield from add(archive.open("manifest.json", "w", force_zip64=True), _manifest(export, read_page, files))
        for some in walking.helpings(files, lambda file: file[2], _FILES_AT_ONCE):
            for (path, _, _), parts in zip(some, contents.each_whole([file[1:] for file in some]), strict=True):
                yield from add(archive.open(f"items/{path}", "w"), parts)
    yield buffer.drain()


def _manifest(export: Export, read_page: ReadPage, files: list[tuple[str, str, int]]) -> Iterator[bytes]:
    yield export.model_dump_json().removesuffix("}").encode()
    for name, deleted in (("items", False), ("tombstones", True)):
        yield f',\n"{name}":['.encode()
        after = ""
        while page := read_page(deleted, after):
            yield (",\n" if after else "\n").encode() + ",\n".join(item.model_dump_json() for item in page).encode()
            after = page[-1].item_id
            # An erased item has no file. Its `text_omitted` in the manifest says why.
            files += [(item.path, item.blob_id, item.size_bytes) for item in page if not (deleted or item.text_omitted)]
        yield b"\n]"
    yield b"}\n"
