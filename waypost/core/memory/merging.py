"""Whether a publication may build on a revision that is no longer the newest."""

from waypost.contract.errors import Code, WaypostError, require_revision
from waypost.contract.memory import Manifest, Publish
from waypost.core.memory import items
from waypost.core.runtime.staging import Refusal
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.memory import Collection


def require_newest_unless_merged(collection: Collection, request: Publish, asked: Manifest | None = None) -> None:
    """Only a delta that names every note by its path is merged. `asked` is None until the manifest has been read."""
    names_ids = asked and (asked.delete_ids or any(item.item_id for item in asked.items))
    may_merge = request.merge and request.mode == "delta" and not names_ids
    # What has changed since a pruned revision can no longer be told.
    is_known = not items.is_pruned(collection, request.expected_revision)
    if not (may_merge and is_known) or request.expected_revision > collection.current_revision:
        try:
            require_revision(request.expected_revision, collection.current_revision, "The Collection")
        except WaypostError as conflict:
            raise Refusal.of(conflict) from None


def require_unchanged(tx: Transaction, collection: Collection, request: Publish, asked: Manifest) -> None:
    """That none of the named notes was written, deleted or moved after `expected_revision`."""
    if request.expected_revision == collection.current_revision:
        return
    # The refusal is kept for retries, out of erasure's reach, so it names a note by its place and not by its path.
    places = {item.path: f"items.{number}" for number, item in enumerate(asked.items)}
    places |= {path: f"delete_paths.{number}" for number, path in enumerate(request.delete_paths or ())}
    if changed := items.changed_since(tx, collection, request.expected_revision, list(places)):
        others = f", and {len(changed) - 1} more of those that you name," if len(changed) > 1 else ""
        raise Refusal(
            Code.REVISION_CONFLICT,
            f"The note in `{places[changed[0]]}`{others} changed after revision {request.expected_revision}, so "
            f"nothing was saved. The Collection is at revision {collection.current_revision}. Read the note again, "
            "then repeat your change if it is still needed.",
            current_revision=collection.current_revision,
        )
