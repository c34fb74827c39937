"""Versioned memory. An item's row holds for a range of revisions, so no revision copies the Collection."""

from typing import Any, ClassVar

from sqlalchemy import Index, exists, text
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import partial_index, table_of

# While a Collection has a draft, this holds for the draft's rows, and not for those that they replace.
IS_CURRENT = text("until_revision IS NULL")
HAS_PLAINER_PATH = text("plain_path_digest IS NOT NULL")


class Collection(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "collections"
    __table_args__ = (
        Index("collections_by_space", "space_id", "collection_id"),
        Index("collections_by_actor", "source_actor_id", "collection_id"),
    )

    collection_id: str = Field(primary_key=True)
    space_id: str = Field(foreign_key="spaces.space_id")
    source_actor_id: str = Field(foreign_key="actors.actor_id")
    scope: str
    display_name: str
    description: str | None = None
    current_revision: int = 0
    # Earlier ones have been pruned.
    oldest_revision: int = Field(default=1, sa_column_kwargs={"server_default": text("1")})
    created_at: str


class CollectionShare(SQLModel, table=True):
    """The owner lets an Actor, or whoever is in a group at the time, read a Collection."""

    __tablename__: ClassVar[Any] = "collection_shares"
    __table_args__ = (Index("collection_shares_by_actor", "actor_id", "collection_id"),)

    collection_id: str = Field(primary_key=True)
    actor_id: str = Field(primary_key=True)
    can_write: bool


class Revision(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "revisions"
    __table_args__ = (Index("revisions_by_manifest", "manifest_blob_id"),)

    collection_id: str = Field(primary_key=True)
    revision: int = Field(primary_key=True)
    producer_id: str
    mode: str
    manifest_blob_id: str | None
    changes: int
    active_items: int
    tombstones: int
    committed_at: str


class ItemVersion(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "item_versions"
    __table_args__ = (
        partial_index("item_versions_current", "collection_id", "deleted", "item_id", where=IS_CURRENT),
        Index("item_versions_by_path", "collection_id", "path", "until_revision"),
        partial_index(
            "item_versions_by_plain_path",
            "collection_id",
            "plain_path_digest",
            "until_revision",
            where=HAS_PLAINER_PATH,
        ),
        Index("item_versions_by_revision", "collection_id", "from_revision", "item_id"),
        Index("item_versions_by_blob", "blob_id", "collection_id"),
    )

    collection_id: str = Field(primary_key=True)
    item_id: str = Field(primary_key=True)
    from_revision: int = Field(primary_key=True)
    # The first revision in which this row no longer holds.
    until_revision: int | None = None
    deleted: bool
    path: str
    blob_id: str
    sha256: str
    size_bytes: int
    metadata_json: str
    # Set only if the path looks like a plainer one, by which the item is found too; see `plain_path`.
    plain_path_digest: str | None = None


class Draft(SQLModel, table=True):
    """A large revision whose rows are being written in steps. Publishing it deletes this row."""

    __tablename__: ClassVar[Any] = "drafts"
    __table_args__ = (Index("drafts_by_files", "file_prefix"),)

    collection_id: str = Field(primary_key=True)
    draft_id: str
    space_id: str
    revision: int
    # How the ids of the files that it stores begin.
    file_prefix: str
    touched_at: str
    abandoned: bool = False


collections = table_of(Collection)
collection_shares = table_of(CollectionShare)
revisions = table_of(Revision)
item_versions = table_of(ItemVersion)
drafts = table_of(Draft)

# Of an item's version: that it is no part of a draft.
IS_PUBLISHED = ~(
    exists()
    .where(drafts.c.collection_id == item_versions.c.collection_id, drafts.c.revision == item_versions.c.from_revision)
    .correlate_except(drafts)
)
