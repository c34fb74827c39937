"""Sealed files, and who may read or attach one."""

import hashlib
from typing import NamedTuple, Self

from sqlalchemy import ColumnElement, bindparam, exists, or_, select

from waypost.contract.blobs import Attachment, BlobInfo, DownloadBlob, GetBlob, InlineFile, guess_content_type
from waypost.contract.errors import Code, WaypostError, forbidden, not_found
from waypost.contract.operations import agent
from waypost.core.files import text_parts
from waypost.core.identity.callers import Principal
from waypost.core.mail import message_scan
from waypost.core.memory import collections
from waypost.core.runtime.rules import reads
from waypost.store.blobs.blob_store import ERASED_FILE, ERASED_FILE_ID
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob, blobs
from waypost.store.tables.mail import message_attachments, messages
from waypost.store.tables.memory import IS_PUBLISHED, drafts, item_versions, revisions

PLAIN_TEXT = "text/plain; charset=utf-8"
# Served in place of an erased memory item or manifest, because a client gives up on a revision if it can't fetch one of
# its files.
ERASED = Attachment(
    blob_id=ERASED_FILE_ID,
    filename="erased.txt",
    content_type=PLAIN_TEXT,
    size_bytes=len(ERASED_FILE),
    sha256=hashlib.sha256(ERASED_FILE).hexdigest(),
)


def in_use(blob_id: ColumnElement[str]) -> ColumnElement[bool]:
    """Whether mail or memory refers to it. A result is its message's attachment too."""
    return or_(
        exists().where(message_attachments.c.blob_id == blob_id),
        exists().where(item_versions.c.blob_id == blob_id, IS_PUBLISHED),
        exists().where(revisions.c.manifest_blob_id == blob_id),
    )


def in_draft(blob_id: ColumnElement[str]) -> ColumnElement[bool]:
    """Whether a memory revision that is still being written has stored it. Nobody may see such a file yet."""
    return exists().where(drafts.c.file_prefix < blob_id, blob_id < drafts.c.file_prefix.concat("~"))


_IN_USE = select(in_use(bindparam("blob_id")))
_VISIBLE = select(blobs).where(blobs.c.blob_id == bindparam("blob_id"), ~in_draft(blobs.c.blob_id))
_IS_MANIFEST = select(exists().where(revisions.c.manifest_blob_id == bindparam("blob_id")))
_BY_ID = select(blobs).where(one_of(blobs.c.blob_id, "ids"))
_STATES = select(blobs.c.blob_id, blobs.c.state).where(one_of(blobs.c.blob_id, "ids"))
_attached = exists().where(message_attachments.c.blob_id == bindparam("blob_id"))
_IN_ANY_MESSAGE = select(_attached)
_IN_OWN_MESSAGE = select(
    _attached.where(messages.c.position == message_attachments.c.position, message_scan.involves_party())
)
_in_item = exists().where(item_versions.c.blob_id == bindparam("blob_id"), IS_PUBLISHED)
_IN_ANY_COLLECTION = select(_in_item | exists().where(revisions.c.manifest_blob_id == bindparam("blob_id")))
_IN_COLLECTION = select(
    _in_item.where(one_of(item_versions.c.collection_id, "ids"))
    | exists().where(revisions.c.manifest_blob_id == bindparam("blob_id"), one_of(revisions.c.collection_id, "ids"))
)


class NewFile(NamedTuple):
    content: bytes
    filename: str | None
    content_type: str

    @classmethod
    def of(cls, inline: InlineFile) -> Self:
        usual = PLAIN_TEXT if inline.base64 is None else guess_content_type(inline.filename)
        return cls(inline.content(), inline.filename, inline.content_type or usual)


def view(blob: Blob) -> Attachment:
    return Attachment.model_validate(blob, from_attributes=True)


def find(tx: Transaction, blob_id: str) -> Blob | None:
    """The file that a caller's id stands for."""
    blob = tx.row(_VISIBLE, blob_id=blob_id)
    return tx.get(Blob, blob_id=blob.replaced_by_id) if blob and blob.replaced_by_id else blob


def by_id(tx: Transaction, blob_ids: list[str]) -> dict[str, Blob]:
    """Those that have a row."""
    return {blob.blob_id: blob for blob in tx.rows(_BY_ID, ids=blob_ids)}


def states(tx: Transaction, blob_ids: list[str]) -> dict[str, str]:
    """Of those that have a row."""
    return dict(tx.rows(_STATES, ids=blob_ids))


def is_in_use(tx: Transaction, blob_id: str) -> bool:
    return bool(tx.scalar(_IN_USE, blob_id=blob_id))


