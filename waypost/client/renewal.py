"""Keeping a seat's certificate, and its server's addresses, up to date. Its key stays the same."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waypost.client.connection import data_of, timeouts
from waypost.client.errors import LocalError
from waypost.client.files import replacing
from waypost.client.profiles import config_dir, is_unused_seat, saved_profiles
from waypost.contract.errors import WaypostError
from waypost.contract.light.deferred import LoadedOnUse

if TYPE_CHECKING:
    import httpx

    from waypost.contract.invitations import seats
else:
    seats = LoadedOnUse("invitations.seats")

_RENEW_EVERY_SECONDS = 24 * 3600
_LEAST_SECONDS_BETWEEN = 60
# The address has only just answered, and a hook may be waiting.
_TIMEOUT_SECONDS = 3


class Renewal:
    def __init__(self, certificate: str | Path) -> None:
        self._certificate = Path(certificate)
        # Those that the server named last time, to tell them from any that the user has added to a profile.
        self._addresses_file = self._certificate.with_suffix(".addresses")
        self._not_before = 0.0

    @staticmethod
    def mends(refusal: WaypostError) -> bool:
        return refusal.details.get("state") == seats.CERTIFICATE_ENDED

    def was_replaced(self) -> bool:
        """Whether a later join has deleted this certificate, while a program that had read its profile ran on."""
        return not self._certificate.exists() and is_unused_seat(self._certificate)

    def ask(self, http: httpx.Client | httpx.AsyncClient) -> Any:
        """The response, or for the async client its awaitable."""
        self._not_before = time.monotonic() + _LEAST_SECONDS_BETWEEN
        return http.request("POST", seats.RENEW_PATH, timeout=timeouts(_TIMEOUT_SECONDS, _TIMEOUT_SECONDS))

    def is_due(self, *, by_fallback: bool) -> bool:
        """A seat that needed a fallback asks sooner, since the server's addresses may have changed."""
        if time.monotonic() < self._not_before:
            return False
        try:
            # A clock that was set back gives a negative age.
            age = abs(time.time() - self._certificate.stat().st_mtime)
        except OSError:
            return False
        most = _LEAST_SECONDS_BETWEEN if by_fallback else _RENEW_EVERY_SECONDS
        return age > most and os.access(self._certificate.parent, os.W_OK)

    def keep_answer(self, response: httpx.Response, answered: str) -> list[str]:
        return self.keep(seats.Renewed.model_validate(data_of(response)), answered)

    def keep(self, renewed: seats.Renewed, answered: str) -> list[str]:
        """Returns the addresses to use from now on. The one that has just answered comes first."""
        from filelock import FileLock

        urls = list(dict.fromkeys([answered, *renewed.addresses]))
        try:
            with FileLock(config_dir() / "profiles.lock"):
                outdated = self._earlier_addresses()
                for profile in saved_profiles():
                    if profile.tls.client_cert and Path(profile.tls.client_cert) == self._certificate:
                        saved = [profile.url, *profile.fallback_urls]
                        urls += [url for url in saved if url not in outdated and url not in urls]
                        if urls != saved:
                            profile._replace(url=urls[0], fallback_urls=urls[1:]).save()
                _write(self._addresses_file, json.dumps(renewed.addresses))
                _write(self._certificate, renewed.certificate)
        except OSError as fault:
            raise LocalError(
                f"Can't save this seat's new certificate in {self._certificate.parent}: {fault.strerror}. "
                "Run `waypost whoami` where that folder can be written."
            ) from fault
        return urls

    def _earlier_addresses(self) -> list[str]:
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self._addresses_file.read_bytes())
        return []


def _write(path: Path, text: str) -> None:
    with replacing(path, 0o600) as file:
        file.write(text.encode())
