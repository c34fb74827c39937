"""What both ways to a peer share: packing, sealing and opening envelopes, and trying again."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, NamedTuple

from waypost.contract.errors import WaypostError, not_found
from waypost.contract.links.envelopes import Envelope
from waypost.contract.receipts import Route
from waypost.core.links import departures, links
from waypost.core.links.departures import Outgoing
from waypost.service.dispatcher import Dispatcher
from waypost.service.files import Files
from waypost.service.links.receiving import QUICK_PARCELS, Receiver
from waypost.service.links.sealing import FRAME_BYTES, Address, Opener, Sealer, Unreadable
from waypost.store import clock
from waypost.store.notifier import Watch
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.blobs import Blob
from waypost.store.tables.links import Link

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5


class Opened(NamedTuple):
    link: Link
    envelope: Envelope
    sender_key: str

    @property
    def is_from_peer(self) -> bool:
        """Otherwise it is from someone who has the code, and came too late."""
        return self.sender_key == self.link.peer_key


class Carrier:
    def __init__(self, store: Store, dispatcher: Dispatcher, files: Files) -> None:
        self.store, self._files = store, files
        self.receiver = Receiver(store, dispatcher, files)
        # By link: when a file's bytes last went directly. A long transfer is no reason to turn to the relay.
        self.streamed_at: dict[str, float] = {}

    async def link(self, link_id: str) -> Link:
        return await self.store.read(partial(links.get, link_id=link_id), quick=True)

    async def pack(self, link_id: str, path: Route, *, with_parcels: bool, **fields: Any) -> Outgoing:
        def pack(tx: Transaction) -> Outgoing:
            link = links.get(tx, link_id)
            return departures.pack(tx, link, path, departures.due(tx, link, path) if with_parcels else 0, **fields)

        def pack_if_few(tx: Transaction) -> Outgoing | None:
            is_long = with_parcels and departures.due(tx, links.get(tx, link_id), path) > QUICK_PARCELS
            return None if is_long else pack(tx)

        return await self.store.read(pack_if_few, quick=True) or await self.store.read(pack)

    async def until_due(
        self, link_id: str, path: Route, watch: Watch, seconds: float, stops: Callable[[Link], bool] | None = None
    ) -> bool:
        """Whether parcels came to be due in that time, and before `stops` said so."""

        def look(tx: Transaction) -> tuple[Link, int]:
            link = links.get(tx, link_id)
            return link, departures.due(tx, link, path)

        deadline = time.monotonic() + seconds
        while True:
            link, due = await self.store.read(look, quick=True)
            remaining = deadline - time.monotonic()
            if due or remaining <= 0 or (stops and stops(link)):
                return due > 0
            held = clock.seconds_of(link.held_until) - time.time() if link.held_until else 0
            await watch.changed(min(remaining, held + 0.01) if held > 0 else remaining)

    async def sealed(self, outgoing: Outgoing, recipient_key: str | None = None) -> AsyncIterator[bytes]:
        link = outgoing.link
        if link.private_key is None:
            raise not_found("link")
        sealer = Sealer(Address(recipient_key or link.peer_key or "", link.public_key), link.private_key)
        yield sealer.begin(outgoing.envelope)
        for blob in outgoing.files:
            async for chunk in self._bytes_of(blob):
                if (await self.link(link.link_id)).state not in links.LIVE:
                    raise not_found("link")
                if outgoing.envelope.path == "direct":
                    self.streamed_at[link.link_id] = time.monotonic()
                yield sealer.frames(chunk)

    async def _bytes_of(self, blob: Blob) -> AsyncIterator[bytes]:
        """Zeros stand in for what the store has lost, since the envelope has promised that many bytes.

        The peer then refuses that one parcel by its SHA-256, and takes the rest.
        """
        left = blob.size_bytes
        try:
            async for chunk in await self._files.chunks(blob.blob_id, 0, left):
                left -= len(chunk)
                yield chunk
        except WaypostError:
            if not await self._files.is_lost(blob.blob_id):
                raise
            log.warning("The file %s is missing or damaged, so its mail can't cross a link", blob.blob_id)
        for at in range(0, left, FRAME_BYTES):
            yield bytes(min(FRAME_BYTES, left - at))

    async def open(self, opener: Opener, path: Route, link_id: str | None = None) -> Opened:
        """The first envelope that brings the code's secret makes the link."""
        address = await opener.address()
        link = await self.store.read(lambda tx: tx.get(Link, public_key=address.recipient_key), quick=True)
        if link is None or link.private_key is None or link_id not in (None, link.link_id):
            raise Unreadable
        envelope = await opener.envelope(address, link.private_key)
        if envelope.path != path:
            raise Unreadable
        if link.state == "invited" and envelope.secret:
            accept = partial(links.accept, link_id=link.link_id, peer_key=address.sender_key, secret=envelope.secret)
            link = await self.store.write(accept, link.space_id)
        return Opened(link, envelope, address.sender_key)


class Pauses:
    """Longer after each failure."""

    def __init__(self) -> None:
        self.failures = 0

    async def after_failure(self) -> None:
        self.failures += 1
        await asyncio.sleep(min(_FIRST_PAUSE_SECONDS * 2 ** min(self.failures - 1, 10), _LONGEST_PAUSE_SECONDS))
