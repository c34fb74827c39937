"""Links, as the service has them: the tasks that carry their parcels, and the answer to a peer's call."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager

from waypost.contract.errors import Code, WaypostError
from waypost.contract.links.envelopes import Answer
from waypost.core.links import links
from waypost.jobs.following import follow_each
from waypost.jobs.runner import keep_running
from waypost.service.dispatcher import Dispatcher
from waypost.service.files import Files
from waypost.service.links.carrier import Carrier, Opened
from waypost.service.links.sealing import Opener
from waypost.store.store import Store
from waypost.store.tables.links import Link

# A peer needs two for each of its servers, and a broken line leaves a wait open until its time is up.
_MOST_OPEN_CALLS = 64


class Links:
    def __init__(self, store: Store, dispatcher: Dispatcher, files: Files) -> None:
        self._store, self._dispatcher = store, dispatcher
        self._carrier = Carrier(store, dispatcher, files)
        self._open_calls: Counter[str] = Counter()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        follow_all = keep_running(follow_each, self._store, links.LINKS_CHANGED, links.with_keys, self._follow)
        task = asyncio.create_task(follow_all)
        try:
            yield
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _follow(self, _store: Store, link: Link) -> None:
        # A server with no link loads no HTTP client.
        from waypost.service.links.following import follow

        await follow(self._carrier, link.link_id)

    async def exchange(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        """Takes a peer's sealed envelope, and returns the sealed answer."""
        carrier = self._carrier
        opened = await carrier.open(opener := Opener(chunks), "direct")
        link_id, envelope = opened.link.link_id, opened.envelope
        reply = {"in_reply_to": envelope.envelope_id}
        if not opened.is_from_peer:
            refusal = await carrier.pack(link_id, "direct", with_parcels=False, ending="code_refused", **reply)
            return carrier.sealed(refusal, opened.sender_key)
        if self._open_calls[link_id] >= _MOST_OPEN_CALLS:
            raise WaypostError(Code.RATE_LIMITED, f"This link has {_MOST_OPEN_CALLS} calls open already.")
        self._open_calls[link_id] += 1
        try:
            answer = await self._take_and_wait(opened, opener)
        finally:
            self._open_calls[link_id] -= 1
        return carrier.sealed(
            await carrier.pack(link_id, "direct", with_parcels=envelope.collects, answer=answer, **reply)
        )

    async def _take_and_wait(self, opened: Opened, opener: Opener) -> Answer | None:
        link, envelope, _ = opened
        answer = await self._carrier.receiver.take(link, envelope, opener) if link.state in links.LIVE else None
        if self._dispatcher.is_stopping:
            # The peer would call again at once, and again.
            raise WaypostError(Code.STORAGE_UNAVAILABLE, "The server is shutting down.")
        if answer and envelope.wait_seconds and not answer.has_gap:
            with self._store.notifier.watch([link.link_id]) as watch:
                await self._carrier.until_due(link.link_id, "direct", watch, envelope.wait_seconds, self._ends_wait)
        return answer

    def _ends_wait(self, link: Link) -> bool:
        return self._dispatcher.is_stopping or link.state not in links.LIVE
