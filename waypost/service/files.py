"""Moving files' bytes in and out, a chunk at a time and off the loop."""

import asyncio
import hashlib
import io
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from functools import partial
from typing import IO

from waypost.contract import limits
from waypost.contract.blobs import PutUpload, Uploaded
from waypost.contract.errors import Code, WaypostError, too_large
from waypost.contract.memory import Export, MemoryItem
from waypost.contract.operations import agent
from waypost.core.files import keeping, removal, strays, uploads
from waypost.core.identity.callers import Principal
from waypost.core.memory import reading
from waypost.service import authority, export_zip
from waypost.service.dispatcher import Dispatcher
from waypost.store.blobs.blob_store import CHUNK_BYTES, on_disk
from waypost.store.blobs.contents import Location, locate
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

        def find(tx: Transaction) -> tuple[Blob, bool]:
            authority.require_in_force(tx, uploader, agent.PUT_UPLOAD, request)
            blob = uploads.awaiting_bytes(tx, uploader, request.upload_id)
            return blob, uploads.belongs_in_database(tx, blob)

        blob, is_small = await self._store.read(find, quick=True)
        if length is not None and length > limits.MAX_BLOB_BYTES:
            raise too_large("The file", limits.MAX_BLOB_BYTES, "bytes")
        if content_type and _media_type(content_type) != _media_type(blob.content_type):
            raise WaypostError(Code.INVALID_BLOB, f"Send `content-type: {blob.content_type}`, as it was announced.")
        if length not in (None, blob.size_bytes):
            raise _wrong_size(blob)
        if not self._store.has_room(blob.size_bytes):
            raise no_room()

        def record(tx: Transaction, arrived: Location) -> bool:
            authority.require_in_force(tx, uploader, agent.PUT_UPLOAD, request)
            return uploads.mark_uploaded(tx, uploader, request.upload_id, arrived)

        if blob.state != "announced":
            # Bytes that are stored already are only compared, so a retry gets its answer whatever the budget.
            await self._check(blob, chunks, lambda _chunk: None)
            arrived = Location()
        elif is_small:
            await self._take_in(uploader, blob, chunks, held := io.BytesIO())
            arrived = Location(content=held.getvalue())
        else:
            with self._store.refusing_outages(), self._store.blobs.spool() as spooled:
                await self._take_in(uploader, blob, chunks, spooled)
                already_uploaded = await self._keep(blob, spooled, record)
            return Uploaded(upload_id=request.upload_id, already_uploaded=already_uploaded)
        already_uploaded = await self._store.write(partial(record, arrived=arrived), uploader.space_id, quick=True)
        return Uploaded(upload_id=request.upload_id, already_uploaded=already_uploaded)

    async def _take_in(self, uploader: Principal, blob: Blob, chunks: AsyncIterable[bytes], into: IO[bytes]) -> None:
        budgets = self._dispatcher.budgets
        if refusal := budgets.refusal(uploader, on_disk(blob.size_bytes)):
            await budgets.tell_owner(uploader)
            raise refusal
        # Spent ahead, or many uploads at once would all fit the same room.
        budgets.spend(uploader, on_disk(blob.size_bytes))
        try:
            await self._check(blob, chunks, into.write)
        except WaypostError:
            budgets.spend(uploader, into.tell() - blob.size_bytes)
            raise

    async def _keep(self, blob: Blob, spooled: IO[bytes], record: Callable[[Transaction, Location], bool]) -> bool:
        """Share the Space's copy of these bytes, or store them. It starts over if that copy comes or goes meanwhile."""
        store, is_stored = self._store, False
        find_copy = partial(keeping.stored_copy, space_id=blob.space_id, sha256=blob.sha256)

        def place(_: object, copy_id: str | None) -> str:
            nonlocal is_stored
            if copy_id and keeping.is_sound(store.blobs, copy_id, blob.sha256):
                return copy_id
            if not is_stored:
                store.blobs.keep(blob.blob_id, spooled)
                is_stored = True
            return blob.blob_id

        def record_unless_changed(tx: Transaction, copy_id: str | None, stored_id: str) -> bool | None:
            return record(tx, Location(stored_id)) if find_copy(tx) == copy_id else None

        try:
            while True:
                copy_id = await store.read(find_copy, quick=True)
                stored_id = await store.with_files(partial(place, copy_id=copy_id))
                work = partial(record_unless_changed, copy_id=copy_id, stored_id=stored_id)
                if (already_uploaded := await store.write(work, blob.space_id, quick=True)) is not None:
                    return already_uploaded
        finally:
            # They are not needed if a copy came, or if the upload was removed while they were on their way.
            if is_stored and await store.read(partial(strays.among, stored_ids=[blob.blob_id])):
                await removal.delete_stored(store, [blob.blob_id])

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
        [location] = await self._store.read(partial(locate, blob_ids=[blob_id]), quick=True)
        if location.content is not None:
            return _only(location.content[start:end])
        return await self._off_the_loop(location.chunks(self._store.blobs, start, end))

    async def is_lost(self, blob_id: str) -> bool:
        """Whether a file that should be here is missing or damaged, as `check` would say. An outage is a refusal."""

        def look(tx: Transaction) -> tuple[Blob | None, Location]:
            return tx.get(Blob, blob_id=blob_id, state="sealed"), locate(tx, [blob_id])[0]

        blob, (stored_id, content) = await self._store.read(look, quick=True)
        if blob is None:
            return False
        if stored_id is None:
            return content is None
        return not await self._store.with_files(lambda it: keeping.is_sound(it.blob_store, stored_id, blob.sha256))

    async def zipped(self, export: Export) -> AsyncIterator[bytes]:
        loop = asyncio.get_running_loop()

        def read_page(deleted: bool, after: str) -> list[MemoryItem]:
            """Called in the thread that makes the ZIP."""
            page = self._store.read(lambda tx: reading.export_page(tx, export, deleted, after))
            return asyncio.run_coroutine_threadsafe(page, loop).result()

        return await self._off_the_loop(export_zip.chunks(self._store.contents, export, read_page))

    async def _off_the_loop(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        """The first chunk is fetched at once, so that an outage is a refusal and not a broken download."""

        async def fetch() -> bytes | None:
            return await self._store.with_files(lambda _: next(chunks, None))

        async def stream(chunk: bytes | None) -> AsyncIterator[bytes]:
            while chunk is not None:
                yield chunk
                chunk = await fetch()

        return stream(await fetch())


async def _only(chunk: bytes) -> AsyncIterator[bytes]:
    yield chunk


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
