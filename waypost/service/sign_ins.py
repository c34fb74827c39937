"""Admitting the owner: by the admin secret, a password, a one-time link or a sign-in's cookie."""

import asyncio
import re
from contextlib import suppress

from waypost.contract.errors import Code, WaypostError
from waypost.core.identity import sign_ins
from waypost.core.identity.callers import Admin
from waypost.core.identity.sign_ins import NewSignIn
from waypost.service.failure_limit import FailureLimit
from waypost.store.store import Store

# A sign-in also ends when it expires or the secret file is replaced. Neither signals a change, so it is polled too.
_RECHECK_SECONDS = 1
# Browsers read `//host` and `/\host` as other sites, and drop control characters before they look.
_OWN_PAGE = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f\\]*")


def page_after_sign_in(wanted: str) -> str:
    """The page that was asked for, unless it is another site's."""
    return wanted if _OWN_PAGE.fullmatch(wanted) else "/"


class SignIns:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._limit = FailureLimit("failed sign-ins")

    async def by_secret(self, secret: str) -> Admin:
        return await self._store.read(lambda tx: sign_ins.by_secret(tx, secret), quick=True)

    async def by_cookie(self, cookie: str) -> Admin:
        return await self._store.read(lambda tx: sign_ins.by_cookie(tx, cookie), quick=True)

    async def by_id(self, sign_in_id: str) -> Admin:
        return await self._store.read(lambda tx: sign_ins.by_id(tx, sign_in_id), quick=True)

    async def start(self, secret_or_password: str, address: str) -> NewSignIn:
        with self._limit.trying(address):
            current = await self._store.read(sign_ins.credentials, quick=True)
            given = secret_or_password
            if not (current.is_secret(given) or await asyncio.to_thread(current.is_password, given)):
                raise WaypostError(Code.UNAUTHENTICATED, "That is neither the admin secret nor the password.")
        return await self._store.write(lambda tx: sign_ins.start(tx, current.fingerprint), None, quick=True)

    async def start_by_link(self, code: str, address: str) -> NewSignIn:
        with self._limit.trying(address):
            return await self._store.write(lambda tx: sign_ins.start_by_link(tx, code), None, quick=True)

    async def end(self, admin: Admin) -> None:
        if sign_in_id := admin.sign_in_id:
            await self._store.write(lambda tx: sign_ins.end(tx, sign_in_id), None, quick=True)

    async def wait_for_end(self, sign_in_id: str) -> None:
        """A sign-in that can't be checked, because the database is unreachable, counts as ended."""
        with self._store.notifier.watch([sign_ins.SIGN_INS_CHANGED]) as watch, suppress(WaypostError):
            while await self.by_id(sign_in_id):
                await watch.changed(_RECHECK_SECONDS)
