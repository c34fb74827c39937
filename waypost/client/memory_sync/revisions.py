"""The Collection's side of a sync."""

from waypost.client.agent import Client
from waypost.client.connection import every
from waypost.client.memory_sync.folder import SyncState
from waypost.contract.memory import MemoryItem, MemoryPage


def facts(client: Client, collection_id: str, number: int | None = None) -> MemoryPage:
    """A revision's number, time and counts; the newest one's, unless a number is given."""
    return client.read_memory(collection_id, revision=number, limit=1)


def base_is_pruned(state: SyncState, newest: MemoryPage) -> bool:
    return 0 < state.revision < (newest.oldest_revision or 0)


def deleted_since(client: Client, collection_id: str, base: int, head: int) -> dict[str, MemoryItem]:
    """The items that were deleted after `base`, each as it last was."""
    found = every(client.read_memory, collection_id=collection_id, revision=head, include_tombstones=True)
    return {item.path: item for item in found if (item.deleted_in_revision or 0) > base}


def base_is_gone(client: Client, collection_id: str, state: SyncState, head: int) -> bool:
    """A restore from backup drops revisions, and other ones then take their numbers."""
    return state.revision > head or facts(client, collection_id, state.revision).published_at != state.published_at


def items(client: Client, collection_id: str, revision: int) -> dict[str, MemoryItem]:
    if revision == 0:
        return {}
    found = {item.path: item for item in every(client.read_memory, collection_id=collection_id, revision=revision)}
    for item in found.values():
        # Compare an erased item by its old digest. Otherwise the folder's copy would look like an edit, and the erased
        # content would be pushed back.
        item.sha256 = item.erased_sha256 or item.sha256
    return found
