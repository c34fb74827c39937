"""Reading a Collection's revisions with the admin secret or a sign-in."""

from typing import Literal

from waypost.contract.fields import CollectionName, Model, Page, Paged, Timestamp
from waypost.contract.memory import CompareRevisions, ExportRevision, ReadRevision
from waypost.contract.owner.inspection import CollectionRow, Named
from waypost.contract.owner.provisioning import InSpace
from waypost.contract.search import FindNotes


class NameCollection(InSpace):
    collection_id: CollectionName


class ListRevisions(NameCollection, Paged):
    pass


class Revision(Model):
    revision: int
    parent_revision: int
    producer_id: str
    mode: Literal["snapshot", "delta"]
    manifest_blob_id: str | None
    changes: int
    active_items: int
    tombstones: int
    committed_at: Timestamp


class RevisionPage(Page[Revision], Named):
    collection: CollectionRow


class InspectRevision(InSpace, ReadRevision):
    pass


class SearchNotes(InSpace, FindNotes):
    pass


class InspectComparison(InSpace, CompareRevisions):
    pass


class InspectExport(InSpace, ExportRevision):
    pass
