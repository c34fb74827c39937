"""What an engine does apart from serving calls: changing the schema, whole copies, checks and scrubbing."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

import sqlalchemy

from waypost.settings import Settings
from waypost.store.encryption.keys import Keys
from waypost.store.engine import Engine
from waypost.store.sql.transaction import Transaction


class Upkeep(ABC):
    """Every method blocks, and most take time in proportion to the store's size."""

    engine: Engine

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[sqlalchemy.Connection]:
        """A read transaction that sees the store as of one moment, and holds up no writer."""

    def beginning_long_read(self) -> AbstractContextManager[None]:
        """Wrap the first read of a snapshot beside a running server, which is too long to be tried again."""
        return nullcontext()

    @abstractmethod
    def short_write(self) -> AbstractContextManager[sqlalchemy.Connection]:
        """A write transaction beside a running server, for rows that belong to no Space."""

    @abstractmethod
    def overhaul(self) -> AbstractContextManager[sqlalchemy.Connection]:
        """One transaction that covers the schema too, and shuts out every other writer."""

    @abstractmethod
    def copy_before_migration(self, revision: str) -> None: ...

    def compact(self) -> None:  # noqa: B027
        """Rebuild a database that an earlier version made, once, so that it can give room back from then on."""

    @abstractmethod
    def scrub(self, tables: list[str]) -> None:
        """Remove what deleted rows, of these tables at least, have left behind."""

    def remove_from_copies(self, blob_ids: list[str]) -> None:  # noqa: B027
        """Take these files' names and types out of each copy from before an upgrade, which otherwise stays."""

    def try_to_empty_log(self) -> bool:
        """Whether old versions of rows are gone from a log in the data folder. It gives up rather than wait."""
        return True

    @abstractmethod
    def key_id(self) -> str | None:
        """Of the key that the database is encrypted with, if any."""

    @abstractmethod
    def change_key(self, keys: Keys) -> None:
        """Encrypt the database with the current key, if it isn't yet. No server may be running."""

    @abstractmethod
    def damage(self, tx: Transaction) -> Iterator[str]:
        """What the engine itself finds wrong with its files."""

    @abstractmethod
    def interrupt(self) -> None:
        """From any thread: end the work that a stopping server must not wait for."""

    def transaction(self, connection: sqlalchemy.Connection, settings: Settings) -> Transaction:
        """A `Transaction` on the connection of `snapshot` or `overhaul`, so that the rules in core/ can run there."""
        return Transaction(self.engine, connection.connection.driver_connection, settings)
