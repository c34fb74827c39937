"""Admitting the admin or a person: by the admin secret, a password, a link, an invitation or a sign-in's cookie."""

import asyncio
import re
from contextlib import suppress

from waypost.contract.errors import Code, WaypostError
from waypost.contract.invitations.inviting import Accept
from waypost.core.identity import sign_ins
from waypost.core.identity.callers import OWNER_HANDLE, Admin
from waypost.core.identity.sign_ins import Credentials, NewSignIn
from waypost.core.invitations import people
from waypost.core.invitations.people import Offer
from waypost.core.people import accounts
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
        # More than one address may fail, so that no single stranger can lock a person out.
        self._name_limit = FailureLimit("failed sign-ins", 20, "with this name")
        # A page asks several times as it loads, and reloading a dead link must not keep anyone from signing in.
        self._page_limit = FailureLimit("dead invitation links", 60)

    async def by_secret(self, secret: str) -> Admin:
        return await self._store.read(lambda tx: sign_ins.by_secret(tx, secret), quick=True)

    async def by_cookie(self, cookie: str) -> Admin:
        return await self._store.read(lambda tx: sign_ins.by_cookie(tx, cookie), quick=True)

    async def by_id(self, sign_in_id: str) -> Admin:
        return await self._store.read(lambda tx: sign_ins.by_id(tx, sign_in_id), quick=True)

    async def has_password(self) -> bool:
        """Whether the admin has one."""
        return (await self._store.read(sign_ins.credentials, quick=True)).password_hash is not None

    async def has_people(self) -> bool:
        return await self._store.read(accounts.has_people, quick=True)

    async def start(self, secret_or_password: str, address: str, name: str = "") -> NewSignIn:
        """Without a name, or with `owner`, it is the admin who signs in."""
        if accounts.name_key(name) not in ("", OWNER_HANDLE):
            wrong = WaypostError(Code.UNAUTHENTICATED, "The name or the password is wrong.").because("wrong_name")
            proven = await self._prove(name, secret_or_password, address, wrong)
            return await self._store.write(
                lambda tx: sign_ins.start(tx, proven.fingerprint, proven.person_id), None, quick=True
            )
        with self._limit.trying(address):
            current = await self._store.read(sign_ins.credentials, quick=True)
            given = secret_or_password
            if not (current.is_secret(given) or await asyncio.to_thread(current.is_password, given)):
                raise WaypostError(Code.UNAUTHENTICATED, "That is neither the admin secret nor the password.")
        return await self._store.write(lambda tx: sign_ins.start(tx, current.fingerprint), None, quick=True)

    async def _prove(self, name: str, password: str, address: str, wrong: WaypostError) -> Credentials:
        with self._limit.trying(address), self._name_limit.trying(accounts.name_key(name)):
            theirs = await self._store.read(lambda tx: accounts.credentials_of(tx, name), quick=True)
            if not await asyncio.to_thread(theirs.is_password, password):
                raise wrong
        return theirs

    async def offer(self, code: str, address: str, *, to_show: bool = False) -> Offer:
        with (self._page_limit if to_show else self._limit).trying(address):
            return await self._store.read(lambda tx: people.offer(tx, code), quick=True)

    async def start_by_invitation(self, request: Accept, address: str) -> NewSignIn:
        offer = await self.offer(request.code, address)
        if offer.role and await self._store.read(lambda tx: accounts.named(tx, request.name), quick=True):
            proven = await self._prove(request.name, request.password, address, people.name_taken())
            return await self._store.write(lambda tx: people.join_as_known(tx, request.code, proven), offer.space_id)
        digest = await asyncio.to_thread(sign_ins.hash_of, request.password)
        return await self._store.write(lambda tx: people.join_as_new(tx, request, digest), offer.space_id)

    async def start_by_link(self, code: str, address: str) -> NewSignIn:
        with self._limit.trying(address):
            return await self._store.write(lambda tx: sign_ins.start_by_link(tx, code), None, quick=True)

    async def end(self, admin: Admin) -> None:
        if sign_in_id := admin.sign_in_id:
            await self._store.write(lambda tx: sign_ins.end(tx, sign_in_id), None, quick=True)

    async def wait_for_change(self, admin: Admin) -> None:
        """Until the sign-in ends, or its person's roles change.

        A sign-in that can't be checked, because the database is unreachable, counts as ended.
        """
        with self._store.notifier.watch([sign_ins.SIGN_INS_CHANGED]) as watch, suppress(WaypostError):
            while (await self.by_id(admin.sign_in_id or "")).standings == admin.standings:
                await watch.changed(_RECHECK_SECONDS)
