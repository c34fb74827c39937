"""The owner's view of Collections and files."""

from typing import Any

from sqlalchemy import exists, select

from waypost.contract.blobs import Attachment, image_type_of
from waypost.contract.operations import owner
from waypost.contract.owner import inspection as wire
from waypost.contract.owner.collections import ListRevisions, Revision, RevisionPage
from waypost.contract.owner.sharing import CollectionPage, ListCollections
from waypost.core.files import blobs, text_parts
from waypost.core.identity import access, spaces
from waypost.core.identity.callers import Admin
from waypost.core.memory import collections, items, reading
from waypost.core.owner_views import file_holders
from waypost.core.owner_views.listing import Listing, named
from waypost.core.runtime import keyset
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.core.search import files, finding, passages
from waypost.store.blobs.contents import Contents
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import blobs as blob_tables
from waypost.store.tables import memory
from waypost.store.tables.mail import message_attachments


def list_collections(listing: Listing) -> list[wire.CollectionRow]:
    collection = memory.collections.c
    query = select(memory.collections).where(listing.scope(collection.source_actor_id, collection.space_id))
    return [collection_row(listing.tx, row) for row in listing.newest(query, collection.collection_id)]


@reads(owner.LIST_COLLECTIONS)
def list_readable(tx: Transaction, admin: Admin, request: ListCollections) -> CollectionPage:
    pager, reader, collection = Pager(tx, admin, request), access.limited_to(tx, admin, request), memory.collections.c
    query = select(memory.collections).where(collection.space_id == request.space_id)
    if reader:
        query = query.where(one_of(collection.collection_id, "ids"))
    ids = collections.readable_ids(tx, reader) if reader else []
    rows = keyset.page(tx, pager, query, collection.collection_id, ids=ids)
    listed = [collection_row(tx, row, with_shares=reader is None) for row in rows]
    return named(tx, CollectionPage(items=listed, **pager.ending))


def collection_row(tx: Transaction, collection: Any, *, with_shares: bool = True) -> wire.CollectionRow:
    head = items.revision_of(tx, collection, collection.current_revision)
    shares = sorted(
        tx.find(memory.CollectionShare, collection_id=collection.collection_id), key=lambda row: row.actor_id
    )
    return wire.CollectionRow(
        **collection._asdict(),
        **items.counts(head),
        updated_at=head.committed_at if head else None,
        shares=[wire.Share(actor_id=row.actor_id, can_write=row.can_write) for row in shares if with_shares],
    )


@reads(owner.LIST_REVISIONS)
def list_revisions(tx: Transaction, admin: Admin, request: ListRevisions) -> RevisionPage:
    collection = reading.collection_for(tx, admin, request)
    pager, revision = Pager(tx, admin, request), memory.revisions.c
    query = select(memory.revisions).where(revision.collection_id == collection.collection_id)
    rows = keyset.page(tx, pager, query.where(revision.revision >= collection.oldest_revision), revision.revision)
    revisions = [Revision(**row._asdict(), parent_revision=row.revision - 1) for row in rows]
    shown = collection_row(tx, collection, with_shares=access.limited_to(tx, admin, request) is None)
    return named(tx, RevisionPage(collection=shown, items=revisions, **pager.ending))


def list_blobs(listing: Listing) -> list[wire.BlobRow]:
    typed, only_attached = (listing.request.query or "").strip(), bool(listing.choice("type", ["attachment"]))
    rows = _matching_blobs(listing, typed, only_attached) if typed else _newest_blobs(listing, only_attached)
    for row in rows:
        row.holders = file_holders.of(listing.tx, row.blob_id)
    return rows


def _newest_blobs(listing: Listing, only_attached: bool) -> list[wire.BlobRow]:
    blob, times = blob_tables.blobs.c, finding.times_of(listing.request)
    query = select(blob_tables.blobs).where(listing.scope(blob.actor_id, blob.space_id), blob.state == "sealed")
    query = query.where(~blobs.in_draft(blob.blob_id), *finding.within_times(blob.created_at, times))
    if only_attached:
        query = query.where(exists().where(message_attachments.c.blob_id == blob.blob_id))
    return [
        wire.BlobRow(**row._asdict()) for row in keyset.page(listing.tx, listing.pager, query, blob.blob_id, **times)
    ]


def _matching_blobs(listing: Listing, typed: str, only_attached: bool) -> list[wire.BlobRow]:
    tx, request, pager = listing.tx, listing.request, listing.pager
    filters = finding.times_of(request) | ({"actor_id": request.actor_id} if request.actor_id else {})
    rows = pager.take(
        files.find(tx, typed, filters, listing.bounds, pager.size, only_attached=only_attached), lambda row: row.key
    )
    found = passages.of_files(tx, typed, [row.blob_id for row in rows])
    return [wire.BlobRow(**row._asdict(), passage=passage or None) for row, passage in zip(rows, found, strict=True)]


def _with_start(contents: Contents, request: wire.PreviewBlob, preview: wire.BlobPreview) -> wire.BlobPreview:
    start = contents.read(preview.blob_id, 0, min(preview.size_bytes, request.max_bytes))
    preview.image_type = image_type_of(start)
    preview.text = text_parts.start_of(start, is_whole=len(start) == preview.size_bytes)
    preview.truncated = preview.text is not None and len(start) < preview.size_bytes
    return preview


@reads(owner.PREVIEW_BLOB, quick=True, with_bytes=_with_start)
def preview(tx: Transaction, admin: Admin, request: wire.PreviewBlob) -> wire.BlobPreview:
    if download(tx, admin, request) is blobs.ERASED:
        space = spaces.get(tx, request.space_id)
        return named(tx, wire.BlobPreview(**dict(blobs.ERASED), actor_id=space.system_id, created_at=space.created_at))
    blob = blobs.sealed(tx, request.space_id, request.blob_id)
    return named(tx, wire.BlobPreview.model_validate(blob, from_attributes=True))


@reads(owner.INSPECT_BLOB, quick=True)
def download(tx: Transaction, admin: Admin, request: wire.InspectBlob) -> Attachment:
    if reader := access.limited_to(tx, admin, request):
        return blobs.shown(tx, reader, request.blob_id)
    if blobs.stands_for_erased(tx, request.space_id, request.blob_id):
        return blobs.ERASED
    return blobs.view(blobs.sealed(tx, request.space_id, request.blob_id))
