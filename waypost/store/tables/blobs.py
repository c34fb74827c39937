"""Files. Their bytes are in the blob store, under the `blob_id`."""

from typing import Any, ClassVar

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import partial_index, table_of

IS_UNSEALED = text("state IN ('announced', 'uploaded')")


class Blob(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "blobs"
    __table_args__ = (
        Index("blobs_by_space", "space_id", "state", "blob_id", "size_bytes"),
        Index("blobs_by_actor", "actor_id", "state", "blob_id"),
        partial_index("blobs_by_expiry", "expires_at", where=IS_UNSEALED),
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


blobs = table_of(Blob)
