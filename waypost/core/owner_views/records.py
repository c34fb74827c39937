"""The owner's view of the technical records: submissions, tokens and the audit log."""

from typing import Any, get_args

from sqlalchemy import select

from waypost.contract.errors import Code, not_found
from waypost.contract.fields import SubmissionState
from waypost.contract.identity import Grants
from waypost.contract.operations import agent, owner
from waypost.contract.owner import inspection as wire
from waypost.core.identity import access
from waypost.core.identity.callers import Admin
from waypost.core.integrations.oauth import requests as oauth_requests
from waypost.core.owner_views.listing import Listing, named
from waypost.core.runtime.canonical import from_json
from waypost.core.runtime.rules import reads
from waypost.core.runtime.submissions import OUR_KEY, PENDING, status_of
from waypost.store import clock
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import blobs
from waypost.store.tables.identity import Token, tokens
from waypost.store.tables.memory import Collection, collections
from waypost.store.tables.records import IS_NOT_A_SEND, IS_UNCOMMITTED, Submission, audit_log, submissions

submission = submissions.c
_IS_PENDING = (submission.state >= min(PENDING)) & (submission.state <= max(PENDING))
_COLLECTION_NAMES = select(*collections.c["collection_id", "display_name"]).where(
    one_of(collections.c.collection_id, "ids")
)
_FILE_NAMES = select(*blobs.c["blob_id", "filename"]).where(one_of(blobs.c.blob_id, "ids"))


def list_submissions(listing: Listing) -> list[wire.SubmissionRow]:
    request = listing.request
    state = listing.choice("state", [*get_args(SubmissionState), "pending", *Code])
    token = listing.tx.get(Token, token_id=request.token_id, space_id=request.space_id) if request.token_id else None
    actor_id = token.actor_id if token else request.actor_id
    if (request.token_id and not token) or request.actor_id not in (None, actor_id):
        return []
    conditions: list[Any] = [submission.token_id == token.token_id] if token else []
    # Nearly all submissions are committed sends. The uncommitted ones and the other operations each have a small
    # partial index, so the query is written to use those.
    is_rare = state not in (None, "committed")
    if is_rare:
        by_state = submission.state == (state if state.islower() else "failed")
        conditions += [IS_UNCOMMITTED, _IS_PENDING if state == "pending" else by_state]
        conditions += [] if state.islower() else [submission.error_code == state]
    elif state:
        conditions.append(unindexed(submission.state) == state)
    if request.type and request.type != agent.SEND.name and not is_rare:
        is_rare = True
        conditions += [IS_NOT_A_SEND, submission.operation == request.type]
    elif request.type:
        conditions.append(unindexed(submission.operation) == request.type)
    if actor_id:
        conditions.append((unindexed(submission.actor_id) if is_rare else submission.actor_id) == actor_id)
    if is_rare or not actor_id:
        conditions.append(submission.space_id == request.space_id)
    query = select(*(column for column in submission if column.name != "outcome")).where(*conditions)
    # Pending ones lie in two ranges of their index, and are few enough to sort.
    key = unindexed(submission.submission_id).label("submission_id") if state == "pending" else submission.submission_id
    return [wire.SubmissionRow(**_submission_fields(row)) for row in listing.newest(query, key)]


def _submission_fields(row: Any) -> dict[str, Any]:
    request_id = None if row.request_id.startswith(OUR_KEY) else row.request_id
    return row._asdict() | {"submission_state": row.state, "request_id": request_id}


@reads(owner.INSPECT_SUBMISSION, quick=True)
def submission_detail(tx: Transaction, _admin: Admin, request: wire.InspectSubmission) -> wire.SubmissionDetail:
    row = tx.get(Submission, space_id=request.space_id, submission_id=request.submission_id)
    if row is None:
        raise not_found("submission")
    return named(tx, wire.SubmissionDetail(**_submission_fields(row) | status_of(row)))


def list_tokens(listing: Listing) -> list[wire.TokenRow]:
    token, is_live = tokens.c, access.TOKEN_IS_LIVE
    states = {
        "active": is_live,
        "revoked": token.revoked_at.is_not(None),
        "expired": token.revoked_at.is_(None) & ~is_live,
    }
    query = select(tokens).where(listing.scope(token.actor_id, token.space_id))
    if listing.request.token_id:
        query = query.where(token.token_id == listing.request.token_id)
    if state := listing.choice("state", states):
        query = query.where(states[state])
    return [token_row(listing.tx, row) for row in listing.newest(query, token.token_id)]


def token_row(tx: Transaction, token: Any) -> wire.TokenRow:
    is_expired = token.expires_at and token.expires_at <= tx.now
    grants = Grants.model_validate_json(token.grants)
    collection_ids = [*grants.memory_read_collection_ids, *grants.memory_write_collection_ids]
    names = tx.rows(_COLLECTION_NAMES, ids=collection_ids) + tx.rows(_FILE_NAMES, ids=grants.blob_reference_ids)
    return wire.TokenRow(
        **token._asdict() | {"scopes": token.scopes.split()},
        resource_grants=grants,
        granted_names={id_: name for id_, name in names if name},
        app=oauth_requests.app_of(tx, token.token_id),
        status="revoked" if token.revoked_at else "expired" if is_expired else "active",
    )


def list_audit(listing: Listing) -> list[wire.AuditRow]:
    request, entry = listing.request, audit_log.c
    in_space = entry.space_id == request.space_id
    # The admin sees changes to the whole server in every Space.
    query = select(audit_log).where(in_space | (entry.space_id == "") if listing.viewer.role == "admin" else in_space)
    filters = ((entry.actor_id, request.actor_id), (entry.token_id, request.token_id), (entry.operation, request.type))
    query = query.where(*(column == value for column, value in filters if value))
    return [_audit_row(listing.tx, row) for row in listing.newest(query, entry.audit_id)]


def _audit_row(tx: Transaction, entry: Any) -> wire.AuditRow:
    details = from_json(entry.details)
    collection = details.get("collection_id") and tx.get(Collection, collection_id=details["collection_id"])
    return wire.AuditRow(
        **entry._asdict() | {"details": details},
        by=f"@{entry.made_by}" if entry.made_by else entry.sign_in_id or "admin secret",
        signed_in_at=entry.sign_in_id and clock.made_at(entry.sign_in_id),
        collection_name=collection.display_name if collection else None,
    )
