"""One link's tasks, from its making until its key is forgotten."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

from sqlalchemy.exc import NoResultFound

from waypost.core.links import departures, links
from waypost.jobs.runner import keep_running
from waypost.outbound.links.relay import Relay
from waypost.outbound.links.server import Unreached
from waypost.service.links.carrier import Carrier
from waypost.service.links.dialing import Dialer
from waypost.service.links.relaying import Relayer
from waypost.store import clock
from waypost.store.notifier import Watch
from waypost.store.tables.links import Link, LinkRelay

_LOOK_EVERY_SECONDS = 30
_LONGEST_FAREWELL_PAUSE_SECONDS = 3600


async def follow(carrier: Carrier, link_id: str) -> None:
    try:
        await _follow(carrier, link_id)
    except NoResultFound:
        # Removing a Space deletes its ended links, at whatever step they are.
        if await carrier.store.read(lambda tx: tx.get(Link, link_id=link_id)):
            raise


async def _follow(carrier: Carrier, link_id: str) -> None:
    store = carrier.store
    with store.notifier.watch([links.setup_of(link_id)]) as watch:
        while (link := await carrier.link(link_id)).private_key:
            relay = await store.read(partial(links.relay_of, link_id=link_id), quick=True)
            async with AsyncExitStack() as closing:
                ways = await _ways(carrier, link, relay, closing)
                if link.state in links.LIVE:
                    await _carry(carrier, link, ways, watch)
                else:
                    await _wind_up(carrier, link, ways)


async def _ways(
    carrier: Carrier, link: Link, relay: LinkRelay | None, closing: AsyncExitStack
) -> list[Dialer | Relayer]:
    ways: list[Dialer | Relayer] = [await closing.enter_async_context(Dialer(carrier, link))] if link.addresses else []
    if relay:
        allowed = carrier.store.settings.webhook_allow_hosts
        calls = Relay(relay.url, relay.token, relay.authority, relay.may_be_private, allowed)
        ways.append(Relayer(carrier, link, await closing.enter_async_context(calls)))
    return ways


async def _carry(carrier: Carrier, link: Link, ways: list[Dialer | Relayer], watch: Watch) -> None:
    """Until the link ends, or its way to the peer changes."""
    jobs: list[Callable[[], Awaitable[None]]] = [job for way in ways for job in (way.deliver, way.collect)]
    tasks = [asyncio.create_task(keep_running(job)) for job in jobs]
    tasks.append(asyncio.create_task(keep_running(_tidy, carrier, link)))
    try:
        await watch.changed(departures.KEPT_SECONDS)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _tidy(carrier: Carrier, link: Link) -> None:
    store, link_id = carrier.store, link.link_id
    while True:
        if await store.read(partial(links.has_lapsed, link_id=link_id), quick=True):
            await store.write(partial(links.end_if_lapsed, link_id=link_id), link.space_id)
        while await store.read(partial(departures.last_to_prune, link_id=link_id)):
            await store.write(partial(departures.prune, link_id=link_id), link.space_id)
        await asyncio.sleep(_LOOK_EVERY_SECONDS)


async def _wind_up(carrier: Carrier, link: Link, ways: list[Dialer | Relayer]) -> None:
    """The key is kept for as long as the peer may still need telling."""
    store, link_id, pause = carrier.store, link.link_id, 1
    forget_at = clock.seconds_of(link.ended_at or link.created_at) + departures.KEPT_SECONDS
    await links.fail_waiting(store, link)
    was_removed_here = link.fault is None
    while was_removed_here and ways and not any([await _has_told(way) for way in ways]) and time.time() < forget_at:
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_FAREWELL_PAUSE_SECONDS)
    await store.write(partial(links.forget_mail, link_id=link_id), link.space_id)
    # The side that invited can't dial, so it answers whoever calls.
    while link.invitation_id and (was_removed_here or link.fault == "code_lapsed") and time.time() < forget_at:
        await asyncio.sleep(_LONGEST_FAREWELL_PAUSE_SECONDS)
    await store.write(partial(links.forget_key, link_id=link_id), link.space_id)


async def _has_told(way: Dialer | Relayer) -> bool:
    try:
        await way.say_farewell()
    except Unreached as unreached:
        # Trying again would not help.
        return unreached.fault in ("refused", "not_allowed")
    return True
