"""Admitting an agent by its token, and recording that the token is in use."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from waypost.contract.errors import WaypostError
from waypost.core.identity import access, tokens
from waypost.core.identity.access import TokenLookup
from waypost.core.identity.callers import Principal
from waypost.core.seats import binding
from waypost.core.seats.binding import Arrival
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store

_RECORD_USE_EVERY_SECONDS = 60
_FIRST_USE_SECONDS = 1


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store = store
        # The tokens seen in the present minute, by digest and by how they came. Their use is already recorded, and
        # a seat's key was checked: the same token with another key, or with none, is not found here.
        self._recent: dict[tuple[str, Arrival | None], TokenLookup] = {}
        self._forget_at = 0.0
        self._recordings: set[asyncio.Task[None]] = set()

    def recent_holder(self, token: str, arrival: Arrival | None) -> Principal | None:
        """Who held this token in the last minute, from memory. Its rights never change, but it may have been revoked.

        So use the result only to call an operation, whose transaction checks the token again. Call `authenticate`
        before giving any other answer.
        """
        lookup = self._recall(access.digest_of(token), arrival)
        return lookup.principal if lookup and lookup.secret_is_permanent else None

    def _recall(self, digest: str, arrival: Arrival | None) -> TokenLookup | None:
        if time.monotonic() > self._forget_at:
            self._recent, self._forget_at = {}, time.monotonic() + _RECORD_USE_EVERY_SECONDS
        return self._recent.get((digest, arrival))

    async def authenticate(self, token: str, arrival: Arrival | None) -> Principal:
        if not token.strip():
            raise access.no_token()
        digest = access.digest_of(token)
        was_admitted = self._recall(digest, arrival) is not None

        def look_up(tx: Transaction) -> TokenLookup:
            found = access.by_digest(tx, digest)
            if not was_admitted:
                binding.require_key(tx, found.principal.token_id or "", arrival)
            return found._replace(principal=replace(found.principal, origin=arrival.origin)) if arrival else found

        lookup = await self._store.read(look_up, quick=True)
        principal, is_on_record = lookup.principal, self._recall(digest, arrival) is not None
        self._recent[digest, arrival] = lookup
        if not (lookup.was_used and is_on_record):
            recording = asyncio.create_task(self._record_use(principal, arrival))
            self._recordings.add(recording)
            recording.add_done_callback(self._recordings.discard)
            if not lookup.was_used:
                # The owner should see a first call by the time it is answered, but a read can't wait on a held lock.
                await asyncio.wait([recording], timeout=_FIRST_USE_SECONDS)
        return principal

    async def _record_use(self, principal: Principal, arrival: Arrival | None) -> None:
        def record(tx: Transaction) -> None:
            tokens.record_use(tx, principal.token_id or "")
            if arrival:
                binding.record_call(tx, principal.token_id or "", arrival)
            tx.signals.add(principal.space_id)

        # Failing to record the use, as on a full disk, must not fail the call itself.
        with suppress(WaypostError):
            await self._store.write(record, principal.space_id, quick=True)
