"""Which files go: old ones that nothing refers to, or only what this pruning has taken."""

from collections import Counter
from typing import Any

from sqlalchemy import bindparam, select

from waypost.contract.identity import Grants
from waypost.core.files import removal
from waypost.core.files.blobs import in_draft
from waypost.core.identity.access import TOKEN_IS_LIVE
from waypost.core.privacy import columns
from waypost.core.pruning import deleting, old_mail
from waypost.core.pruning.sweep import Stepped, Sweep, looked_at, until_enough
from waypost.core.search import file_entries, indexing
from waypost.store import clock
from waypost.store.sql import walking
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob, blobs
from waypost.store.tables.identity import tokens
from waypost.store.tables.mail import message_attachments
from waypost.store.tables.memory import item_versions, revisions

# An upload that is under way expires by itself. Rows without bytes come first, since one may name a sealed file.
STATES = ("expired", "blocked", "replaced", "erased", "sealed")
# The row of an `expired` file keeps a write that is still running from storing bytes under its id again.
_EXPIRED_KEPT_SECONDS = 3600

_blob, _version, _revision, _token = blobs.c, item_versions.c, revisions.c, tokens.c
_NEXT = (
    select(blobs, in_draft(_blob.blob_id).label("is_in_draft"))
    .where(_blob.space_id == bindparam("space_id"), _blob.state == bindparam("state"))
    .where(_blob.blob_id > bindparam("after"))
    .order_by(_blob.blob_id)
    .limit(bindparam("size"))
)
_IN_MAIL = select(message_attachments).where(one_of(message_attachments.c.blob_id, "ids"))
_IN_NOTES = select(*_version["blob_id", "collection_id", "until_revision"]).where(one_of(_version.blob_id, "ids"))
_AS_MANIFESTS = select(*_revision["manifest_blob_id", "collection_id", "revision"]).where(
    one_of(_revision.manifest_blob_id, "ids")
)
_GRANTS = select(_token.grants).where(
    _token.space_id == bindparam("space_id"),
    TOKEN_IS_LIVE,
    _token.scopes.contains("blob.reference"),
)


def content_of(file: Blob) -> str:
    """The same for the files of a Space that share their bytes."""
    return file.stored_id or file.sha256


def step(state: str, tx: Transaction, sweep: Sweep, after: str | None, size: int) -> Stepped:
    rows = tx.rows(_NEXT, space_id=sweep.space.space_id, state=state, after=after or "", size=looked_at(size))
    rows = walking.first_helping(rows, file_entries.searched_bytes)
    if not rows:
        return Stepped(None)
    old_mail.look_at_newest(tx, sweep)
    before = min(sweep.before, clock.later(tx.now, -_EXPIRED_KEPT_SECONDS)) if state == "expired" else sweep.before
    old_ids = [row.blob_id for row in rows if row.created_at < before and not row.is_in_draft]
    in_mail = tx.rows(_IN_MAIL, ids=old_ids)
    going = set(old_ids) - _wanted_elsewhere(tx, sweep, old_ids)
    going -= {use.blob_id for use in in_mail if use.position not in sweep.taken}
    rows = until_enough(rows, lambda row: row.blob_id in going, size)
    going &= {row.blob_id for row in rows}
    if not sweep.dry_run:
        _remove(tx, going, [use for use in in_mail if use.blob_id in going], is_sealed=state == "sealed")
    if state != "sealed":
        return Stepped(rows[-1].blob_id)
    sweep.removed_contents |= {content_of(row): row.size_bytes for row in rows if row.blob_id in going}
    sweep.kept_contents |= {content_of(row) for row in rows if row.blob_id not in going}
    share = _share_of_time(sweep.space.created_at, rows[-1].created_at, tx.now)
    return Stepped(rows[-1].blob_id, Counter(files=len(going)), share)


def freed_bytes(sweep: Sweep) -> int:
    return sum(size for content, size in sweep.removed_contents.items() if content not in sweep.kept_contents)


def _share_of_time(*moments: str) -> float:
    start, reached, end = map(clock.seconds_of, moments)
    return min(max(reached - start, 0) / max(end - start, 1), 1)


def _wanted_elsewhere(tx: Transaction, sweep: Sweep, blob_ids: list[str]) -> set[str]:
    """By memory that stays, or by a token that has a grant to refer to it."""
    oldest = sweep.oldest_revisions
    grants = map(Grants.model_validate_json, tx.scalars(_GRANTS, space_id=sweep.space.space_id, now=tx.now))
    return {
        *(blob_id for each in grants for blob_id in each.blob_reference_ids),
        *(
            blob_id
            for blob_id, collection_id, until in tx.rows(_IN_NOTES, ids=blob_ids)
            if until is None or until > oldest.get(collection_id, 0)
        ),
        *(
            blob_id
            for blob_id, collection_id, revision in tx.rows(_AS_MANIFESTS, ids=blob_ids)
            if revision >= oldest.get(collection_id, 0)
        ),
    }


def _remove(tx: Transaction, blob_ids: set[str], in_mail: list[Any], *, is_sealed: bool) -> None:
    """With `files_only` the mail is still there, and lists such a file as it does an erased one."""
    attached = {use.blob_id for use in in_mail}
    emptied, deleted = list(attached) if is_sealed else [], list(blob_ids - attached)
    with indexing.around_change(tx, "mail", [use.position for use in in_mail if is_sealed]):
        deleting.remove_from_search(tx, [*emptied, *deleted])
        removal.remove(tx, emptied, state="erased", **columns.blanks("blobs"))
    removal.remove(tx, deleted, state=None)
