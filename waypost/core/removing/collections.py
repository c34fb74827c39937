"""Removing a Collection.

Its revisions leave the feed first, oldest first, while the rest can still be read. The Collection goes with the last of
them, and only then its notes and files. So a feed item never names what can't be fetched.
"""

from sqlalchemy import bindparam, select

from waypost.contract.operations import owner
from waypost.contract.owner.removing import RemoveCollection, Removed
from waypost.core.identity import spaces
from waypost.core.identity.callers import Admin
from waypost.core.memory import collections, drafts
from waypost.core.pruning import deleting
from waypost.core.removing import belonging, files, under_way
from waypost.core.runtime import audit
from waypost.core.runtime.rules import writes
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.identity import Removal
from waypost.store.tables.memory import Collection, CollectionShare, Draft, item_versions, revisions
from waypost.store.tables.records import MAY_QUOTE, submissions

_REVISIONS_IN_A_STEP = 20
# Taking a document's words out of the search index is the slow part.
DOCUMENTS_IN_A_STEP = 4

_version, _submission = item_versions.c, submissions.c
_MANIFESTS = select(revisions.c.manifest_blob_id).where(
    revisions.c.collection_id == bindparam("collection_id"),
    one_of(revisions.c.revision, "numbers"),
    revisions.c.manifest_blob_id.is_not(None),
)
_SOME_VERSIONS = (
    select(*_version["collection_id", "item_id", "from_revision", "blob_id"])
    .where(_version.collection_id == bindparam("collection_id"))
    .limit(DOCUMENTS_IN_A_STEP)
)
_ANSWERS = select(*submissions.primary_key).where(MAY_QUOTE, _submission.resource_id == bindparam("collection_id"))


@writes(owner.REMOVE_COLLECTION, quick=False, afterwards=under_way.until_gone)
def remove(tx: Transaction, _admin: Admin, request: RemoveCollection) -> Removed:
    collection = collections.get(tx, request.space_id, request.collection_id)
    under_way.require_named(request.confirm_name, collection.display_name)
    removal = under_way.begin(tx, spaces.get(tx, collection.space_id), collection.collection_id)
    _leave_feed(tx, removal)
    audit.note(tx, collection_id=collection.collection_id, display_name=collection.display_name)
    return Removed(removed_id=collection.collection_id, display_name=collection.display_name)


async def carry_out(store: Store, removal: Removal) -> None:
    while await store.read(lambda tx: tx.get(Collection, collection_id=removal.removed_id), quick=True):
        await drafts.until_none(store, removal.removed_id)
        await under_way.repeat(store, removal, _leave_feed)
    await under_way.repeat(store, removal, _delete_versions)
    await belonging.delete_all(store, removal, {"submissions": _ANSWERS, **belonging.of_collection()})


def _leave_feed(tx: Transaction, removal: Removal) -> bool:
    key = {"collection_id": removal.removed_id}
    collection = tx.get(Collection, **key)
    # A draft's rows must be taken out while its Collection is there.
    if collection is None or tx.update(Draft, key, abandoned=True):
        return False
    first = collection.oldest_revision
    numbers = list(range(first, min(first + _REVISIONS_IN_A_STEP, collection.current_revision + 1)))
    manifest_ids = tx.scalars(_MANIFESTS, **key, numbers=numbers)
    deleting.delete_revisions(tx, removal.removed_id, numbers)
    files.delete_unused(tx, manifest_ids)
    if first + len(numbers) <= collection.current_revision:
        tx.update(Collection, key, oldest_revision=first + len(numbers))
    else:
        tx.delete(CollectionShare, **key)
        tx.delete(Collection, **key)
    tx.signals.add(removal.space_id)
    return True


def _delete_versions(tx: Transaction, removal: Removal) -> bool:
    versions = tx.rows(_SOME_VERSIONS, collection_id=removal.removed_id)
    deleting.delete_versions(tx, versions)
    files.delete_unused(tx, [version.blob_id for version in versions])
    return bool(versions)
