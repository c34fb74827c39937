"""The open mailbox: its life cycle, who is calling, and the one way to call an operation."""

import importlib
import pkgutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from waypost import core
from waypost.contract import operations
from waypost.contract.errors import WaypostError
from waypost.contract.invitations.code import first_certificate
from waypost.contract.operations.operation import Input, Operation, Output
from waypost.contract.operations.people import CHANGE_PASSWORD
from waypost.core.identity import access, spaces
from waypost.core.identity.callers import Admin, Caller, Principal
from waypost.core.identity.sign_ins import admin_secret, credentials
from waypost.core.runtime import rules
from waypost.core.search import building
from waypost.core.seats.binding import Arrival
from waypost.core.tasks import lapsing
from waypost.jobs import runner
from waypost.service import refused_uploads
from waypost.service.cards import Cards
from waypost.service.custom_tables import CustomTables
from waypost.service.dispatcher import Dispatcher
from waypost.service.failure_limit import FailureLimit
from waypost.service.files import Files
from waypost.service.joining import Joining
from waypost.service.links.links import Links
from waypost.service.oauth import OAuth
from waypost.service.seats import Seats
from waypost.service.sign_ins import SignIns
from waypost.service.tokens import Tokens
from waypost.settings import MIN_SECRET_LENGTH, Settings, SetupError
from waypost.store.store import Store, no_room

# Each operation and each handler registers itself as its module is imported.
for _package in (operations, core):
    for _module in pkgutil.walk_packages(_package.__path__, f"{_package.__name__}."):
        importlib.import_module(_module.name)
rules.require_handlers()


class Service:
    def __init__(self, settings: Settings) -> None:
        """Locks and upgrades the store, or raises SetupError."""
        self.settings = settings
        self.store = Store(settings)
        building.at_start(self.store)
        self._dispatcher = Dispatcher(self.store)
        self.sign_ins = SignIns(self.store)
        # Whoever finds a tab that is signed in must not get to guess its password there.
        self._password_limit = FailureLimit("wrong passwords", counted="for this account")
        self.files = Files(self.store, self._dispatcher)
        self.tokens = Tokens(self.store)
        self.oauth = OAuth(self.store)
        self.joining = Joining(self.store)
        self.seats = Seats(self.store)
        self.links = Links(self.store, self._dispatcher, self.files)
        self.cards = Cards(self.store)
        self.custom_tables = CustomTables(self.store)
        self._prepare_folder()

    def _prepare_folder(self) -> None:
        folder = self.store.folder
        try:
            secret = admin_secret(self.settings) or folder.rotate_admin_secret()
            # The owner's commands call this address. Our own certificate is valid only for the public name. Without
            # one, the local port is nearer than any proxy.
            folder.record_address(self.settings.origin if self.settings.tls_cert else self.settings.local_origin)
            own = self.settings.tls_cert
            folder.record_certificate(own and first_certificate(own.read_text("latin-1")))
        except (OSError, UnicodeDecodeError) as fault:
            raise SetupError(f"Can't use the files in the data folder {folder.path}: {fault}.") from None
        if len(secret) < MIN_SECRET_LENGTH:
            raise SetupError(f"The secret in {folder.secret_file} needs {MIN_SECRET_LENGTH} characters or more.")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving it answers parked waits, finishes queued writes and closes the store."""
        try:
            await self.store.write(spaces.prepare_store, None)
            await self.store.write(lapsing.give_time_to_renew, None)
            async with runner.running(self.store), self.links.running():
                yield
        finally:
            self.release_waiters()
            await self.store.close()

    @property
    def is_stopping(self) -> bool:
        return self._dispatcher.is_stopping

    def release_waiters(self) -> None:
        self._dispatcher.release_waiters()

    def parked_waits(self, space_id: str) -> int:
        return self._dispatcher.parked[space_id]

    def free_bytes(self) -> int:
        return self.store.free_bytes()

    async def require_ready(self) -> None:
        """Raise unless the database answers and the disk has room."""
        await self.store.read(credentials, quick=True)
        if not self.store.has_room():
            raise no_room()

    def subscribe(self, callback: Callable[[set[str]], None]) -> None:
        """After each commit, call back with the ids of what changed. It is given no content."""
        self.store.notifier.subscribe(callback)

    async def call(self, caller: Caller, operation: Operation[Input, Output], request: Input) -> Output:
        if operation is CHANGE_PASSWORD and isinstance(caller, Admin) and caller.person_id:
            with self._password_limit.trying(caller.person_id):
                return await self._dispatcher.call(caller, operation, request)
        try:
            return await self._dispatcher.call(caller, operation, request)
        except WaypostError as refusal:
            if isinstance(caller, Principal):
                await refused_uploads.screen(self.store, self.files, caller, operation.name, request, refusal)
            raise

    async def as_owner(self, admin: Admin, space_id: str) -> Principal:
        """The caller as her own Actor in that Space. The admin's is its `owner`."""
        return access.in_person(admin, await self.store.read(lambda tx: spaces.get(tx, space_id), quick=True))

    async def recheck(self, caller: Caller) -> None:
        """Raise if the caller's token or sign-in has ended."""
        await self.store.read(lambda tx: access.recheck(tx, caller), quick=True)

    async def authenticate(self, token: str, arrival: Arrival | None = None) -> Principal:
        return await self.tokens.authenticate(token, arrival)
