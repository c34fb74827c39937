"""Notifications through Apprise, the `notify` extra."""

import asyncio
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from anyio import to_thread

from waypost.contract.errors import forbidden, invalid
from waypost.contract.owner.notifications import SEND_SECONDS, Fault

# Apprise calls each of these services at its own fixed host; and the others at the host in the address.
_HOSTED = ("tgram", "slack", "discord", "pover", "feishu", "lark", "wecombot", "dingtalk", "schan")
_SELF_HOSTED = ("ntfy", "gotify", "bark", "json", "mailto")
_PUBLIC_HOSTS = ("ntfy.sh", "api.day.app")
# Apprise's services report an HTTP status as `error=404`, and an SMTP reply as `(535, …)`. The first that fits counts.
_SIGNS: dict[Fault, str] = {
    "sign_in": r"error=40[13]\b|\(53[045], ",
    "not_found": r"error=(404|410)\b|\(55[013], ",
    "busy": r"error=429\b|\(4\d\d, ",
    "broken": r"error=5\d\d\b",
    "refused": r"error=\d|\(5\d\d, ",
    "certificate": "CERTIFICATE_VERIFY_FAILED",
    "timeout": "timed out",
    "unreachable": "Socket Exception",
}


def require_outside(url: str, allowed_hosts: list[str]) -> None:
    """For anyone but the admin. Apprise calls any host that an address names, and its options can name local files."""
    service, scheme = _service_at(url), url.partition("://")[0].lower()
    hosts = {*_PUBLIC_HOSTS, *(host.lower() for host in allowed_hosts)}
    host = str(service.host).lower()
    is_listed = scheme.removesuffix("s") in _SELF_HOSTED and not hosts.isdisjoint((host, f"{host}:{service.port}"))
    if "?" in url or not (scheme in _HOSTED or is_listed):
        raise forbidden(
            f"Your address can have no `?` options, and must be at {', '.join(_PUBLIC_HOSTS)}, at a host that the "
            f"admin lists in WAYPOST_WEBHOOK_ALLOW_HOSTS, or begin with one of {', '.join(_HOSTED)}."
        ).because("address_not_listed", hosts=", ".join(_PUBLIC_HOSTS), services=", ".join(_HOSTED))


def label_of(url: str) -> str:
    return str(_service_at(url).service_name)


async def send(url: str, title: str, body: str) -> Fault | None:
    """Why the service did not accept it, or None if it did."""

    def notify() -> Fault | None:
        service = _service_at(url)
        import apprise

        # Saying that it is plain text makes Apprise escape it for services that read HTML or Markdown.
        text = apprise.NotifyFormat.TEXT
        with apprise.Apprise(service).notify(body, title, body_format=text, log_level=logging.DEBUG) as result:
            return None if result else _fault_in(result.logs())

    with suppress(TimeoutError):
        async with asyncio.timeout(SEND_SECONDS):
            # Use anyio's threads. asyncio's pool is small and serves file I/O, and a slow service there would delay our
            # exit.
            return await to_thread.run_sync(notify, abandon_on_cancel=True)
    return "timeout"


def _fault_in(entries: Iterable[Any]) -> Fault:
    """Apprise gives the cause only in its log lines. They may quote the address, so only their kind is kept."""
    reports = "\n".join(
        entry.message for entry in entries if entry.level != "DEBUG" or entry.message.startswith("Socket Exception:")
    )
    for fault, sign in _SIGNS.items():
        if re.search(sign, reports):
            return fault
    return "refused"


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
