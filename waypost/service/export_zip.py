"""One revision of a Collection as a ZIP, made as it is sent."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from waypost.contract.memory import Export
from waypost.store.blobs.blob_store import CHUNK_BYTES, BlobStore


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


def chunks(blobs: BlobStore, export: Export) -> Iterator[bytes]:
    buffer = _StreamBuffer()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", export.model_dump_json(indent=1))
        # An erased item has no file. Its `text_omitted` in the manifest says why.
        for item in (item for item in export.items if not item.text_omitted):
            with archive.open(f"items/{item.path}", "w") as member:
                for chunk in blobs.chunks(item.blob_id, 0, item.size_bytes):
                    member.write(chunk)
                    if len(buffer.waiting) >= CHUNK_BYTES:
                        yield buffer.drain()
    yield buffer.drain()
