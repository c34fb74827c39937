"""What search keeps beside its index. All of it is made from the other tables and the files, so no backup holds it."""

from typing import Any, ClassVar

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import partial_index, table_of

IS_UNUSED = text("is_unused")


class FileText(SQLModel, table=True):
    """The searched part of bytes in the blob store, once mail or memory refers to them. Empty if they are not text."""

    __tablename__: ClassVar[Any] = "search_texts"

    stored_id: str = Field(primary_key=True)
    text: str


class FileEntry(SQLModel, table=True):
    """What gives a file, or a version of a note, its key in the index."""

    __tablename__: ClassVar[Any] = "search_entries"
    __table_args__ = (
        Index("search_entries_by_blob", "blob_id", "item_id"),
        partial_index("search_entries_unused", "key", where=IS_UNUSED),
    )

    # In its Space's range, like a position.
    key: int = Field(primary_key=True)
    blob_id: str
    # An upload that nothing refers to has met no privacy rule yet, so nothing of it goes into the index.
    is_unused: bool = False
    collection_id: str | None = None
    item_id: str | None = None
    from_revision: int | None = None


class IndexMark(SQLModel, table=True):
    """How far the index has got on one shelf of one Space."""

    __tablename__: ClassVar[Any] = "search_marks"

    shelf: str = Field(primary_key=True)
    space_number: int = Field(primary_key=True)
    # The index holds every document up to this key, and none after it.
    through: int
    # Counts the changes to stored documents, so that a batch that was prepared before one is not written after it.
    changes: int = 0


class CommonWords(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "search_common_words"

    shelf: str = Field(primary_key=True)
    stretch: int = Field(primary_key=True)
    # Numbers, with spaces between.
    codes: str


class IndexBuild(SQLModel, table=True):
    """Its one row is there until the index has been built from what an earlier version, or a backup, stored."""

    __tablename__: ClassVar[Any] = "search_builds"

    after_blob_id: str = Field(primary_key=True)


file_texts = table_of(FileText)
file_entries = table_of(FileEntry)
index_marks = table_of(IndexMark)
common_words = table_of(CommonWords)
index_builds = table_of(IndexBuild)
