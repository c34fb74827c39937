"""Whether the tables agree with each other, and every value kept for speed with the rows that it stands for."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, case, exists, func, literal_column, select

from waypost.contract.operations import agent
from waypost.core.feed import positions
from waypost.core.obligations.obligations import READ, STATES
from waypost.store.sql import walking
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import blobs
from waypost.store.tables.identity import Space, actors
from waypost.store.tables.mail import IS_OPEN, IS_UNCLAIMED, IS_UNREAD, message_attachments, messages, obligations
from waypost.store.tables.memory import IS_PUBLISHED, Collection, Draft, Revision, collections, item_versions, revisions
from waypost.store.tables.receipts import feed_events, receipts
from waypost.store.tables.records import submissions
from waypost.store.tables.teamwork import free_task_counts

_MOST_OF_A_KIND = 20
_message, _obligation, _receipt, _version = messages.c, obligations.c, receipts.c, item_versions.c
_free = free_task_counts.c


def _count(*conditions: Any) -> ColumnElement[int]:
    return select(func.count()).where(*conditions).scalar_subquery()


def _lacks_file(blob_id: ColumnElement[str]) -> ColumnElement[bool]:
    is_referable = (blobs.c.state == "sealed") | (blobs.c.state == "erased")
    return blob_id.is_not(None) & ~exists().where(blobs.c.blob_id == blob_id, is_referable)


_owed = _obligation.recipient_id == actors.c.actor_id
_by_stage = {"read": READ, "processed": STATES.index("CONSUMED"), "audited": STATES.index("AUDITED")}
_collected = case(
    (_obligation.path == "fallback", STATES.index("DELIVERED_BY_FALLBACK")), else_=STATES.index("DELIVERED_CONFIRMED")
)
_signed = (
    select(func.coalesce(func.max(case(_by_stage, value=_receipt.stage, else_=_collected)), 0))
    .where(_receipt.position == _obligation.position, _receipt.actor_id == _obligation.recipient_id)
    .scalar_subquery()
)
_ids = _message.recipient_ids
_recipient_count = func.length(_ids) - func.length(func.replace(_ids, " ", "")) + literal_column("1")

# Each key describes a fault, and its query finds the ids that have it.
_FAULTS: dict[str, Select[Any]] = {
    "The unread count of Actor {} is wrong.": select(actors.c.actor_id).where(
        actors.c.unread_count != _count(_owed, IS_UNREAD)
    ),
    "The owed count of Actor {} is wrong.": select(actors.c.actor_id).where(
        actors.c.owed_count != _count(_owed, IS_OPEN)
    ),
    "The count of free tasks of group {} is wrong.": select(actors.c.actor_id).where(
        actors.c.kind == "group",
        _count(_owed, IS_UNCLAIMED)
        != select(func.coalesce(func.sum(_free.total), 0)).where(_free.group_id == actors.c.actor_id).scalar_subquery(),
    ),
    "Task {} is held without a lease, or has a lease and no holder.": select(_obligation.obligation_id).where(
        # The lease of a task for a linked server's group is kept there.
        exists().where(actors.c.actor_id == _obligation.group_id, actors.c.kind == "group"),
        (_obligation.status == "open") != (_obligation.lease_seconds.is_not(None) & _obligation.timer_at.is_not(None)),
    ),
    "The state of obligation {} is not the one that its receipts give.": select(_obligation.obligation_id).where(
        _obligation.progress != _signed
    ),
    "Obligation {} has no message.": select(_obligation.obligation_id).where(
        ~exists().where(_message.position == _obligation.position)
    ),
    "Message {} has not one obligation for each recipient.": select(_message.message_id).where(
        _recipient_count != _count(_obligation.position == _message.position)
    ),
    "Message {} shares its place in the feed.": select(_message.message_id).where(
        feed_events.c.position == _message.position
    ),
    "Message {} was confirmed to its sender, and is missing.": select(submissions.c.resource_id).where(
        submissions.c.operation == agent.SEND.name,
        submissions.c.state == "committed",
        ~exists().where(_message.message_id == submissions.c.resource_id),
    ),
    "A memory item refers to the file {}, which is not sealed.": select(_version.blob_id).where(
        _lacks_file(_version.blob_id), IS_PUBLISHED
    ),
    **{
        f"{what} refers to the file {{}}, which is not sealed.": select(blob_id).where(_lacks_file(blob_id))
        for what, blob_id in {
            "A message": message_attachments.c.blob_id,
            "A result": _obligation.result_blob_id,
            "A revision": revisions.c.manifest_blob_id,
        }.items()
    },
}
_FEED_LENGTH = select(
    _count(positions.between_bounds(_message.position)) + _count(positions.between_bounds(feed_events.c.position))
)
_BEGUN, _ENDED = (
    select(edge, _version.deleted, func.count())
    .where(_version.collection_id == bindparam("collection_id"), edge.is_not(None))
    .group_by(edge, _version.deleted)
    for edge in (_version.from_revision, _version.until_revision)
)


def faults(tx: Transaction) -> Iterator[str]:
    for sentence, query in _FAULTS.items():
        yield from map(sentence.format, tx.scalars(query.limit(_MOST_OF_A_KIND)))
    for space in tx.find(Space):
        length = positions.last(tx, space.number) - positions.start(space.number)
        length -= positions.deleted_count(tx, space.number)
        if tx.scalar(_FEED_LENGTH, **positions.bounds(space.number)) != length:
            yield f"The feed of Space {space.space_id} has a gap."
    for collection in walking.rows(tx, collections.c.collection_id):
        yield from _revision_faults(tx, collection)


def _revision_faults(tx: Transaction, collection: Collection) -> Iterator[str]:
    collection_id = collection.collection_id
    begun, ended = (
        Counter(
            {(number, bool(deleted)): count for number, deleted, count in tx.rows(query, collection_id=collection_id)}
        )
        for query in (_BEGUN, _ENDED)
    )
    rows, oldest = tx.find(Revision, collection_id=collection_id), collection.oldest_revision
    recorded = {row.revision: row for row in rows if row.revision >= oldest}
    if sorted(recorded) != list(range(oldest, collection.current_revision + 1)):
        yield f"The revisions of Collection {collection_id} don't run from {oldest} to {collection.current_revision}."
        return
    draft = tx.get(Draft, collection_id=collection_id)
    newest, known = draft.revision if draft else collection.current_revision, {row.revision for row in rows}
    if any(number > newest for number, _ in begun + ended) or any(n < oldest and n not in known for n, _ in begun):
        yield f"Collection {collection_id} has items of a revision that it lacks."
    active, tombstones = (
        sum(begun[edge] - ended[edge] for edge in begun + ended if edge[0] < oldest and edge[1] == deleted)
        for deleted in (False, True)
    )
    for number, revision in sorted(recorded.items()):
        active += begun[number, False] - ended[number, False]
        tombstones += begun[number, True] - ended[number, True]
        changes = begun[number, False] + begun[number, True]
        if (revision.active_items, revision.tombstones, revision.changes) != (active, tombstones, changes):
            yield f"The counts of revision {number} of Collection {collection_id} are not those of its items."
