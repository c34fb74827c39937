"""The answers that are kept for retries repeat content, so they must lose it when its own row does."""

from typing import Any

from sqlalchemy import bindparam, select

from waypost.contract.errors import Code
from waypost.contract.operations import agent
from waypost.core.privacy import columns
from waypost.core.runtime.canonical import from_json, to_json
from waypost.store import clock
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.records import IS_UNCOMMITTED, MAY_QUOTE, Submission, submissions

# By the id of a file, a wake or an obligation: the new values of its fields, wherever an answer has them.
Changes = dict[str, dict[str, Any]]

_ID_FIELDS = ("blob_id", "wake_id", "obligation_id")
# How long before a file's row to look for its stored answers. The upload's first submission is older than that row, and
# may come from a server whose clock differs.
_MARGIN_SECONDS = 600

_submission = submissions.c
_in_space, _about = _submission.space_id == bindparam("space_id"), one_of(_submission.resource_id, "ids")
_ANSWERS = select(submissions).where(MAY_QUOTE, _about)
_UPLOADERS_ANSWERS = select(submissions).where(
    _submission.actor_id == bindparam("actor_id"), _submission.submission_id > bindparam("after"), _about
)
_BAD_MANIFESTS = select(submissions).where(
    _in_space,
    IS_UNCOMMITTED,
    _submission.operation == agent.PUBLISH_MEMORY.name,
    _submission.error_code == Code.INVALID_ARGUMENT.value,
    one_of(_submission.actor_id, "actor_ids"),
)


def of_file(blob: Blob) -> Changes:
    blanks = columns.blanks("blobs")
    return {blob.blob_id: blanks | {"required_headers": {"content-type": blanks["content_type"]}}} | (
        {blob.upload_id: {}} if blob.upload_id else {}
    )


def rewrite(tx: Transaction, changes: Changes) -> None:
    """In the answers of the writes that made or changed these things."""
    _rewrite(tx, tx.rows(_ANSWERS, ids=list(changes)), changes)


def forget_upload(tx: Transaction, upload: Blob) -> None:
    """It looks only at its uploader's writes since then, which is quick enough for a send."""
    changes, after = of_file(upload), clock.earliest_id("sub", clock.later(upload.created_at, -_MARGIN_SECONDS))
    _rewrite(tx, tx.rows(_UPLOADERS_ANSWERS, actor_id=upload.actor_id, after=after, ids=list(changes)), changes)


def forget_bad_manifests(tx: Transaction, space_id: str, actor_ids: list[str]) -> None:
    """The refusal of a manifest may quote any part of it, and nothing records which manifest that was."""
    for submission in tx.rows(_BAD_MANIFESTS, space_id=space_id, actor_ids=actor_ids):
        message = "The manifest was not valid. The reason is no longer kept: publish it under a new `request_id`."
        _store(tx, submission, from_json(submission.outcome) | {"message": message})


def _rewrite(tx: Transaction, found: list[Submission], changes: Changes) -> None:
    for submission in found:
        _store(tx, submission, _changed(from_json(submission.outcome), changes))


def _store(tx: Transaction, submission: Submission, outcome: Any) -> None:
    if outcome != from_json(submission.outcome):
        key = {"space_id": submission.space_id, "submission_id": submission.submission_id}
        tx.update(Submission, key, outcome=to_json(outcome))


def _changed(value: Any, changes: Changes) -> Any:
    if isinstance(value, list):
        return [_changed(member, changes) for member in value]
    if not isinstance(value, dict):
        return value
    new = {name: new for id_field in _ID_FIELDS for name, new in changes.get(value.get(id_field, ""), {}).items()}
    return {name: new[name] if name in new else _changed(member, changes) for name, member in value.items()}
