"""An upload's steps: announced, uploaded, sealed. Only the last can be referred to."""

from sqlalchemy import bindparam, select

from waypost.contract.blobs import CommitUpload, PreparedUpload, PrepareUpload, SealedBlob
from waypost.contract.errors import Code, WaypostError, not_found
from waypost.contract.operations import agent
from waypost.core.files import blobs as files
from waypost.core.files import keeping, removal
from waypost.core.identity.callers import Principal
from waypost.core.privacy import policy as policies
from waypost.core.runtime.rules import writes
from waypost.core.search import file_entries
from waypost.store import clock
from waypost.store.blobs.contents import Location
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import IS_UNSEALED, Blob, blobs

LIFETIME_SECONDS = 24 * 3600

_EXPIRED = select(blobs).where(IS_UNSEALED, blobs.c.expires_at < bindparam("moment")).limit(100)


@writes(agent.PREPARE_UPLOAD, resource="upload_id")
def prepare(tx: Transaction, uploader: Principal, request: PrepareUpload) -> PreparedUpload:
    blob_id, expires_at = clock.new_id("blb"), clock.later(tx.now, LIFETIME_SECONDS)
    upload_id = clock.related_id("upl", blob_id)
    tx.insert(
        Blob,
        blob_id=blob_id,
        space_id=uploader.space_id,
        actor_id=uploader.actor_id,
        upload_id=upload_id,
        state="announced",
        size_bytes=request.size_bytes,
        sha256=request.sha256,
        content_type=request.content_type,
        filename=request.filename,
        created_at=tx.now,
        expires_at=expires_at,
    )
    return PreparedUpload(
        upload_id=upload_id,
        blob_id=blob_id,
        upload_url=f"{uploader.origin or tx.settings.origin}/v0/uploads/{upload_id}/content",
        expires_at=expires_at,
        required_headers={"content-type": request.content_type},
    )


def awaiting_bytes(tx: Transaction, uploader: Principal, upload_id: str) -> Blob:
    blob = _live(tx, uploader, upload_id)
    if blob.state == "sealed":
        raise WaypostError(
            Code.UPLOAD_SEALED, f"This upload is already sealed as {blob.blob_id}, and takes no more bytes."
        )
    return blob


def belongs_in_database(tx: Transaction, blob: Blob) -> bool:
    """Privacy rules see an upload only when it is used, and what they refuse leaves no trace more cheaply in a file."""
    return keeping.is_small(blob.size_bytes) and not policies.of_space(tx, blob.space_id).enabled


def mark_uploaded(tx: Transaction, uploader: Principal, upload_id: str, arrived: Location) -> bool:
    """Record that the bytes have arrived. Returns True if that had been recorded before."""
    blob = _live(tx, uploader, upload_id)
    if blob.state != "announced":
        return True
    if arrived.content is not None:
        keeping.keep_small(tx, blob.space_id, {blob.sha256: arrived.content})
    tx.update(Blob, {"blob_id": blob.blob_id}, state="uploaded", stored_id=arrived.stored_id)
    return False


@writes(agent.COMMIT_UPLOAD, resource="blob_id")
def commit(tx: Transaction, uploader: Principal, request: CommitUpload) -> SealedBlob:
    blob = _live(tx, uploader, request.upload_id)
    if blob.state == "announced":
        raise WaypostError(Code.BLOB_NOT_SEALED, "This upload has no bytes yet. PUT them to its `upload_url` first.")
    tx.update(Blob, {"blob_id": blob.blob_id}, state="sealed", expires_at=None)
    if blob.state != "sealed":
        file_entries.add(tx, uploader.space_number, [file_entries.of_upload(blob.blob_id)])
    return SealedBlob.model_validate(blob, from_attributes=True)


def expired_before(tx: Transaction, moment: str) -> list[Blob]:
    return tx.rows(_EXPIRED, moment=moment)


def mark_swept(tx: Transaction, blob: Blob) -> None:
    if files.states(tx, [blob.blob_id]).get(blob.blob_id) == blob.state:
        removal.remove(tx, [blob.blob_id], state="expired", filename=None)


def _live(tx: Transaction, uploader: Principal, upload_id: str) -> Blob:
    blob = tx.get(Blob, upload_id=upload_id)
    if blob and blob.replaced_by_id:
        blob = tx.one(Blob, blob_id=blob.replaced_by_id)
    if blob is None or blob.actor_id != uploader.actor_id or blob.state in ("erased", "blocked"):
        raise not_found("upload")
    if blob.expires_at and blob.expires_at <= tx.now:
        raise WaypostError(Code.UPLOAD_EXPIRED, "This upload has expired. Prepare it again, under a new `request_id`.")
    return blob
