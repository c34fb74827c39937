"""Deleting messages and memory revisions, with every row that belongs to them. It does not ask whether they may go."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, delete, exists, select, update

from waypost.core.feed import positions
from waypost.core.mail import forwarding, messages, threads
from waypost.core.obligations import obligations
from waypost.core.search import indexing
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import crossing, mail, teamwork
from waypost.store.tables.memory import ItemVersion, item_versions, revisions
from waypost.store.tables.receipts import feed_events, receipts, woken_messages
from waypost.store.tables.search import FileEntry, file_entries
from waypost.store.tables.webhooks import webhook_events

_event, _version, _revision = feed_events.c, item_versions.c, revisions.c


def _deleting_at(*tables: Any) -> list[Any]:
    return [delete(table).where(one_of(table.c.position, "positions")) for table in tables]


_OBLIGATIONS = select(mail.obligations).where(one_of(mail.obligations.c.position, "positions"))
_DELETE_OF_MESSAGES = _deleting_at(
    crossing.crossed_addresses,
    crossing.crossed_messages,
    mail.messages,
    mail.obligations,
    mail.message_readers,
    mail.withheld_messages,
    teamwork.dependencies,
    teamwork.task_notes,
    woken_messages,
)
_DELETE_OF_ITEMS = _deleting_at(feed_events, receipts, webhook_events)
_DELETE_NEEDS = delete(teamwork.dependencies).where(one_of(teamwork.dependencies.c.needed_id, "ids"))
_REQUOTE = (
    update(mail.messages)
    .where(mail.QUOTES_SOMETHING, mail.messages.c.quoted_id == bindparam("deleted_id"))
    .values(quoted_id=bindparam("source_id"))
)
_RECEIPT_EVENTS = select(_event.position).where(
    _event.resource_id.in_(select(receipts.c.receipt_id).where(one_of(receipts.c.position, "positions")))
)
_REVISION_EVENTS = select(_event.position).where(
    _event.resource_id == bindparam("of_collection_id"), one_of(_event.resource_version, "numbers")
)
_named = _revision.collection_id == bindparam("of_collection_id"), one_of(_revision.revision, "numbers")
_DROP_MANIFESTS = update(revisions).where(*_named).values(manifest_blob_id=None)
_DELETE_REVISIONS = delete(revisions).where(
    *_named,
    ~exists().where(_version.collection_id == _revision.collection_id, _version.from_revision == _revision.revision),
)
_ENTRIES_OF_FILES = select(file_entries).where(one_of(file_entries.c.blob_id, "ids"))
_DELETE_ENTRIES = delete(file_entries).where(one_of(file_entries.c.key, "keys"))


def delete_messages(tx: Transaction, wanted: list[int]) -> list[str]:
    """Messages of one Space, by position. Returns the ids of their attachments, which stay, as do their submissions."""
    heads = messages.heads_at(tx, wanted)
    wanted = sorted(heads)
    if not wanted:
        return []
    indexing.remove(tx, "mail", wanted)
    owed = tx.rows(_OBLIGATIONS, positions=wanted)
    obligations.uncount(tx, owed)
    tx.run(_DELETE_NEEDS, ids=[row.obligation_id for row in owed if row.expect == "result"])
    attached = {(blob_id, head.position) for head in heads.values() for blob_id in head.attachment_ids.split()}
    for blob_id, position in attached:
        tx.delete(mail.MessageAttachment, blob_id=blob_id, position=position)
    # Erasure follows `quoted_id`, and must still get from a source to a forward of a forward.
    for head in (heads[position] for position in reversed(wanted) if heads[position].quoted_id):
        for deleted_id in forwarding.ways_to_quote(head.message_id):
            tx.run(_REQUOTE, deleted_id=deleted_id, source_id=forwarding.by_way_of_pruned(head.quoted_id or ""))
    _leave_feed(tx, wanted)
    with threads.around_deletion(tx, list(heads.values())):
        for statement in _DELETE_OF_MESSAGES:
            tx.run(statement, positions=wanted)
    return sorted({blob_id for blob_id, _ in attached})


def delete_revisions(tx: Transaction, collection_id: str, numbers: list[int]) -> None:
    """A revision's row stays while a version of an item began in it, since it says who wrote that, and when.

    So call this again after `delete_versions`.
    """
    named = {"of_collection_id": collection_id, "numbers": numbers}
    _leave_feed(tx, tx.scalars(_REVISION_EVENTS, **named))
    tx.run(_DROP_MANIFESTS, **named)
    tx.run(_DELETE_REVISIONS, **named)


def delete_versions(tx: Transaction, versions: Sequence[Any]) -> None:
    """Of one Space, each with `collection_id`, `item_id`, `from_revision` and `blob_id`. Their files stay."""
    keys = [{name: getattr(each, name) for name in ("collection_id", "item_id", "from_revision")} for each in versions]
    entries = [
        entry
        for key, each in zip(keys, versions, strict=True)
        for entry in tx.find(FileEntry, blob_id=each.blob_id, **key)
    ]
    _delete_entries(tx, entries)
    for key in keys:
        tx.delete(ItemVersion, **key)


def remove_from_search(tx: Transaction, blob_ids: list[str]) -> None:
    """Files of one Space, with the notes that hold them. Call it while their rows are still there."""
    _delete_entries(tx, tx.rows(_ENTRIES_OF_FILES, ids=blob_ids))


def _delete_entries(tx: Transaction, entries: list[FileEntry]) -> None:
    indexing.remove(tx, "files", [entry.key for entry in entries if not entry.is_unused])
    tx.run(_DELETE_ENTRIES, keys=[entry.key for entry in entries])


def _leave_feed(tx: Transaction, items: list[int]) -> None:
    """These feed items go, and with them their receipts and the items that tell of those."""
    if items:
        leaving = [*items, *tx.scalars(_RECEIPT_EVENTS, positions=items)]
        positions.note_deleted(tx, leaving)
        for statement in _DELETE_OF_ITEMS:
            tx.run(statement, positions=leaving)
