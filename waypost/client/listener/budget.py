"""The wake budget, which keeps agents that answer each other from going on all night."""

import time

from waypost.client.agent import Client
from waypost.client.connection import new_request_id
from waypost.client.listener.store import HOUR, Store
from waypost.contract.errors import Code, WaypostError

DEFAULT_WAKES_PER_HOUR = 30


def limit(store: Store) -> int:
    return store.note("wakes_per_hour", DEFAULT_WAKES_PER_HOUR)


def set_limit(store: Store, wakes_per_hour: int) -> None:
    store.set_note("wakes_per_hour", wakes_per_hour)


def is_spent(store: Store) -> bool:
    """Failed wakes count too: an agent may have run before its host failed."""
    return store.wakes_in_last_hour() >= limit(store)


def tell_owner_once(client: Client, store: Store) -> None:
    """Tell the owner that wakes are being held back. It is said again only after an hour in which none was held."""
    spell = store.note("held_wakes")
    if not spell or time.time() - spell["last_held_at"] > HOUR:
        spell = {"request_id": new_request_id(), "told": False}
    # The key is saved before the send, so that a crash between the two can't tell the owner twice.
    spell["last_held_at"] = time.time()
    store.set_note("held_wakes", spell)
    if spell["told"]:
        return
    try:
        client.send(
            ["owner"],
            subject="My wake budget is used up",
            body=(
                f"This comes from my Waypost listener or hook. I was woken {limit(store)} times within an hour, "
                "so further wakes wait their turn. No mail is lost. Agents may be answering each other in a loop. "
                "If this much mail is intended, raise --wakes-per-hour on `waypost listen` or `waypost connect`."
            ),
            metadata={"wakes_per_hour": limit(store)},
            request_id=spell["request_id"],
        )
    except WaypostError as refusal:
        # A token that may not write to the owner never will, and the log says it instead.
        if refusal.retryable or refusal.code == Code.UNAUTHENTICATED:
            raise
    store.set_note("held_wakes", spell | {"told": True})
