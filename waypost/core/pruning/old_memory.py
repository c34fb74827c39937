"""Which memory revisions go: those that a later one had replaced before the time. The newest always stays."""

from collections import Counter
from itertools import takewhile
from typing import Any

from sqlalchemy import bindparam, select, tuple_

from waypost.core.pruning import deleting, holds
from waypost.core.pruning.sweep import Stepped, Sweep, looked_at, until_enough
from waypost.core.search import file_entries
from waypost.store.sql import walking
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.memory import Collection, collections, item_versions
from waypost.store.tables.receipts import feed_events

_collection, _version, _event, _next = collections.c, item_versions.c, feed_events.c, feed_events.alias("next").c
_COLLECTION_IDS = select(_collection.collection_id).where(_collection.space_id == bindparam("space_id"))
# The item of a revision names its parent, so that stays too for a reader that has yet to get the item.
_may_go = (
    (_next.committed_at < bindparam("old_before"))
    & (_next.position <= bindparam("line"))
    & ~holds.is_past_line(_event.position)
)
_REPLACED = (
    select(_event.resource_version.label("revision"), _may_go.label("may_go"))
    .where(_event.resource_id == bindparam("collection_id"), _event.resource_version >= bindparam("oldest"))
    .where(_next.resource_id == _event.resource_id, _next.resource_version == _event.resource_version + 1)
    .order_by(_event.resource_version)
    .limit(bindparam("size"))
)
_EARLY_VERSIONS = (
    select(*_version["collection_id", "item_id", "from_revision", "until_revision", "blob_id", "size_bytes"])
    .where(_version.collection_id == bindparam("collection_id"), _version.from_revision < bindparam("oldest"))
    .where(tuple_(_version.from_revision, _version.item_id) > tuple_(bindparam("revision"), bindparam("item_id")))
    .order_by(_version.from_revision, _version.item_id)
    .limit(bindparam("size"))
)


def ids_in(tx: Transaction, space_id: str) -> list[str]:
    return tx.scalars(_COLLECTION_IDS, space_id=space_id)


def revisions_step(collection_id: str, tx: Transaction, sweep: Sweep, oldest: int | None, size: int) -> Stepped:
    collection = tx.get(Collection, collection_id=collection_id)
    if collection is None:
        return Stepped(None)
    oldest, line = max(oldest or 0, collection.oldest_revision), holds.line_of(tx, sweep.space).position
    rows = tx.rows(_REPLACED, collection_id=collection_id, oldest=oldest, old_before=sweep.before, line=line, size=size)
    numbers = [row.revision for row in takewhile(lambda row: row.may_go, rows)]
    oldest = sweep.oldest_revisions[collection_id] = oldest + len(numbers)
    if numbers and not sweep.dry_run:
        tx.update(Collection, {"collection_id": collection_id}, oldest_revision=oldest)
        deleting.delete_revisions(tx, collection_id, numbers)
    return Stepped(oldest if len(numbers) == size else None, Counter(revisions=len(numbers)))


def versions_step(collection_id: str, tx: Transaction, sweep: Sweep, place: Any, size: int) -> Stepped:
    """No revision that can be read holds these any more."""
    oldest, (revision, item_id) = sweep.oldest_revisions.get(collection_id, 0), place or (0, "")
    after = {"revision": revision, "item_id": item_id}
    rows = tx.rows(_EARLY_VERSIONS, collection_id=collection_id, oldest=oldest, **after, size=looked_at(size))

    def has_ended(version: Any) -> bool:
        return version.until_revision is not None and version.until_revision <= oldest

    rows = until_enough(walking.first_helping(rows, file_entries.searched_bytes), has_ended, size)
    if not rows:
        return Stepped(None)
    if ended := list(filter(has_ended, rows)):
        deleting.delete_versions(tx, ended)
        deleting.delete_revisions(tx, collection_id, list({row.from_revision for row in ended}))
    return Stepped((rows[-1].from_revision, rows[-1].item_id))
