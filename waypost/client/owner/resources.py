"""Collections and files."""

from pathlib import Path

from waypost.client.connection import BaseConnection
from waypost.client.files import Progress
from waypost.client.methods import Method, calls
from waypost.contract import memory, search
from waypost.contract.operations import owner as operations
from waypost.contract.owner import (
    inspection,
    provisioning,
    removing,
    sharing,
)
from waypost.contract.owner.collections import RevisionPage


class ResourceMethods(BaseConnection):
    @calls(operations.CREATE_COLLECTION)
    def create_collection(
        self,
        source_actor_id: str,
        *,
        scope: str,
        display_name: str,
        exact_name: bool | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Collection:
        """Create a memory Collection."""
        ...

    @calls(operations.REMOVE_COLLECTION)
    def remove_collection(
        self, collection_id: str, *, confirm_name: str, request_id: str | None = None, space_id: str | None = None
    ) -> removing.Removed:
        """Remove a Collection for good, with all its revisions. `confirm_name` is its name."""
        ...

    @calls(operations.EDIT_COLLECTION)
    def edit_collection(
        self,
        collection_id: str,
        *,
        display_name: str | None = None,
        description: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Collection:
        """Rename or describe a Collection. Its name serves as its id."""
        ...

    @calls(operations.SHARE_COLLECTION)
    def share_collection(
        self,
        collection_id: str,
        actor_ids: list[str],
        *,
        write: bool = False,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> sharing.ChangedShares:
        """Let Actors or groups read a Collection, or read and write it. Names and handles serve as ids."""
        ...

    @calls(operations.UNSHARE_COLLECTION)
    def unshare_collection(
        self, collection_id: str, actor_ids: list[str], *, request_id: str | None = None, space_id: str | None = None
    ) -> sharing.ChangedShares:
        """Take back a Collection's shares. Its notes stay."""
        ...

    @calls(operations.LIST_COLLECTIONS)
    def list_collections(
        self, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> sharing.CollectionPage:
        """The Collections that you may read, newest first."""
        ...

    @calls(operations.PREVIEW_BLOB)
    def preview_blob(
        self, blob_id: str, *, max_bytes: int | None = None, space_id: str | None = None
    ) -> inspection.BlobPreview:
        """A file's facts, and the start of its text."""
        ...

    @calls(operations.GET_COLLECTION)
    def get_collection(self, collection_id: str, *, space_id: str | None = None) -> sharing.SharedCollection:
        """A Collection, whom it is shared with, and whose tokens can't use it."""
        ...

    @calls(operations.LIST_REVISIONS)
    def list_revisions(
        self, collection_id: str, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> RevisionPage:
        """A Collection's revisions, newest first."""
        ...

    @calls(operations.INSPECT_REVISION)
    def inspect_revision(
        self,
        collection_id: str,
        *,
        revision: int | None = None,
        include_tombstones: bool = False,
        include_text: bool = False,
        path: str | None = None,
        prefix: str | None = None,
        query: str | None = None,
        since: str | None = None,
        until: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> memory.MemoryPage:
        """Read one revision of a Collection."""
        ...

    @calls(operations.SEARCH_NOTES)
    def search_notes(
        self,
        query: str,
        *,
        collection_id: str | None = None,
        revision: int | None = None,
        prefix: str | None = None,
        since: str | None = None,
        until: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> search.NoteHits:
        """Find notes by their words, in one Collection or in all."""
        ...

    @calls(operations.INSPECT_COMPARISON)
    def inspect_comparison(
        self,
        collection_id: str,
        *,
        from_revision: int,
        to_revision: int,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> memory.Comparison:
        """What differs between two revisions."""
        ...

    @Method
    async def download(
        self, blob_id: str, target: str | Path, *, space_id: str | None = None, progress: Progress | None = None
    ) -> None:
        """Stream a Blob to `target`, which is replaced only once the SHA-256 matches."""
        sha256 = (await self._call(operations.PREVIEW_BLOB, blob_id=blob_id, space_id=space_id)).sha256
        await self._save(operations.INSPECT_BLOB, Path(target), sha256, progress, blob_id=blob_id, space_id=space_id)

    @Method
    async def export_memory(
        self,
        collection_id: str,
        target: str | Path,
        *,
        revision: int | None = None,
        space_id: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Save one revision as a ZIP."""
        fields = {"collection_id": collection_id, "revision": revision, "space_id": space_id}
        await self._save(operations.INSPECT_EXPORT, Path(target), None, progress, **fields)
