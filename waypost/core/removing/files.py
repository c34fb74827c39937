"""Deleting files altogether, with all that is kept about them."""

from sqlalchemy import bindparam, delete, exists, select

from waypost.core.files import blobs, removal
from waypost.core.privacy import discarding
from waypost.core.pruning import deleting
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.memory import item_versions
from waypost.store.tables.records import MAY_QUOTE, submissions

# A revision that is still being written counts too.
_IS_WANTED = select(
    blobs.in_use(bindparam("blob_id")) | exists().where(item_versions.c.blob_id == bindparam("blob_id"))
)
_DELETE_ANSWERS = delete(submissions).where(MAY_QUOTE, one_of(submissions.c.resource_id, "ids"))


def delete_unused(tx: Transaction, blob_ids: list[str]) -> None:
    """Of these files of one Space, those that no mail or memory refers to any more."""
    delete_files(tx, [blob_id for blob_id in dict.fromkeys(blob_ids) if not tx.scalar(_IS_WANTED, blob_id=blob_id)])


def delete_files(tx: Transaction, blob_ids: list[str]) -> None:
    if not blob_ids:
        return
    upload_ids = [file.upload_id for file in blobs.by_id(tx, blob_ids).values() if file.upload_id]
    deleting.remove_from_search(tx, blob_ids)
    removal.remove(tx, blob_ids, state=None)
    tx.run(_DELETE_ANSWERS, ids=[*blob_ids, *upload_ids])
    for blob_id in blob_ids:
        discarding.forget_file(tx, blob_id)
