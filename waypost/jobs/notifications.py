"""Tells the owner of new mail at each of their addresses. It follows their inbox, so a send does no work for it."""

from functools import partial

from waypost.core.integrations.notifications import due
from waypost.core.integrations.notifications.channels import CHANNELS_CHANGED
from waypost.jobs.following import follow_each, until_due
from waypost.store.store import Store
from waypost.store.tables.notifications import Channel

_REST_SECONDS = 0.25


async def run(store: Store) -> None:
    await follow_each(store, CHANNELS_CHANGED, due.every_channel, _follow)


async def _follow(store: Store, channel: Channel) -> None:
    from waypost.outbound.notification import send

    next_due_at = partial(due.next_due_at, channel_id=channel.channel_id)
    with store.notifier.watch(await store.read(partial(due.signals, channel=channel))) as watch:
        while await until_due(store, watch, next_due_at, _REST_SECONDS):
            if claim := await store.write(partial(due.begin, channel_id=channel.channel_id), channel.space_id):
                fault = await send(channel.url, *claim.notification)
                await store.write(partial(due.end, claim=claim, fault=fault), channel.space_id)
