"""memory.publish: the next revision, or nothing at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from waypost.contract import limits
from waypost.contract.errors import WaypostError, invalid, too_large
from waypost.contract.manifests import read_manifest
from waypost.contract.memory import Manifest, Publish, Published
from waypost.contract.operations import agent
from waypost.core.feed import feed
from waypost.core.files import blobs, new_files
from waypost.core.identity.callers import Principal
from waypost.core.memory import changes, collections, drafts, items, merging, writing
from waypost.core.memory.changes import Changes
from waypost.core.memory.drafting import Drafting
from waypost.core.memory.writing import Plan
from waypost.core.privacy import screening
from waypost.core.runtime.rules import writes
from waypost.core.runtime.staging import Refusal, StageFirst, staged
from waypost.core.search import file_entries
from waypost.store.blobs.contents import Contents
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.memory import Collection, Revision

# A publication is written in steps if it looks at more items than this, or if its manifest, or the text of the files
# that it names, is larger than a request.
_MOST_AT_ONCE = 2 * limits.MAX_INLINE_MEMORY_CHANGES


def _is_small(_writer: Principal, request: Publish) -> bool:
    given = request.items or []
    count = len(given) + len(request.delete_ids or []) + len(request.delete_paths or [])
    is_whole = not request.manifest_blob_id and not any(item.is_edit for item in given)
    return request.mode == "delta" and is_whole and count <= 20


@writes(agent.PUBLISH_MEMORY, resource="collection_id", quick=_is_small)
def publish(tx: Transaction, writer: Principal, request: Publish) -> Published:
    collection = collections.for_writing(tx, writer, request.collection_id)
    if request.manifest_blob_id and (request.items or request.delete_ids or request.delete_paths):
        raise invalid("Give `manifest_blob_id`, or inline `items` and deletions, not both.")
    merging.require_newest_unless_merged(collection, request)
    manifest_id = request.manifest_blob_id
    manifest = blobs.referable(tx, writer, manifest_id, collection.collection_id) if manifest_id else None
    if manifest:
        request = request.model_copy(update={"manifest_blob_id": manifest.blob_id})
        try:
            with _kept_as_failed():
                asked = staged(
                    tx,
                    "manifest",
                    lambda contents: _load(contents, manifest.blob_id, manifest.size_bytes),
                    reserves=True,
                )
                (planned, counts), drafting = _plan_by_size(tx, writer, collection, request, asked, manifest)
        except Refusal as refusal:
            # It is kept for retries, and may quote the manifest.
            screening.screen_memory(tx, writer, collection, Changes([], []), manifest, refusal.message)
            raise
    else:
        asked = _inline(tx, writer, collection, request)
        (planned, counts), drafting = _plan_by_size(tx, writer, collection, request, asked, None)

    is_changed = bool(planned.upserts or planned.deletions)
    if is_changed:
        screening.screen_memory(tx, writer, collection, planned, manifest)
        if drafting:
            drafting.write(tx, planned)
        else:
            texts = file_entries.stage(tx, writing.files(planned.upserts))
            stored = new_files.store(tx, writer, writing.new_files(planned))
            writing.write(tx, collection, list(writing.each_change(planned)), iter(stored), texts)
        _add_revision(tx, writer, collection, request, Plan(planned, counts))
    return Published(
        collection_id=collection.collection_id,
        revision=collection.current_revision + is_changed,
        changed=is_changed,
        manifest_blob_id=request.manifest_blob_id,
        merged=request.expected_revision != collection.current_revision or None,
    )


@contextmanager
def _kept_as_failed() -> Iterator[None]:
    try:
        yield
    except StageFirst:
        raise
    except WaypostError as error:
        raise Refusal.of(error) from None


def _inline(tx: Transaction, writer: Principal, collection: Collection, request: Publish) -> Manifest:
    if request.mode == "snapshot" and request.items is None:
        raise invalid("A snapshot needs `items`. To delete everything, give an empty list.")
    asked = Manifest.model_construct(items=request.items or [], delete_ids=request.delete_ids or [])
    if request.mode == "snapshot":
        _require_whole(asked, "A snapshot")
    if any(item.old_text for item in asked.items):
        # Whether a passage is found says what the note holds.
        collections.for_reading(tx, writer, collection.collection_id)
    return _within(asked, limits.MAX_INLINE_MEMORY_CHANGES, len(request.delete_paths or []))


def _load(contents: Contents, blob_id: str, size_bytes: int) -> Manifest:
    if size_bytes > limits.MAX_MANIFEST_BYTES:
        raise too_large("The manifest", limits.MAX_MANIFEST_BYTES, "bytes")
    asked = read_manifest(contents.read(blob_id, 0, size_bytes))
    _require_whole(asked, "A manifest")
    return _within(asked, limits.MAX_MANIFEST_MEMORY_CHANGES)


def _require_whole(asked: Manifest, what: str) -> None:
    if any(item.is_edit for item in asked.items):
        raise invalid(f"{what} gives each note whole. Use `append` and `old_text` in the `items` of a delta.")


def _within(asked: Manifest, limit: int, paths_to_delete: int = 0) -> Manifest:
    if len(asked.items) + len(asked.delete_ids) + paths_to_delete > limit:
        raise too_large("`items` with the deletions", limit, "changes")
    return asked


def _plan_by_size(
    tx: Transaction, writer: Principal, collection: Collection, request: Publish, asked: Manifest, manifest: Blob | None
) -> tuple[Plan, Drafting | None]:
    merging.require_newest_unless_merged(collection, request, asked)
    make = partial(_plan, writer=writer, collection=collection, request=request, asked=asked)
    count = len(asked.items) + len(asked.delete_ids)
    if request.mode == "snapshot":
        count += sum(items.counts(items.revision_of(tx, collection, collection.current_revision)).values())
    is_large = count > _MOST_AT_ONCE or (manifest and manifest.size_bytes > limits.MAX_JSON_BYTES)
    if (
        is_large
        or file_entries.bytes_to_index(tx, [item.blob_id for item in asked.items if item.blob_id])
        > limits.MAX_JSON_BYTES
    ):
        drafting = Drafting.of(tx, writer, collection)
        return drafting.plan(tx, make), drafting
    drafts.require_none(tx, collection.collection_id)
    return make(tx), None


def _plan(tx: Transaction, writer: Principal, collection: Collection, request: Publish, asked: Manifest) -> Plan:
    merging.require_unchanged(tx, collection, request, asked)
    planned = changes.plan(tx, writer, collection, asked, request.delete_paths or [], request.mode == "snapshot")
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
    file_entries.require_few_repeats(writing.files(planned.upserts))
    return Plan(planned, counts)


def _add_revision(tx: Transaction, writer: Principal, collection: Collection, request: Publish, plan: Plan) -> None:
    collection_id, revision = collection.collection_id, collection.current_revision + 1
    tx.insert(
        Revision,
        collection_id=collection_id,
        revision=revision,
        producer_id=writer.actor_id,
        mode=request.mode,
        manifest_blob_id=request.manifest_blob_id,
        changes=len(plan.changes.upserts) + len(plan.changes.deletions),
        committed_at=tx.now,
        **plan.counts,
    )
    tx.update(Collection, {"collection_id": collection_id}, current_revision=revision)
    data = {
        "collection_id": collection_id,
        "revision": revision,
        "parent_revision": revision - 1,
        "manifest_blob_id": request.manifest_blob_id,
    }
    feed.append(tx, writer, "memory_revision", collection_id, revision, collection_id, None, data)
    tx.signals.update((collection.source_actor_id, *collections.sharer_ids(tx, collection)))
