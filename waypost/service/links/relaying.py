"""The way through a relay. Each side leaves envelopes there for the other, and waits there for its own."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import Any

from waypost.contract.errors import WaypostError
from waypost.contract.links.envelopes import WAIT_SECONDS
from waypost.contract.links.managing import CallFault
from waypost.contract.mail import MailItem
from waypost.core.links import departures, links
from waypost.outbound.links.relay import Relay
from waypost.outbound.links.server import Unreached
from waypost.service.links.carrier import Carrier, Pauses
from waypost.service.links.sealing import Opener
from waypost.store import clock
from waypost.store.notifier import Watch
from waypost.store.tables.links import Link

log = logging.getLogger(__name__)

# How long the direct way may get nowhere before the relay is used.
_PATIENCE_SECONDS = 3
# If the relay has our parcels and no answer comes, we ask after them: first after this long, then ever more rarely.
_FIRST_ASKING_SECONDS = 15
_LONGEST_ASKING_SECONDS = 6 * 3600
# Up to `_BURST` batches may leave at once, and further ones at this pace. With their answers, that stays below the
# hourly send limit that a relay has by default.
_BURST = 200
_BATCH_EVERY_SECONDS = 2.5


def _subject_for(key: str) -> str:
    """One token may serve several links, and each picks out its own mail by this."""
    return f"Sealed for {key[:16]}"


class Relayer:
    def __init__(self, carrier: Carrier, link: Link, relay: Relay) -> None:
        self._carrier, self._link, self._relay = carrier, link, relay
        self._one_at_a_time = asyncio.Lock()
        self._faults: dict[str, CallFault | None] = {}
        # When the direct way was last found to have failed.
        self._fell_back_at: str | None = None
        self._started_at = clock.now()
        self._next_batch_at = float("-inf")
        # Ask the peer soon after the start: either side may have been restored from a backup, and lack what it had.
        self._ask_at, self._has_asked = time.monotonic() + _PATIENCE_SECONDS, False
        self._asking_seconds = _FIRST_ASKING_SECONDS

    async def deliver(self) -> None:
        with self._carrier.store.notifier.watch([self._link.link_id]) as watch:
            await self._again_and_again("deliver", partial(self._deliver_once, watch))

    async def _deliver_once(self, watch: Watch) -> None:
        carrier, link_id = self._carrier, self._link.link_id
        is_due = await carrier.until_due(link_id, "fallback", watch, min(self._ask_at - time.monotonic(), WAIT_SECONDS))
        link = await carrier.link(link_id)
        if link.state not in ("joining", "active") or not link.peer_on_relay:
            await watch.changed(WAIT_SECONDS)
        elif is_due and await self._has_direct_failed(link):
            earliest = max(self._next_batch_at, time.monotonic() - _BURST * _BATCH_EVERY_SECONDS)
            await asyncio.sleep(earliest - time.monotonic())
            await self._leave(with_parcels=True)
            self._next_batch_at = earliest + _BATCH_EVERY_SECONDS
        elif not is_due and time.monotonic() >= self._ask_at:
            is_unheard = not self._has_asked and not _has_direct_contact(link, self._started_at)
            if is_unheard or link.relayed_through > link.sent_through or link.state == "joining":
                await self._leave(with_parcels=False, collects=True)
                self._asking_seconds = min(2 * self._asking_seconds, _LONGEST_ASKING_SECONDS)
            self._ask_at, self._has_asked = time.monotonic() + self._asking_seconds, True

    async def _has_direct_failed(self, link: Link) -> bool:
        """It may take a few seconds to find out."""
        has_no_direct_way = link.state == "joining" and not link.addresses
        if has_no_direct_way or link.fault or link.last_path == "fallback":
            return True
        if self._fell_back_at and not _has_direct_contact(link, self._fell_back_at):
            return True
        await asyncio.sleep(_PATIENCE_SECONDS)
        is_streaming = self._carrier.streamed_at.get(link.link_id, 0) > time.monotonic() - 2 * _PATIENCE_SECONDS
        if is_streaming or (await self._carrier.link(link.link_id)).sent_through != link.sent_through:
            return False
        self._fell_back_at = clock.now()
        return True

    async def collect(self) -> None:
        subject, passed_id, is_working = _subject_for(self._link.public_key), None, False

        async def once() -> None:
            nonlocal passed_id, is_working
            # After a failure it starts over: the relay may have been restored, and know nothing of that message.
            after_id, waits, is_working = passed_id if is_working else None, is_working, False
            items = await self._relay.unread(after_id, waits)
            for item in items:
                if item.subject == subject:
                    await self._take(item)
                    await self._relay.sign_for(item.message_id)
            passed_id, is_working = items[-1].message_id if items else after_id, True

        await self._again_and_again("collect", once)

    async def _take(self, item: MailItem) -> None:
        """What can never be taken is passed over. The peer sends whatever was lost with it again."""
        try:
            if not (pieces := await self._relay.pieces_of(item.message_id)):
                return
            async with aclosing(self._relay.download(pieces)) as chunks:
                opened = await self._carrier.open(opener := Opener(chunks), "fallback", self._link.link_id)
                envelope, batch = opened.envelope, opened.envelope.batch
                answer = (
                    await self._carrier.receiver.take(opened.link, envelope, opener) if opened.is_from_peer else None
                )
                await opener.finish()
        except (Unreached, WaypostError) as fault:
            if _may_be_taken_later(fault):
                raise
            log.warning("The relay of the link %s gave something that could not be taken", self._link.name)
            return
        if not opened.is_from_peer:
            if envelope.secret and envelope.on_relay:
                await self._refuse_code(envelope.on_relay, opened.sender_key)
        elif answer and batch and (batch.parcels or answer.has_gap or envelope.collects):
            is_needed = (await self._carrier.link(self._link.link_id)).last_path == "fallback"
            await self._leave(with_parcels=is_needed, answer=answer)

    async def _refuse_code(self, recipient: str, key: str) -> None:
        outgoing = await self._carrier.pack(self._link.link_id, "fallback", with_parcels=False, ending="code_refused")
        try:
            await self._relay.leave(recipient, _subject_for(key), self._carrier.sealed(outgoing, key))
        except Unreached as unreached:
            # A stranger's address must not hold up the peer's mail.
            if unreached.fault != "refused":
                raise

    async def say_farewell(self) -> None:
        await self._leave(with_parcels=False)

    async def _leave(self, with_parcels: bool, **fields: Any) -> None:
        carrier = self._carrier
        async with self._one_at_a_time:
            outgoing = await carrier.pack(self._link.link_id, "fallback", with_parcels=with_parcels, **fields)
            link, batch = outgoing.link, outgoing.envelope.batch
            has_nothing_to_say = with_parcels and not fields and not (batch and batch.parcels)
            if has_nothing_to_say or not (link.peer_on_relay and link.peer_key):
                return
            await self._relay.leave(link.peer_on_relay, _subject_for(link.peer_key), carrier.sealed(outgoing))
            if batch and batch.parcels:
                note = partial(departures.note_relayed, link_id=link.link_id, batch=batch)
                await carrier.store.write(note, link.space_id, quick=True)
                self._ask_at, self._asking_seconds = time.monotonic() + _FIRST_ASKING_SECONDS, _FIRST_ASKING_SECONDS

    async def _again_and_again(self, task: str, once: Callable[[], Awaitable[None]]) -> None:
        pauses = Pauses()
        while True:
            try:
                await once()
            except Unreached as unreached:
                if pauses.failures:
                    await self._note_fault(task, unreached.fault)
                await pauses.after_failure()
            else:
                pauses.failures = 0
                await self._note_fault(task, None)

    async def _note_fault(self, task: str, fault: CallFault | None) -> None:
        if task not in self._faults or self._faults[task] != fault:
            self._faults[task] = fault
            note = partial(
                links.note_relay_fault, link=self._link, fault=next(filter(None, self._faults.values()), None)
            )
            await self._carrier.store.write(note, self._link.space_id, quick=True)


def _may_be_taken_later(fault: Unreached | WaypostError) -> bool:
    if isinstance(fault, WaypostError):
        return fault.retryable
    # The relay answers so for a piece that it lacks, and for one whose id is malformed. Neither will change.
    return fault.http_status not in (404, 400)


def _has_direct_contact(link: Link, since: str) -> bool:
    return link.last_path == "direct" and (link.last_contact_at or "") >= since
