"""Files, and where their bytes are: small ones in `small_files`, and the others in the blob store."""

from typing import Any, ClassVar

from sqlalchemy import Index, and_, text
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import partial_index, table_of
from waypost.store.tables.secrets import SecretBytes

IS_UNSEALED = text("state IN ('announced', 'uploaded')")
HAS_BYTES = text("state IN ('uploaded', 'sealed')")


class Blob(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "blobs"
    __table_args__ = (
        Index("blobs_by_space", "space_id", "state", "blob_id", "size_bytes"),
        Index("blobs_by_actor", "actor_id", "state", "blob_id"),
        partial_index("blobs_by_expiry", "expires_at", where=IS_UNSEALED),
        partial_index("blobs_by_content", "sha256", "space_id", "stored_id", where=HAS_BYTES),
        partial_index("blobs_by_stored_id", "stored_id", where=text("stored_id IS NOT NULL")),
    )

    blob_id: str = Field(primary_key=True)
    space_id: str
    actor_id: str
    upload_id: str | None = Field(default=None, unique=True)
    # announced, uploaded, sealed. With its bytes gone: expired, erased, or by a privacy rule replaced or blocked.
    state: str
    size_bytes: int
    sha256: str
    content_type: str
    filename: str | None
    created_at: str
    expires_at: str | None = None
    # The redacted copy that this id now stands for.
    replaced_by_id: str | None = None
    # Its bytes' id in the blob store: the `blob_id` of the first file that had them. None if it is small, or has none.
    stored_id: str | None = None


class SmallFile(SQLModel, table=True):
    """The bytes of every file in this Space that has this digest and no `stored_id`."""

    __tablename__: ClassVar[Any] = "small_files"

    space_id: str = Field(primary_key=True)
    sha256: str = Field(primary_key=True)
    content: bytes = Field(sa_type=SecretBytes)


class DroppedFile(SQLModel, table=True):
    """Bytes that no file has any more, and that are yet to be deleted from the blob store."""

    __tablename__: ClassVar[Any] = "dropped_files"

    stored_id: str = Field(primary_key=True)
    space_id: str


blobs = table_of(Blob)
small_files = table_of(SmallFile)
dropped_files = table_of(DroppedFile)

# Joins a row of `blobs` to its row of `small_files`.
IS_FILES_CONTENT = and_(
    HAS_BYTES,
    blobs.c.stored_id.is_(None),
    small_files.c.space_id == blobs.c.space_id,
    small_files.c.sha256 == blobs.c.sha256,
)