def stands_for_erased(tx: Transaction, space_id: str, blob_id: str) -> bool:
    """A manifest's id is in the feed for good, so it goes on answering once it is erased."""
    is_erased = tx.get(Blob, blob_id=blob_id, space_id=space_id, state="erased") is not None
    return blob_id == ERASED.blob_id or (is_erased and bool(tx.scalar(_IS_MANIFEST, blob_id=blob_id)))


def sealed(tx: Transaction, space_id: str, blob_id: str) -> Blob:
    blob = find(tx, blob_id)
    if blob is None or blob.space_id != space_id or blob.state != "sealed":
        raise not_found("file")
    return blob


def readable(tx: Transaction, principal: Principal, blob_id: str) -> Blob:
    """A token may read a file through mail or memory that it may read.

    If it may upload, it may also read its own Actor's files, except those that hold memory items.
    """
    own = _own(tx, principal, blob_id)
    blob = own or sealed(tx, principal.space_id, blob_id)
    is_own_upload = own and "blob.write" in principal.scopes and not _is_in_memory(tx, blob)
    if not (is_own_upload or _is_shared_with(tx, principal, blob.blob_id)):
        raise not_found("file")
    return blob


def shown(tx: Transaction, principal: Principal, blob_id: str) -> Attachment:
    is_erased = stands_for_erased(tx, principal.space_id, blob_id)
    if is_erased and (blob_id == ERASED.blob_id or _is_shared_with(tx, principal, blob_id)):
        return ERASED
    return view(readable(tx, principal, blob_id))


def referable(tx: Transaction, principal: Principal, blob_id: str, into_collection_id: str | None = None) -> Blob:
    """Reading a file gives no right to pass it on: that takes ownership or a grant."""
    if "blob.reference" in principal.scopes and blob_id in principal.grants.blob_reference_ids:
        return sealed(tx, principal.space_id, blob_id)
    blob = find(tx, blob_id)
    if blob and (blob.actor_id, blob.state) == (principal.actor_id, "blocked"):
        raise WaypostError(
            Code.PRIVACY_BLOCKED,
            f"The owner's privacy rules refused the upload {blob_id}, and it was removed. Upload a clean file.",
        )
    if (own := _own(tx, principal, blob_id)) and may_pass_on(tx, principal, own, into_collection_id):
        return own
    readable(tx, principal, blob_id)
    raise forbidden(f"The file {blob_id} is not yours, and your token has no grant to refer to it. Upload a copy.")


def may_pass_on(tx: Transaction, principal: Principal, blob: Blob, into_collection_id: str | None = None) -> bool:
    """Any of the Actor's own files, except that a token can't take a note it may not read out of its Collection."""
    return blob.actor_id == principal.actor_id and (
        not _is_in_memory(tx, blob)
        or bool(into_collection_id and tx.scalar(_IN_COLLECTION, blob_id=blob.blob_id, ids=[into_collection_id]))
        or _is_shared_with(tx, principal, blob.blob_id)
    )


def _is_in_memory(tx: Transaction, blob: Blob) -> bool:
    return bool(tx.scalar(_IN_ANY_COLLECTION, blob_id=blob.blob_id))


def _own(tx: Transaction, principal: Principal, blob_id: str) -> Blob | None:
    blob = find(tx, blob_id)
    if blob is None or blob.actor_id != principal.actor_id:
        return None
    if blob.state in ("announced", "uploaded"):
        raise WaypostError(
            Code.BLOB_NOT_SEALED, f"The file {blob_id} is not sealed yet. PUT its bytes, then commit it."
        )
    return blob if blob.state == "sealed" else None


def _is_shared_with(tx: Transaction, principal: Principal, blob_id: str) -> bool:
    return bool(
        (principal.observes and tx.scalar(_IN_ANY_MESSAGE, blob_id=blob_id))
        or (principal.reads_mail and tx.scalar(_IN_OWN_MESSAGE, blob_id=blob_id, party_id=principal.actor_id))
        or tx.scalar(_IN_COLLECTION, blob_id=blob_id, ids=collections.readable_ids(tx, principal))
    )


def as_text(content: bytes) -> str | None:
    """The text of UTF-8 bytes, or None."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


@reads(agent.GET_BLOB, quick=True, with_bytes=text_parts.with_text)
def get(tx: Transaction, principal: Principal, request: GetBlob) -> BlobInfo:
    blob = shown(tx, principal, request.blob_id)
    origin = principal.origin or tx.settings.origin
    return BlobInfo(**blob.model_dump(), download_url=f"{origin}/v0/blobs/{blob.blob_id}/content")


@reads(agent.DOWNLOAD_BLOB, quick=True)
def download(tx: Transaction, principal: Principal, request: DownloadBlob) -> Attachment:
    return shown(tx, principal, request.blob_id)
