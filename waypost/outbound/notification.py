"""Notifications through Apprise, the `notify` extra."""

import asyncio
from contextlib import suppress
from typing import Any

from anyio import to_thread

from waypost.contract.errors import invalid
from waypost.contract.owner.notifications import SEND_SECONDS


def label_of(url: str) -> str:
    return str(_service_at(url).service_name)


async def send(url: str, title: str, body: str) -> bool:
    """Whether the service accepted it."""

    def notify() -> bool:
        service = _service_at(url)
        import apprise

        # Saying that it is plain text makes Apprise escape it for services that read HTML or Markdown.
        return bool(apprise.Apprise(service).notify(body, title, body_format=apprise.NotifyFormat.TEXT))

    with suppress(TimeoutError):
        async with asyncio.timeout(SEND_SECONDS):
            # Use anyio's threads. asyncio's pool is small and serves file I/O, and a slow service there would delay our
            # exit.
            return await to_thread.run_sync(notify, abandon_on_cancel=True)
    return False


def _service_at(url: str) -> Any:
    try:
        import apprise
    except ImportError:
        raise invalid("Notifications need the `notify` extra. Install waypost[notify], then restart.").because(
            "needs_extra", extra="notify"
        ) from None
    service = apprise.Apprise.instantiate(url)
    if service is None:
        raise invalid(
            "`url` is no address that Apprise can use. Write one such as ntfys://ntfy.example.com/TOPIC."
        ).because("bad_notification_address")
    return service
