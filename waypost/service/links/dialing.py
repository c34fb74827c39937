"""The direct way, on the side that joined. One call at a time delivers, and another waits to collect."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Self

from waypost.contract.links.envelopes import EXCHANGE_PATH, WAIT_SECONDS, Answer
from waypost.contract.links.managing import CallFault
from waypost.core.links import links
from waypost.core.links.departures import Outgoing
from waypost.outbound.links.server import Server, Unreached, any_certificate
from waypost.service.links.carrier import Carrier, Pauses
from waypost.service.links.sealing import Opener, Unreadable
from waypost.store.tables.links import Link

# The most telling first.
_FAULTS: list[CallFault] = ["limited", "unreachable", "refused", "not_allowed"]


class Dialer:
    def __init__(self, carrier: Carrier, link: Link) -> None:
        self._carrier, self._link_id, self._space_id = carrier, link.link_id, link.space_id
        tls, allowed = (
            any_certificate() if link.has_own_certificate else None,
            carrier.store.settings.webhook_allow_hosts,
        )
        # The one that answered last comes first.
        self._servers = [Server(url, tls, link.may_be_private, allowed) for url in json.loads(link.addresses or "[]")]
        self._closing = AsyncExitStack()
        self._is_reached = asyncio.Event()

    async def __aenter__(self) -> Self:
        for server in self._servers:
            await self._closing.enter_async_context(server)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._closing.aclose()

    async def deliver(self) -> None:
        carrier = self._carrier
        with carrier.store.notifier.watch([self._link_id]) as watch:

            async def once() -> None:
                await self._is_reached.wait()
                if await carrier.until_due(self._link_id, "direct", watch, WAIT_SECONDS):
                    await self._exchange(await carrier.pack(self._link_id, "direct", with_parcels=True))

            await self._again_and_again(once)

    async def collect(self) -> None:
        answer: Answer | None = None

        async def once() -> None:
            nonlocal answer
            # After a failure it does not wait, so that the link is seen to work again at once.
            wait = WAIT_SECONDS if self._is_reached.is_set() else 0
            fields = {"answer": answer, "collects": True, "wait_seconds": wait}
            outgoing = await self._carrier.pack(self._link_id, "direct", with_parcels=False, **fields)
            try:
                answer = await self._exchange(outgoing)
            except Unreached:
                self._is_reached.clear()
                raise
            self._is_reached.set()

        await self._again_and_again(once)

    async def say_farewell(self) -> None:
        await self._exchange(await self._carrier.pack(self._link_id, "direct", with_parcels=False))

    async def _again_and_again(self, once: Callable[[], Awaitable[None]]) -> None:
        pauses = Pauses()
        while True:
            try:
                await once()
                pauses.failures = 0
            except Unreached as unreached:
                # One failure may be a connection that had gone stale.
                if pauses.failures and (await self._carrier.link(self._link_id)).fault != unreached.fault:
                    note = partial(links.note_fault, link_id=self._link_id, fault=unreached.fault)
                    await self._carrier.store.write(note, self._space_id, quick=True)
                await pauses.after_failure()

    async def _exchange(self, outgoing: Outgoing) -> Answer | None:
        """Returns our answer to the batch that came back."""
        faults: list[CallFault] = []
        for server in list(self._servers):
            try:
                answer = await self._exchange_with(server, outgoing)
            except Unreached as unreached:
                faults.append(unreached.fault)
            except Unreadable:
                faults.append("refused")
            else:
                self._servers.sort(key=lambda each: each is not server)
                return answer
        raise Unreached(min(faults, key=_FAULTS.index))

    async def _exchange_with(self, server: Server, outgoing: Outgoing) -> Answer | None:
        sealed = self._carrier.sealed(outgoing)
        body = sealed if outgoing.files else b"".join([chunk async for chunk in sealed])
        async with server.calling("POST", EXCHANGE_PATH, body, "application/octet-stream") as chunks:
            opened = await self._carrier.open(opener := Opener(chunks), "direct", self._link_id)
            if not opened.is_from_peer or opened.envelope.in_reply_to != outgoing.envelope.envelope_id:
                raise Unreadable
            answer = await self._carrier.receiver.take(opened.link, opened.envelope, opener)
            await opener.finish()
            return answer
