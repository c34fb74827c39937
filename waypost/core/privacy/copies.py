"""The other files that hold what an erased file holds. No row links them, so they are found by their bytes."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from sqlalchemy import bindparam, select

from waypost.contract import limits, text
from waypost.contract.errors import WaypostError
from waypost.contract.manifests import read_manifest
from waypost.contract.owner.privacy import Policy
from waypost.core.feed import positions
from waypost.core.files import blobs
from waypost.core.privacy import file_text
from waypost.core.privacy import policy as policies
from waypost.core.privacy.matching import REDACTED, Redactor
from waypost.core.privacy.screening import MAX_INSPECTED_BYTES
from waypost.store import clock
from waypost.store.blobs.contents import Contents
from waypost.store.encryption.streams import Undecryptable
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables import blobs as blob_tables
from waypost.store.tables.blobs import Blob
from waypost.store.tables.identity import Space, Token
from waypost.store.tables.mail import message_attachments, messages
from waypost.store.tables.memory import ItemVersion, revisions
from waypost.store.tables.records import privacy_events
from waypost.store.tables.search import IS_UNUSED, file_entries

_blob = blob_tables.blobs.c
_SEALED = select(blob_tables.blobs).where(_blob.space_id == bindparam("space_id"), _blob.state == "sealed")
_UPLOADS = _SEALED.where(_blob.upload_id.is_not(None), _blob.created_at <= bindparam("before")).order_by(_blob.blob_id)
_AMONG = select(blob_tables.blobs).where(unindexed(_blob.space_id) == bindparam("space_id"))
_is_sealed = unindexed(_blob.state) == "sealed"
_unused_ids = select(file_entries.c.blob_id).where(IS_UNUSED, positions.between_bounds(file_entries.c.key))
_manifest_ids = select(revisions.c.manifest_blob_id).where(revisions.c.manifest_blob_id.is_not(None))
# A publication that failed or changed nothing leaves its manifest as an upload that nothing refers to.
_MAY_BE_MANIFESTS = [
    _AMONG.where(_is_sealed, _blob.blob_id.in_(_manifest_ids)),
    _AMONG.where(_is_sealed, _blob.blob_id.in_(_unused_ids), ~blobs.in_use(_blob.blob_id)),
    select(blob_tables.blobs).where(_blob.space_id == bindparam("space_id"), _blob.state == "uploaded"),
]
_CARRIERS = select(*messages.c["message_id", "committed_at"]).where(
    message_attachments.c.blob_id == bindparam("blob_id"), messages.c.position == message_attachments.c.position
)
_REDACTED_UNDER = select(privacy_events.c.policy_revision).where(
    privacy_events.c.space_id == bindparam("space_id"),
    privacy_events.c.event_id.between(bindparam("first"), bindparam("last")),
    privacy_events.c.message_id == bindparam("message_id"),
)
# An event is stored with its message, and its id holds the time. This allows for a clock that was set meanwhile.
_MARGIN_SECONDS = 600


@dataclass
class Copies:
    manifest_ids: list[str] = field(default_factory=list)
    # What redacted files were made from.
    original_ids: list[str] = field(default_factory=list)
    # By Collection and item: the paths that go too.
    paths: set[tuple[str, str, str]] = field(default_factory=set)


class _Redaction(NamedTuple):
    """A file that may be a redacted copy, and the uploads that it may have been made from, oldest first."""

    copy: Blob
    uploads: list[Blob]
    under_other_rules: bool


async def find(store: Store, files: list[Blob], notes: list[ItemVersion], with_paths: bool) -> Copies:
    """`notes` are the versions of memory items that hold these files, which are of one Space."""
    space_id = files[0].space_id

    def candidates(tx: Transaction) -> tuple[Policy, list[_Redaction], list[Blob]]:
        policy, bounds = policies.of_space(tx, space_id), positions.bounds(tx.one(Space, space_id=space_id).number)
        redactions = [redaction for file in files if (redaction := _redaction(tx, policy, file))]
        statements = _MAY_BE_MANIFESTS if notes else []
        return policy, redactions, [row for each in statements for row in tx.rows(each, space_id=space_id, **bounds)]

    policy, redactions, manifests = await store.read(candidates)

    def search(contents: Contents) -> Copies:
        redactor = Redactor(policy.rules if policy.enabled else [])
        doomed = [note for note in notes if with_paths or redactor.text(note.path, "path") != note.path]
        holds_note = partial(_holds, contents, notes, {note.path for note in doomed})
        return Copies(
            [manifest.blob_id for manifest in manifests if holds_note(manifest)],
            [blob.blob_id for each in redactions for blob in _originals(contents, policy, each)],
            {(note.collection_id, note.item_id, note.path) for note in doomed},
        )

    return await store.with_files(search)


def _holds(contents: Contents, notes: list[ItemVersion], paths: set[str], manifest: Blob) -> bool:
    """Whether it is a manifest with the text or the metadata of one of these notes, or with one of these paths."""
    start = _read(contents, manifest, 1024) if manifest.size_bytes <= limits.MAX_MANIFEST_BYTES else b""
    if not start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        return False
    digests, blob_ids = {note.sha256 for note in notes if note.size_bytes}, {note.blob_id for note in notes}
    with suppress(WaypostError):
        return any(
            item.path in paths
            or (item.metadata and item.blob_id in blob_ids)
            or (item.text and hashlib.sha256(item.text.encode()).hexdigest() in digests)
            for item in read_manifest(_read(contents, manifest, manifest.size_bytes)).items
        )
    return False


def _redaction(tx: Transaction, policy: Policy, file: Blob) -> _Redaction | None:
    """Waypost 0.1.0 kept the upload beside its redacted copy, and later versions keep one that is in use."""
    revisions_then = [] if file.upload_id else _redacted_under(tx, file)
    if not revisions_then:
        return None
    grants = " ".join(token.grants for token in tx.find(Token, actor_id=file.actor_id))
    uploads = [
        upload
        for upload in tx.rows(_UPLOADS, space_id=file.space_id, before=file.created_at)
        if (upload.actor_id == file.actor_id or upload.blob_id in grants)
        and upload.size_bytes <= MAX_INSPECTED_BYTES
        and (file.state == "erased" or _could_become((upload.filename or "").encode(), (file.filename or "").encode()))
    ]
    is_accounted_for = bool(tx.find(Blob, space_id=file.space_id, state="replaced", replaced_by_id=file.blob_id))
    return _Redaction(file, uploads, policy.revision not in revisions_then and not is_accounted_for)


def _redacted_under(tx: Transaction, file: Blob) -> list[int]:
    """The revisions of the policy under which messages that carry this file were redacted."""
    found: list[int] = []
    for message_id, at in tx.rows(_CARRIERS, blob_id=file.blob_id):
        first, last = (clock.earliest_id("prv", clock.later(at, sign * _MARGIN_SECONDS)) for sign in (-1, 1))
        found += tx.scalars(_REDACTED_UNDER, space_id=file.space_id, message_id=message_id, first=first, last=last)
    return found


def _originals(contents: Contents, policy: Policy, redaction: _Redaction) -> list[Blob]:
    """The uploads that today's rules redact into this copy.

    If the rules have changed and none does, the newest upload that differs from the copy only in its redacted parts.
    """
    copy, exact, fitting = redaction.copy, list[Blob](), list[Blob]()
    copied = _read(contents, copy, copy.size_bytes) if redaction.under_other_rules and copy.state == "sealed" else None
    for upload in redaction.uploads:
        content, redactor = _read(contents, upload, upload.size_bytes), Redactor(policy.rules)
        with suppress(WaypostError):
            redactor.value([upload.filename, upload.content_type], "filename")
            filtered = file_text.filtered(redactor, content).content or b""
            if redactor.hits and hashlib.sha256(filtered).hexdigest() == copy.sha256:
                exact.append(upload)
        differs = (upload.sha256, upload.filename) != (copy.sha256, copy.filename)
        if copied is not None and differs and _could_become(_in_utf8(content), _in_utf8(copied)):
            fitting.append(upload)
    return exact or fitting[-1:]


def _in_utf8(content: bytes) -> bytes:
    exact = text.exactly(content)
    return exact.text.encode() if exact else content


def _could_become(original: bytes, redacted: bytes) -> bool:
    """Whether the two are the same except where `redacted` has a [REDACTED] mark."""
    first, *rest = redacted.split(REDACTED.encode())
    if not rest:
        return original == redacted
    *middle, last = rest
    reached = len(first)
    for part in middle:
        if (found := original.find(part, reached + 1)) < 0:
            return False
        reached = found + len(part)
    return original.startswith(first) and original.endswith(last) and reached < len(original) - len(last)


def _read(contents: Contents, blob: Blob, most: int) -> bytes:
    """Nothing, if the file has been removed meanwhile, or can't be decrypted."""
    with suppress(FileNotFoundError, Undecryptable):
        return contents.read(blob.blob_id, 0, min(most, blob.size_bytes))
    return b""
