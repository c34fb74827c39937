"""Reading a store as it stands at one moment, beside any server."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, inspect, select

from waypost.data_folder import DataFolder
from waypost.settings import Settings, SetupError
from waypost.store import migrations
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.opening import explaining_database_faults, open_blobs, open_database
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import IS_FILES_CONTENT, blobs, small_files
from waypost.store.upkeep import Upkeep

# Called with how much is done so far, and the total: of bytes, files or messages.
Progress = Callable[[int, int], None]

# An upload that has expired may have been swept.
_has_bytes = (blobs.c.state == "sealed") | ((blobs.c.state == "uploaded") & (blobs.c.expires_at > bindparam("now")))
_FILE_COUNT = select(func.count()).select_from(blobs).where(_has_bytes)
_SMALL_FILES = (
    select(*blobs.c["blob_id", "sha256"], small_files.c.content)
    .select_from(blobs.outerjoin(small_files, IS_FILES_CONTENT))
    .where(_has_bytes, blobs.c.stored_id.is_(None))
)
# Plain SQL gives the bytes as they are stored, where a query would fail at the first that it can't unpack.
_COMPRESSED_BODIES = "SELECT message_id, body FROM messages WHERE typeof(body) = 'blob'"


class StoredFile(NamedTuple):
    stored_id: str
    size_bytes: int
    sha256: str


class Snapshot(NamedTuple):
    upkeep: Upkeep
    blobs: BlobStore
    connection: Connection
    tx: Transaction
    revision: str
    # False for an older store, which has each file's bytes in the blob store under the file's own id.
    shares_bytes: bool

    def files(self, progress: Progress | None) -> Iterator[StoredFile]:
        """What must be in the blob store."""
        stored = select(self._stored_id, *blobs.c["size_bytes", "sha256"]).distinct()
        stored = stored.where(_has_bytes, self._stored_id.is_not(None))
        total = self.tx.scalar(select(func.coalesce(func.sum(stored.subquery().c.size_bytes), 0)), now=self.tx.now)
        done = 0
        with self.connection.execute(stored.execution_options(yield_per=1000), {"now": self.tx.now}) as rows:
            for file in map(StoredFile._make, rows):
                yield file
                done += file.size_bytes
                if progress:
                    progress(done, total)

    def file_count(self) -> int:
        return self.tx.scalar(_FILE_COUNT, now=self.tx.now)

    def damaged_small_files(self) -> Iterator[tuple[str, bool]]:
        """Each one's id, and whether the database has any bytes for it."""
        if self.shares_bytes:
            with self.connection.execute(_SMALL_FILES.execution_options(yield_per=100), {"now": self.tx.now}) as rows:
                for row in rows:
                    if row.content is None or hashlib.sha256(row.content).hexdigest() != row.sha256:
                        yield row.blob_id, row.content is not None

    def compressed_bodies(self) -> Iterator[tuple[str, bytes]]:
        """Each with its message's id. PostgreSQL's tables hold none."""
        if self.connection.dialect.name == "sqlite":
            with self.connection.exec_driver_sql(_COMPRESSED_BODIES) as rows:
                yield from ((row.message_id, row.body) for row in rows)

    def ids_of(self, file: StoredFile, tx: Transaction | None = None) -> list[str]:
        """The files that have these bytes."""
        tx = tx or self.tx
        return tx.scalars(select(blobs.c.blob_id).where(_has_bytes, self._stored_id == file.stored_id), now=tx.now)

    def was_removed_since(self, file: StoredFile) -> bool:
        """Whether it was erased, or expired, after this snapshot's moment."""
        with self.later() as later:
            return not self.ids_of(file, later)

    @property
    def _stored_id(self) -> ColumnElement[str]:
        return blobs.c.stored_id if self.shares_bytes else blobs.c.blob_id

    @contextmanager
    def later(self) -> Iterator[Transaction]:
        """The store as it stands now."""
        with self.upkeep.snapshot() as connection:
            yield self.upkeep.transaction(connection, self.tx.settings)


@contextmanager
def snapshot_of(settings: Settings) -> Iterator[Snapshot]:
    if settings.database_url and settings.blob_url:
        # With PostgreSQL and S3 the data folder holds none of the store, so this may run on a machine that has none
        # yet.
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (settings.data if settings.database_url else DataFolder(settings.data).database).exists():
        raise SetupError(f"There is no store in {settings.data}. Give the server's data folder with --data.")
    with explaining_database_faults():
        upkeep = open_database(settings, exclusive=False)
        with closing(upkeep.engine), upkeep.snapshot() as connection:
            with upkeep.beginning_long_read():
                # A snapshot is as of its first read.
                revision = migrations.revision_of(connection)
            if revision is None:
                raise SetupError("The database holds no store. Give the same settings as the server has.")
            tx, shares_bytes = upkeep.transaction(connection, settings), inspect(connection).has_table(small_files.name)
            yield Snapshot(upkeep, open_blobs(settings), connection, tx, revision, shares_bytes)
