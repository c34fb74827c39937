"""Moving files' bytes in and out, a chunk at a time and off the loop."""

import asyncio
import hashlib
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from typing import IO

from waypost.contract import limits
from waypost.contract.blobs import PutUpload, Uploaded
from waypost.contract.errors import Code, WaypostError, too_large
from waypost.contract.memory import Export, MemoryItem
from waypost.contract.operations import agent
from waypost.core.files import strays, uploads
from waypost.core.identity.callers import Principal
from waypost.core.memory import reading
from waypost.service import authority, export_zip
from waypost.service.dispatcher import Dispatcher
from waypost.store.blobs.blob_store import CHUNK_BYTES, on_disk
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store, no_room
from waypost.store.tables.blobs import Blob


class Files:
    def __init__(self, store: Store, dispatcher: Dispatcher) -> None:
        self._store = store
        self._dispatcher = dispatcher

    async def receive(
        self,
        uploader: Principal,
        request: PutUpload,
        content_type: str | None,
        length: int | None,
        chunks: AsyncIterable[bytes],
    ) -> Uploaded:
        """`blob.put`, the one operation without a handler: its bytes arrive between its two transactions.

        Whatever the headers show to be wrong is refused before a byte is read.
        """
        authority.require_allowed(uploader, agent.PUT_UPLOAD, request)

        def find(tx: Transaction) -> Blob:
            authority.require_in_force(tx, uploader, agent.PUT_UPLOAD, request)
            return uploads.awaiting_bytes(tx, uploader, request.upload_id)

        blob = await self._store.read(find, quick=True)
        if length is not None and length > limits.MAX_BLOB_BYTES:
            raise too_large("The file", limits.MAX_BLOB_BYTES, "bytes")
        if content_type and _media_type(content_type) != _media_type(blob.content_type):
            raise WaypostError(Code.INVALID_BLOB, f"Send `content-type: {blob.content_type}`, as it was announced.")
        if length not in (None, blob.size_bytes):
            raise _wrong_size(blob)
        if not self._store.has_room(blob.size_bytes):
            raise no_room()
        if blob.state == "announced":
            await self._keep(uploader, blob, chunks)
        else:
            # Bytes that are stored already are only compared, so a retry gets its answer whatever the budget.
            await self._check(blob, chunks, lambda _chunk: None)

        def record(tx: Transaction) -> bool:
            authority.require_in_force(tx, uploader, agent.PUT_UPLOAD, request)
            return uploads.mark_uploaded(tx, uploader, request.upload_id)

        try:
            already_uploaded = await self._store.write(record, uploader.space_id, quick=True)
        except WaypostError:
            await self._drop_if_removed(blob)
            raise
        if already_uploaded:
            await self._drop_if_removed(blob)
        return Uploaded(upload_id=request.upload_id, already_uploaded=already_uploaded)

    async def _drop_if_removed(self, blob: Blob) -> None:
        """An erasure, or a privacy rule, may have removed the upload while these bytes were on their way."""
        if await self._store.read(lambda tx: strays.among(tx, [blob.blob_id])):
            await self._store.with_files(lambda blobs: blobs.delete(blob.blob_id))

    async def _keep(self, uploader: Principal, blob: Blob, chunks: AsyncIterable[bytes]) -> None:
        budgets = self._dispatcher.budgets
        if refusal := budgets.refusal(uploader, on_disk(blob.size_bytes)):
            await budgets.tell_owner(uploader)
            raise refusal
        with self._store.refusing_outages(), self._store.blobs.spool() as spooled:
            # Spent ahead, or many uploads at once would all fit the same room.
            budgets.spend(uploader, on_disk(blob.size_bytes))
            try:
                await self._check(blob, chunks, spooled.write)
            except WaypostError:
                budgets.spend(uploader, spooled.tell() - blob.size_bytes)
                raise
            await self._store.with_files(lambda blobs: blobs.keep(blob.blob_id, spooled))

    async def _check(self, blob: Blob, chunks: AsyncIterable[bytes], write: Callable[[bytes], object]) -> None:
        digest, size = hashlib.sha256(), 0

        def take(chunk: bytes) -> None:
            digest.update(chunk)
            write(chunk)

        async for chunk in chunks:
            size += len(chunk)
            if size > blob.size_bytes:
                raise _wrong_size(blob)
            await asyncio.to_thread(take, chunk)
        if size < blob.size_bytes:
            raise _wrong_size(blob)
        if digest.hexdigest() != blob.sha256:
            raise _other_bytes(blob, Code.CHECKSUM_MISMATCH, "These bytes don't have the announced SHA-256.")

    async def upload(self, uploader: Principal, filename: str | None, content_type: str, source: IO[bytes]) -> str:
        """Prepare, put and commit a file that is already on this server. Returns the sealed Blob's id."""
        source.seek(0)
        digest = await asyncio.to_thread(hashlib.file_digest, source, "sha256")  # pyright: ignore[reportArgumentType]
        size = source.seek(0, 2)
        facts = {"filename": filename, "content_type": content_type, "size_bytes": size, "sha256": digest.hexdigest()}
        prepared = await self._dispatcher.call(uploader, agent.PREPARE_UPLOAD, agent.PREPARE_UPLOAD.parse(facts))
        source.seek(0)
        chunks = await self._off_the_loop(iter(lambda: source.read(CHUNK_BYTES), b""))
        await self.receive(uploader, PutUpload(upload_id=prepared.upload_id), None, size, chunks)
        commit = agent.COMMIT_UPLOAD.parse({"upload_id": prepared.upload_id})
        return (await self._dispatcher.call(uploader, agent.COMMIT_UPLOAD, commit)).blob_id

    async def chunks(self, blob_id: str, start: int, end: int) -> AsyncIterator[bytes]:
        """A Blob's bytes.

        This checks no rights, so pass only an id that an operation has just returned to the caller.
        """
        return await self._off_the_loop(self._store.blobs.chunks(blob_id, start, end))

    async def zipped(self, export: Export) -> AsyncIterator[bytes]:
        loop = asyncio.get_running_loop()

        def read_page(deleted: bool, after: str) -> list[MemoryItem]:
            """Called in the thread that makes the ZIP."""
            page = self._store.read(lambda tx: reading.export_page(tx, export, deleted, after))
            return asyncio.run_coroutine_threadsafe(page, loop).result()

        return await self._off_the_loop(export_zip.chunks(self._store.blobs, export, read_page))

    async def _off_the_loop(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        """The first chunk is fetched at once, so that an outage is a refusal and not a broken download."""

        async def fetch() -> bytes | None:
            return await self._store.with_files(lambda _: next(chunks, None))

        async def stream(chunk: bytes | None) -> AsyncIterator[bytes]:
            while chunk is not None:
                yield chunk
                chunk = await fetch()

        return stream(await fetch())


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _wrong_size(blob: Blob) -> WaypostError:
    return _other_bytes(blob, Code.INVALID_BLOB, f"These are not the announced {blob.size_bytes:,} bytes.")


def _other_bytes(blob: Blob, code: Code, problem: str) -> WaypostError:
    if blob.state == "uploaded":
        return WaypostError(
            Code.UPLOAD_CONTENT_CONFLICT, f"{problem} The right ones are stored, and stay: commit them."
        )
    return WaypostError(code, f"{problem} Nothing was stored: send the announced file, or prepare a new upload.")
