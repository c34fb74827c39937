"""Asking the server whether this agent is the one to wake for a free task.

The server offers a task to one member a minute, and to each only once. So an agent asks only while it could be woken,
and an offer is kept until a wake has run for it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from waypost.client.agent import Client
from waypost.client.listener import budget
from waypost.client.listener.conversation import is_in_turn
from waypost.client.listener.store import Store
from waypost.client.profiles import Profile
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError

if TYPE_CHECKING:
    from waypost.client.asynchronous import AsyncClient

_LOOK_SECONDS = 0.25


def kept(store: Store) -> list[str]:
    """The id of the task that was offered, if there is one."""
    return store.note("offered_task", [])


def drop(store: Store, message_ids: list[str]) -> None:
    if set(kept(store)) & set(message_ids):
        store.set_note("offered_task", None)


def ask(client: Client, store: Store) -> None:
    if _is_free(store):
        with _unless_barred():
            _keep(store, client.await_offer().message_id)


def wait(
    profile: Profile,
    store: Store,
    may_wait: Callable[[], bool],
    *,
    seconds: float = limits.MAX_WAIT_SECONDS,
    or_mail: dict[str, Any] | None = None,
) -> None:
    """Wait for an offer, or for the mail that `or_mail` lists. It ends early once the agent is needed or at work."""
    # Imported here, because a hook that its host waits for has no time to load it.
    import asyncio

    is_free, pending = _is_free(store), store.pending()
    if not (is_free or or_mail):
        return

    def is_unchanged() -> bool:
        return may_wait() and _is_free(store) == is_free and store.pending() == pending

    async def await_offer(waiter: "AsyncClient") -> None:
        with _unless_barred():
            return _keep(store, (await waiter.await_offer(wait_seconds=seconds)).message_id)
        await asyncio.sleep(seconds)

    async def race() -> None:
        async with profile.async_client() as waiter:
            waits: list[asyncio.Task[Any]] = [asyncio.create_task(await_offer(waiter))] if is_free else []
            if or_mail:
                waits.append(asyncio.create_task(waiter.list_mail(**or_mail, limit=1, wait_seconds=seconds)))
            while is_unchanged() and not any(each.done() for each in waits):
                await asyncio.wait(waits, timeout=_LOOK_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            # Cancelling hangs up, and the server then offers the task to another.
            for each in waits:
                each.cancel()
            for outcome in await asyncio.gather(*waits, return_exceptions=True):
                if isinstance(outcome, Exception):
                    raise outcome

    asyncio.run(race())


def _is_free(store: Store) -> bool:
    return not (store.pending() or kept(store) or is_in_turn(store) or budget.is_spent(store))


def _keep(store: Store, message_id: str | None) -> None:
    if message_id:
        store.set_note("offered_task", [message_id])


@contextmanager
def _unless_barred() -> Iterator[None]:
    """The token may not claim, or the server is a release that has no claims. Mail still wakes the agent."""
    try:
        yield
    except WaypostError as refusal:
        if refusal.code not in (Code.FORBIDDEN, Code.NOT_FOUND):
            raise
