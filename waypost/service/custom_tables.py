"""How a page reaches the tables that its authors added in `waypost/custom/`."""

import importlib
from collections.abc import Callable
from typing import TypeVar

from sqlmodel import Session

from waypost.contract.operations.operation import Role
from waypost.core.identity import access
from waypost.core.identity.callers import Admin
from waypost.core.people import roles
from waypost.store.sql.sessions import Sessions
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store, no_room

# Declares the tables before the store opens, so that it can tell if one lacks its migration.
importlib.import_module("waypost.custom")

Result = TypeVar("Result")


class CustomTables:
    """`work` runs in a thread, in a transaction that has checked the sign-in and its role in the Space."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sessions = Sessions(store.engine)

    async def read(self, admin: Admin, space_id: str, role: Role, work: Callable[[Session], Result]) -> Result:
        return await self._store.read(lambda tx: self._run(tx, admin, space_id, role, work))

    async def write(self, admin: Admin, space_id: str, role: Role, work: Callable[[Session], Result]) -> Result:
        """The Space's open pages refresh after the commit."""

        def write(tx: Transaction) -> Result:
            result = self._run(tx, admin, space_id, role, work)
            tx.signals.add(space_id)
            return result

        if not self._store.has_room():
            raise no_room()
        # A Session marks its objects as stored, so it would skip them if another write's fault made it run again.
        return await self._store.write(write, space_id, alone=True)

    def _run(
        self, tx: Transaction, admin: Admin, space_id: str, role: Role, work: Callable[[Session], Result]
    ) -> Result:
        access.recheck(tx, admin)
        roles.require(admin.role_in(space_id), role)
        return self._sessions.run(tx, work)
