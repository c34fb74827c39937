"""Taking in one envelope, whichever way it came: its files, its parcels, and its answer to ours."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from itertools import zip_longest

from pydantic_core import to_json

from waypost.contract.blobs import PutUpload
from waypost.contract.errors import Code, WaypostError, too_large
from waypost.contract.links.envelopes import MAX_HOLD_SECONDS, Answer, Carried, Envelope, Outcome
from waypost.core.files import removal
from waypost.core.identity.callers import Principal
from waypost.core.links import arrivals, links
from waypost.core.links.arrivals import Incoming, Undo
from waypost.core.runtime.staging import StageFirst
from waypost.service.dispatcher import Dispatcher
from waypost.service.files import Files
from waypost.service.links.sealing import FRAME_BYTES, Opener, Unreadable
from waypost.store.blobs.blob_store import on_disk
from waypost.store.store import Store, no_room
from waypost.store.tables.blobs import Blob
from waypost.store.tables.links import Link

# More parcels than this are written in a thread.
QUICK_PARCELS = 4
_SMALL_FILES_AT_ONCE = 64
_MOST_TRIES_OF_A_PARCEL = 12
# When the refusal names no time, as for a full disk.
_HOLD_SECONDS = 30
# What the record of a parcel counts for.
_ARRIVAL_BYTES = 400


class Receiver:
    def __init__(self, store: Store, dispatcher: Dispatcher, files: Files) -> None:
        self._store, self._dispatcher, self._files = store, dispatcher, files

    async def take(self, link: Link, envelope: Envelope, opener: Opener) -> Answer | None:
        """Returns the answer to its batch, after the commit."""
        store, batch = self._store, envelope.batch
        if envelope.ending:
            await store.write(partial(links.end, link_id=link.link_id, why=envelope.ending), link.space_id)
            return None
        if batch is None:
            raise Unreadable
        look = partial(arrivals.before_taking, link_id=link.link_id, batch=batch)
        link, peer, known_ids = await store.read(look, quick=True)
        gap = arrivals.gap(link, batch, known_ids)
        if gap or not batch.parcels:
            if arrivals.is_news(link, envelope):
                await self._commit(link, envelope, [])
            return gap or Answer(place=batch.place)

        incoming, held_by = self._affordable(peer, batch.parcels, known_ids)
        try:
            await self._store_files(peer, incoming, known_ids, opener)
            outcomes, stopped_by = await self._commit(link, envelope, incoming)
        finally:
            await self._clear_up(link, incoming)
        for each in incoming[: len(outcomes)]:
            if each.carried.parcel_id not in known_ids:
                written = each.attempt.row_bytes + each.attempt.file_bytes + _ARRIVAL_BYTES
                self._dispatcher.budgets.spend(peer, each.body_bytes + written)
        if held_by and "retry_after_ms" in held_by.details:
            await self._dispatcher.budgets.tell_owner(peer)
        await store.search_backlog.wait_if_long(link.space_id)
        return Answer(place=batch.place, outcomes=outcomes, hold_seconds=_hold_seconds(stopped_by or held_by))

    def _affordable(
        self, peer: Principal, carried: list[Carried], known_ids: set[str]
    ) -> tuple[list[Incoming], WaypostError | None]:
        """The first parcels, as far as the peer's budget and the disk go; and why the rest must wait."""
        incoming, size, budget = list[Incoming](), 0, self._store.settings.write_limit_mb_per_hour << 20
        for each in carried:
            one = Incoming(each, len(to_json(each.body)))
            file_bytes = sum(on_disk(file.size_bytes) for file in each.files)
            if len(each.files) > 1 and 0 < budget < file_bytes:
                # It could never be let in, and would hold up the link for good.
                one.refusal = too_large("The size of its files together", budget, "bytes in an hour")
            elif each.parcel_id not in known_ids:
                is_first, size = not size, size + one.body_bytes + file_bytes
                if not self._store.has_room(size):
                    return incoming, no_room()
                if refusal := self._dispatcher.budgets.refusal(peer, size):
                    return incoming, refusal
                if 0 < budget < size and not is_first:
                    break
            incoming.append(one)
        return incoming, None

    async def _store_files(
        self, peer: Principal, incoming: list[Incoming], known_ids: set[str], opener: Opener
    ) -> None:
        def is_wanted(each: Incoming) -> bool:
            return not (each.carried.parcel_id in known_ids or each.refusal)

        if not (wanted := [file for each in filter(is_wanted, incoming) for file in each.carried.files]):
            return
        announce = partial(arrivals.announce, peer=peer, files=wanted)
        blobs = iter(await self._store.write(announce, peer.space_id, quick=len(wanted) <= QUICK_PARCELS))
        for each in filter(is_wanted, incoming):
            each.blobs = [next(blobs) for _ in each.carried.files]
        small: list[Callable[[], Awaitable[None]]] = []
        for each in incoming:
            for file, blob in zip_longest(each.carried.files, each.blobs):
                chunks = opener.file(file.size_bytes)
                if blob is None:
                    async for _ in chunks:
                        pass
                elif file.size_bytes > FRAME_BYTES:
                    await self._put(peer, each, blob, chunks)
                else:
                    small.append(partial(self._put, peer, each, blob, _again([chunk async for chunk in chunks])))
                if len(small) == _SMALL_FILES_AT_ONCE:
                    await _together(small)
        await _together(small)

    async def _put(self, peer: Principal, incoming: Incoming, blob: Blob, chunks: AsyncIterator[bytes]) -> None:
        try:
            await self._files.receive(peer, PutUpload(upload_id=blob.upload_id or ""), None, blob.size_bytes, chunks)
        except WaypostError as error:
            if error.code != Code.CHECKSUM_MISMATCH:
                raise
            # The seal shows that nothing changed it on the way, so it would fail each time.
            reason = "One of its files is missing or damaged in the sending server's store."
            incoming.refusal = WaypostError(error.code, reason)

    async def _commit(
        self, link: Link, envelope: Envelope, incoming: list[Incoming]
    ) -> tuple[list[Outcome], WaypostError | None]:
        """One transaction, and one more each time that a parcel has work to stage."""
        outcomes, tries = list[Outcome](), 0
        while True:
            rest = incoming[len(outcomes) :]
            work = partial(arrivals.take, link_id=link.link_id, envelope=envelope, incoming=rest)
            quick = len(rest) + len(envelope.answer.outcomes if envelope.answer else ()) <= QUICK_PARCELS
            try:
                taken = await self._store.write(work, link.space_id, quick=quick)
            except Undo as undo:
                undo.incoming.refusal = undo.error
                continue
            envelope = envelope.model_copy(update={"answer": None})
            outcomes += taken.outcomes
            tries = 1 if taken.outcomes else tries + 1
            if not isinstance(taken.stopped_by, StageFirst) or tries > _MOST_TRIES_OF_A_PARCEL:
                return outcomes, taken.stopped_by
            staging = incoming[len(outcomes)]
            staging.refusal = None
            await self._dispatcher.stage(taken.stopped_by, staging.attempt, None)

    async def _clear_up(self, link: Link, incoming: list[Incoming]) -> None:
        """Remove the files that nothing came to refer to."""
        for attempt in (each.attempt for each in incoming):
            for finish in attempt.afterwards:
                await finish(self._store)
            if attempt.saved_blob_ids:
                await self._dispatcher.drop_unused_files(attempt)
        blob_ids = [blob.blob_id for each in incoming for blob in each.blobs]
        if blob_ids and await self._store.read(partial(arrivals.unsealed, blob_ids=blob_ids)):
            await self._store.write(partial(arrivals.drop_unsealed, blob_ids=blob_ids), link.space_id)
            await removal.finish(self._store)


async def _together(puts: list[Callable[[], Awaitable[None]]]) -> None:
    """At once, so that they share their commits. It empties the list."""
    faults = await asyncio.gather(*(put() for put in puts), return_exceptions=True)
    puts.clear()
    for fault in filter(None, faults):
        raise fault


async def _again(chunks: list[bytes]) -> AsyncIterator[bytes]:
    for chunk in chunks:
        yield chunk


def _hold_seconds(error: WaypostError | None) -> float:
    if error is None:
        return 0
    return min(max(error.details.get("retry_after_ms", 1000 * _HOLD_SECONDS) / 1000, 1), MAX_HOLD_SECONDS)
