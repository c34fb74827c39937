"""Which messages and Collections hold a file."""

from sqlalchemy import bindparam, case, select

from waypost.contract.owner.inspection import FileHolder
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import message_attachments, messages
from waypost.store.tables.memory import IS_PUBLISHED, collections, item_versions, revisions

_AT_MOST = 2

_blob_id, _attached, _item = bindparam("blob_id"), message_attachments.c, item_versions.c
_collection = collections.c.collection_id, collections.c.display_name.label("name")
# A note outlasts the revision that added it, if that is pruned.
_oldest = collections.c.oldest_revision
_first_readable = case((_item.from_revision < _oldest, _oldest), else_=_item.from_revision)
_QUERIES = [
    query.limit(_AT_MOST)
    for query in (
        select(messages.c.message_id, messages.c.subject.label("name"))
        .where(_attached.blob_id == _blob_id, messages.c.position == _attached.position)
        .order_by(_attached.position),
        select(*_collection, _item.path, _first_readable.label("revision")).where(
            _item.blob_id == _blob_id, IS_PUBLISHED, collections.c.collection_id == _item.collection_id
        ),
        select(*_collection, revisions.c.revision).where(
            revisions.c.manifest_blob_id == _blob_id, collections.c.collection_id == revisions.c.collection_id
        ),
    )
]


def of(tx: Transaction, blob_id: str) -> list[FileHolder]:
    return [FileHolder(**row._asdict()) for query in _QUERIES for row in tx.rows(query, blob_id=blob_id)]
