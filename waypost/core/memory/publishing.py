"""memory.publish: the next revision, or nothing at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import bindparam, update

from waypost.contract import limits
from waypost.contract.errors import WaypostError, invalid, too_large
from waypost.contract.manifests import read_manifest
from waypost.contract.memory import Manifest, Publish, Published
from waypost.contract.operations import agent
from waypost.core.feed import feed
from waypost.core.files import blobs
from waypost.core.files.blobs import NewFile
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.memory import changes, collections, items
from waypost.core.memory.changes import Changes
from waypost.core.privacy import screening
from waypost.core.runtime.rules import writes
from waypost.core.runtime.staging import Refusal, StageFirst, staged
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.memory import Collection, ItemVersion, Revision, item_versions

_SUPERSEDE = (
    update(item_versions)
    .where(
        *(item_versions.c[name] == bindparam(f"old_{name}") for name in ("collection_id", "item_id", "from_revision"))
    )
    .values(until_revision=bindparam("revision"))
)


def _is_small(_writer: Principal, request: Publish) -> bool:
    count = len(request.items or []) + len(request.delete_ids or [])
    return request.mode == "delta" and not request.manifest_blob_id and count <= 20


@writes(agent.PUBLISH_MEMORY, resource="collection_id", quick=_is_small)
def publish(tx: Transaction, writer: Principal, request: Publish) -> Published:
    collection = collections.for_writing(tx, writer, request.collection_id)
    if request.manifest_blob_id and (request.items or request.delete_ids):
        raise invalid("Give `manifest_blob_id`, or inline `items` and `delete_ids`, not both.")
    with _kept_as_failed():
        spaces.require_revision(request.expected_revision, collection.current_revision, "The Collection")
    manifest_id = request.manifest_blob_id
    manifest = blobs.referable(tx, writer, manifest_id, collection.collection_id) if manifest_id else None
    if manifest:
        request = request.model_copy(update={"manifest_blob_id": manifest.blob_id})
        try:
            with _kept_as_failed():
                asked = staged(
                    tx, "manifest", lambda store: _load(store, manifest.blob_id, manifest.size_bytes), reserves=True
                )
                planned, counts = _plan(tx, writer, collection, request, asked)
        except Refusal as refusal:
            # It is kept for retries, and may quote the manifest.
            screening.screen_memory(tx, writer, collection, Changes([], []), manifest, refusal.message)
            raise
    else:
        planned, counts = _plan(tx, writer, collection, request, _inline(request))

    is_changed = bool(planned.upserts or planned.deletions)
    if is_changed:
        screening.screen_memory(tx, writer, collection, planned, manifest)
        _write(tx, writer, collection, request, planned, counts)
    return Published(
        collection_id=collection.collection_id,
        revision=collection.current_revision + is_changed,
        changed=is_changed,
        manifest_blob_id=request.manifest_blob_id,
    )


@contextmanager
def _kept_as_failed() -> Iterator[None]:
    try:
        yield
    except StageFirst:
        raise
    except WaypostError as error:
        raise Refusal.of(error) from None


def _inline(request: Publish) -> Manifest:
    if request.mode == "snapshot" and request.items is None:
        raise invalid("A snapshot needs `items`. To delete everything, give an empty list.")
    asked = Manifest.model_construct(items=request.items or [], delete_ids=request.delete_ids or [])
    return _within(asked, limits.MAX_INLINE_MEMORY_CHANGES)


def _load(store: BlobStore, blob_id: str, size_bytes: int) -> Manifest:
    if size_bytes > limits.MAX_MANIFEST_BYTES:
        raise too_large("The manifest", limits.MAX_MANIFEST_BYTES, "bytes")
    return _within(read_manifest(store.read(blob_id, 0, size_bytes)), limits.MAX_MANIFEST_MEMORY_CHANGES)


def _within(asked: Manifest, limit: int) -> Manifest:
    if len(asked.items) + len(asked.delete_ids) > limit:
        raise too_large("`items` with `delete_ids`", limit, "changes")
    return asked


def _plan(
    tx: Transaction, writer: Principal, collection: Collection, request: Publish, asked: Manifest
) -> tuple[Changes, dict[str, int]]:
    """The changes, and the Collection's counts after them."""
    planned = changes.plan(tx, writer, collection, asked, request.mode == "snapshot")
    if request.mode == "snapshot" and planned.deletions and not request.allow_deletes:
        raise invalid(
            f"This snapshot would delete {len(planned.deletions)} items that it leaves out. "
            "Use mode `delta` to change only some, or set `allow_deletes` to true."
        )
    counts = items.counts(items.revision_of(tx, collection, collection.current_revision))
    added = sum(upsert.replaces is None for upsert in planned.upserts)
    restored = sum(bool(upsert.replaces and upsert.replaces.deleted) for upsert in planned.upserts)
    counts["active_items"] += added + restored - len(planned.deletions)
    counts["tombstones"] += len(planned.deletions) - restored
    if counts["active_items"] > limits.MAX_COLLECTION_ITEMS:
        raise too_large("The Collection", limits.MAX_COLLECTION_ITEMS, "items")
    return planned, counts


def _write(
    tx: Transaction,
    writer: Principal,
    collection: Collection,
    request: Publish,
    planned: Changes,
    counts: dict[str, int],
) -> None:
    new_files = [upsert.file for upsert in planned.upserts if isinstance(upsert.file, NewFile)]
    stored = iter(blobs.store(tx, writer, new_files))
    collection_id, revision = collection.collection_id, collection.current_revision + 1

    def row(item: Any, file: Any, deleted: bool) -> dict[str, Any]:
        return {
            "collection_id": collection_id,
            "item_id": item.item_id,
            "from_revision": revision,
            "deleted": deleted,
            "path": item.path,
            "blob_id": file.blob_id,
            "sha256": file.sha256,
            "size_bytes": file.size_bytes,
            "metadata_json": item.metadata_json,
        }

    superseded = [upsert.replaces for upsert in planned.upserts if upsert.replaces] + planned.deletions
    tx.run_many(
        _SUPERSEDE,
        [
            {
                "old_collection_id": collection_id,
                "old_item_id": old.item_id,
                "old_from_revision": old.from_revision,
                "revision": revision,
            }
            for old in superseded
        ],
    )
    rows = [row(up, next(stored) if isinstance(up.file, NewFile) else up.file, False) for up in planned.upserts]
    rows += [row(old, old, True) for old in planned.deletions]
    tx.insert_many(ItemVersion, rows)
    tx.insert(
        Revision,
        collection_id=collection_id,
        revision=revision,
        producer_id=writer.actor_id,
        mode=request.mode,
        manifest_blob_id=request.manifest_blob_id,
        changes=len(rows),
        committed_at=tx.now,
        **counts,
    )
    tx.update(Collection, {"collection_id": collection_id}, current_revision=revision)
    data = {
        "collection_id": collection_id,
        "revision": revision,
        "parent_revision": revision - 1,
        "manifest_blob_id": request.manifest_blob_id,
    }
    feed.append(tx, writer, "memory_revision", collection_id, revision, collection_id, None, data)
    tx.signals.add(collection.source_actor_id)
