"""The open mailbox: its life cycle, who is calling, and the one way to call an operation."""

import asyncio
import importlib
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from waypost import core
from waypost.contract.errors import WaypostError
from waypost.contract.operations.operation import Input, Operation, Output
from waypost.core import access, spaces
from waypost.core.callers import Admin, Caller, Principal
from waypost.core.sign_ins import admin_secret
from waypost.jobs import runner
from waypost.service.dispatcher import Dispatcher
from waypost.service.files import Files
from waypost.service.sign_ins import SignIns
from waypost.settings import MIN_SECRET_LENGTH, Settings, SetupError
from waypost.store.store import Store
from waypost.store.tables.identity import Token
from waypost.store.transaction import Transaction

_TO_THE_MINUTE = slice(len("2000-01-01T00:00"))

# Each handler registers itself as its module is imported.
for _module in pkgutil.walk_packages(core.__path__, f"{core.__name__}."):
    importlib.import_module(_module.name)


class Service:
    def __init__(self, settings: Settings) -> None:
        """Locks and upgrades the store, or raises SetupError."""
        self.settings = settings
        self.store = Store(settings)
        self._dispatcher = Dispatcher(self.store)
        self.sign_ins = SignIns(self.store)
        self.files = Files(self.store, self._dispatcher)
        self._recording_use: dict[str | None, asyncio.Task[None]] = {}
        self._prepare_folder()

    def _prepare_folder(self) -> None:
        folder = self.store.folder
        try:
            secret = admin_secret(self.settings) or folder.rotate_admin_secret()
            # A certificate names the public host; behind a proxy, the port itself is the shortest way.
            folder.record_address(self.settings.origin if self.settings.tls_cert else self.settings.local_origin)
        except (OSError, UnicodeDecodeError) as fault:
            raise SetupError(f"Can't use the files in the data folder {folder.path}: {fault}.") from None
        if len(secret) < MIN_SECRET_LENGTH:
            raise SetupError(f"The secret in {folder.secret_file} needs {MIN_SECRET_LENGTH} characters or more.")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving it answers parked waits, finishes queued writes and closes the store."""
        try:
            await self.store.write(spaces.prepare_store, None)
            async with runner.running(self.store):
                yield
        finally:
            self.release_waiters()
            await self.store.close()

    def release_waiters(self) -> None:
        self._dispatcher.release_waiters()

    async def call(self, caller: Caller, operation: Operation[Input, Output], request: Input) -> Output:
        return await self._dispatcher.call(caller, operation, request)

    async def as_owner(self, admin: Admin, space_id: str) -> Principal:
        return access.as_owner(admin, await self.store.read(lambda tx: spaces.get(tx, space_id), quick=True))

    async def authenticate(self, token: str) -> Principal:
        digest = access.digest_of(token.strip())

        def look_up(tx: Transaction) -> tuple[Principal, str | None, str]:
            return *access.by_digest(tx, digest), tx.now

        principal, last_used_at, now = await self.store.read(look_up, quick=True)
        if last_used_at is None:
            await self._record_use(principal)
        elif last_used_at[_TO_THE_MINUTE] != now[_TO_THE_MINUTE] and principal.token_id not in self._recording_use:
            self._recording_use[principal.token_id] = asyncio.create_task(self._record_use(principal))
        return principal

    async def _record_use(self, principal: Principal) -> None:
        def record(tx: Transaction) -> None:
            tx.update(Token, {"token_id": principal.token_id}, last_used_at=tx.now)
            tx.signals.add(principal.space_id)

        # Reading must go on when the disk is full.
        with suppress(WaypostError):
            await self.store.write(record, principal.space_id, quick=True)
        self._recording_use.pop(principal.token_id, None)
