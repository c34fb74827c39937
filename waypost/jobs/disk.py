"""Tells the owner, once each time, that the disk has fallen below the free-space floor."""

import asyncio
from functools import partial

from waypost.core.mail import notices
from waypost.core.runtime import server_values
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.identity import Space

_TOLD = "told_of_low_space"


async def run(store: Store) -> None:
    was_low = await store.read(lambda tx: server_values.get(tx, _TOLD) is not None, quick=True)
    while True:
        is_low = not store.has_room()
        if is_low != was_low:
            await store.write(partial(_record, is_low=is_low, free_mb=store.free_bytes() >> 20), None)
            was_low = is_low
        await asyncio.sleep(1)


def _record(tx: Transaction, is_low: bool, free_mb: int) -> None:
    floor_mb = tx.settings.min_free_mb
    for space in tx.find(Space) if is_low and server_values.get(tx, _TOLD) is None else []:
        notices.send(
            tx,
            space,
            space.owner_id,
            "low_space",
            "The server's disk is nearly full",
            f"{free_mb:,} MB are free, and the floor is {floor_mb:,} MB. Agents' writes are refused until there is "
            "room again. Nothing that was stored is lost, and reading goes on.",
            free_mb=free_mb,
            floor_mb=floor_mb,
        )
    server_values.put(tx, _TOLD, tx.now if is_low else None)
