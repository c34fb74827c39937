"""What the rest of Waypost needs from a database engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import sqlalchemy
from sqlalchemy import ClauseElement, Dialect

from waypost.store import clock
from waypost.store.encryption.keys import Key
from waypost.store.notifier import Notifier
from waypost.store.search.index import SearchIndex
from waypost.store.sql.compiling import Compiled, Repeated, compile_statement

if TYPE_CHECKING:
    from waypost.store.sql.transaction import Transaction

# A driver's connection in autocommit mode, with `execute`, `cursor` and `close`.
Connection = Any

# How long a call waits while another program holds SQLite's lock, and how often it tries meanwhile.
LOCK_PATIENCE_SECONDS = 5
LOCK_RETRY_SECONDS = 0.02


class Engine(ABC):
    dialect: Dialect
    # True if statements never wait on the network, so that quick ones may run on the event loop.
    is_local: bool
    search: SearchIndex
    # What may still hold erased text after a scrub, for the owner to know.
    beyond_scrubbing = ""
    # What the driver raises at a write inside a read.
    read_only_fault: type[Exception]

    def __init__(self, key: Key | None) -> None:
        self.key = key
        self.opened_at = clock.now()
        self._compiled: WeakKeyDictionary[ClauseElement, Compiled] = WeakKeyDictionary()

    def compiled(self, statement: ClauseElement) -> Compiled:
        try:
            return self._compiled[statement]
        except KeyError:
            compiled = self._compiled[statement] = compile_statement(statement, self.dialect)
            return compiled

    @abstractmethod
    def connect(self) -> Connection: ...

    def connect_reader(self) -> Connection:
        return self.connect()

    @abstractmethod
    def as_dbapi(self, connection: Connection) -> Any:
        """The same connection, as SQLAlchemy can use it."""

    @abstractmethod
    def for_sqlalchemy(self, connect: Callable[[], Any]) -> sqlalchemy.Engine:
        """SQLAlchemy's engine, with no pool, over the DB-API connections that `connect` gives."""

    @abstractmethod
    def begin_read(self, connection: Connection) -> None:
        """Every statement until the end sees one snapshot."""

    @abstractmethod
    def begin_write(self, connection: Connection, space_ids: Iterable[str | None]) -> None:
        """Shut out every other writer of these Spaces. None stands for the whole store."""

    @abstractmethod
    def commit(self, tx: "Transaction") -> None:
        """Tell other servers of the transaction's signals, and make it durable."""

    @abstractmethod
    def rollback(self, connection: Connection) -> None: ...

    @abstractmethod
    def is_outage(self, fault: Exception) -> bool:
        """Whether the fault is the storage's (full, away, locked), so that the call may be tried again."""

    def is_locked_out(self, fault: Exception) -> bool:
        """Whether another program holds a lock, and the engine has left the waiting to its caller."""
        return False

    def may_be_torn(self, fault: Exception) -> bool:
        """Whether a read may have met a page in the instant that it was being written, so that a second try is due."""
        return False

    def write_together(self, connection: Connection, writes: list[Repeated]) -> None:
        """Each is an INSERT or UPDATE of one row, and none depends on what another writes to a different table."""
        for compiled, sets in writes:
            connection.cursor().executemany(compiled.sql, sets)

    def read_together(self, connection: Connection, queries: list[Repeated]) -> list[list[list[Any]]]:
        """For each query and each of its sets of parameters, the rows."""
        return [[connection.execute(compiled.sql, each).fetchall() for each in sets] for compiled, sets in queries]

    @abstractmethod
    def changed_rows(self, cursor: Any) -> int: ...

    @abstractmethod
    def size_bytes(self, tx: "Transaction") -> int: ...

    def release_room(self, tx: "Transaction", pages: int) -> int:
        """Give so many free pages back to the file system, if the engine can. Returns how many are left."""
        return 0

    def starting(self) -> AbstractContextManager[Callable[[], bool]]:
        """Held by one starting server at a time. It gives a function that says whether other servers are running."""
        return nullcontext(lambda: False)

    async def relay_signals(self, notifier: Notifier) -> None:  # noqa: B027
        """Runs while the store is open, passing on what other servers signal."""

    @abstractmethod
    def close(self) -> None: ...
