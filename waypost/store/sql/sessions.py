"""An ordinary SQLModel Session inside one of the store's transactions, for custom tables."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cached_property
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session

from waypost.store.engine import Engine
from waypost.store.sql.transaction import Transaction

Result = TypeVar("Result")


class _Borrowed:
    """A DB-API connection whose transaction belongs to the store, so that SQLAlchemy can't end it."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def _do_nothing(self, *_: Any) -> None: ...

    # SQLAlchemy takes each loan for a new connection, and would add another psycopg notice handler each time.
    commit = rollback = close = add_notice_handler = _do_nothing


_borrowed: ContextVar[_Borrowed] = ContextVar("borrowed")


class Sessions:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @cached_property
    def _lender(self) -> sqlalchemy.Engine:
        return self._engine.for_sqlalchemy(_borrowed.get)

    def run(self, tx: Transaction, work: Callable[[Session], Result]) -> Result:
        """The Session's own `commit` and `rollback` end a savepoint. What it returns stays readable afterwards."""
        if tx.held:
            tx.held.write()
        _borrowed.set(_Borrowed(self._engine.as_dbapi(tx.connection)))
        # The writer can't see what a Session changes, so after any fault it must roll back.
        tx.writes += 1
        try:
            with (
                self._lender.begin() as connection,
                Session(connection, join_transaction_mode="create_savepoint", expire_on_commit=False) as session,
            ):
                result = work(session)
                session.commit()
                return result
        except DBAPIError as fault:
            cause = fault.orig
            # A write inside a read is the caller's mistake, and trying again won't help.
            is_mistake = isinstance(cause, self._engine.read_only_fault)
            if isinstance(cause, Exception) and self._engine.is_outage(cause) and not is_mistake:
                raise cause from None
            raise
