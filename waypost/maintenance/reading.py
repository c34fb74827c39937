"""Reading a store as it stands at one moment, beside any server."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from waypost.data_folder import DataFolder
from waypost.settings import Settings, SetupError
from waypost.store import migrations
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.opening import explaining_database_faults, open_blobs, open_database
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import blobs
from waypost.store.upkeep import Upkeep

# Called with the bytes done so far, and the total.
Progress = Callable[[int, int], None]

# An upload that has expired may have been swept. These columns are in every schema.
_has_bytes = (blobs.c.state == "sealed") | ((blobs.c.state == "uploaded") & (blobs.c.expires_at > bindparam("now")))
_FILES = select(*blobs.c["blob_id", "size_bytes", "sha256"]).where(_has_bytes)
_FILE = _FILES.where(blobs.c.blob_id == bindparam("blob_id"))
_TOTAL_BYTES = select(func.coalesce(func.sum(blobs.c.size_bytes), 0)).where(_has_bytes)


class StoredFile(NamedTuple):
    blob_id: str
    size_bytes: int
    sha256: str


class Snapshot(NamedTuple):
    upkeep: Upkeep
    blobs: BlobStore
    connection: Connection
    tx: Transaction
    revision: str

    def files(self, progress: Progress | None) -> Iterator[StoredFile]:
        """Those whose bytes must be in the blob store."""
        done, total = 0, self.tx.scalar(_TOTAL_BYTES, now=self.tx.now)
        with self.connection.execute(_FILES.execution_options(yield_per=1000), {"now": self.tx.now}) as rows:
            for file in map(StoredFile._make, rows):
                yield file
                done += file.size_bytes
                if progress:
                    progress(done, total)

    def was_removed_since(self, file: StoredFile) -> bool:
        """Whether it was erased, or expired, after this snapshot's moment."""
        with self.later() as later:
            return later.row(_FILE, blob_id=file.blob_id, now=later.now) is None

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
            revision = migrations.revision_of(connection)
            if revision is None:
                raise SetupError("The database holds no store. Give the same settings as the server has.")
            yield Snapshot(upkeep, open_blobs(settings), connection, upkeep.transaction(connection, settings), revision)
