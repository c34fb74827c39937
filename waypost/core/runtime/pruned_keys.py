"""What is kept of a pruned submission: just enough that a retry of its write does nothing."""

import hashlib

from sqlalchemy import bindparam, exists, select

from waypost.contract import mail
from waypost.contract.errors import Code, WaypostError
from waypost.contract.operations import agent
from waypost.core.identity.callers import Principal
from waypost.store import clock
from waypost.store.sql.batching import Look
from waypost.store.sql.statements import select_where, table
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.pruning import PrunedKey
from waypost.store.tables.records import Submission

_KEY_BYTES, _CONTENT_BYTES = 12, 8
_ARE_KEPT = "has pruned keys"
_ANY = select(exists().where(table(PrunedKey).c.space_number == bindparam("space_number")))
_BY_KEY = select_where(PrunedKey, (("space_number", False), ("key", False)))


def _key(actor_id: str, operation: str, request_id: str) -> bytes:
    return hashlib.sha256(f"{actor_id} {operation} {request_id}".encode()).digest()[:_KEY_BYTES]


def keep(tx: Transaction, space_number: int, submission: Submission, thread_id: str | None) -> None:
    """`thread_id` is that of a send's message."""
    made_at = clock.made_at(submission.submission_id)
    tx.memo[_ARE_KEPT, space_number] = True
    tx.insert(
        PrunedKey,
        space_number=space_number,
        key=_key(submission.actor_id, submission.operation, submission.request_id),
        content=bytes.fromhex(submission.content_digest)[:_CONTENT_BYTES],
        submission_id=submission.submission_id,
        milliseconds=round((clock.seconds_of(submission.updated_at) - clock.seconds_of(made_at)) * 1000),
        thread_id=None if thread_id == clock.related_id("thr", submission.submission_id) else thread_id,
        error_code=submission.error_code,
    )


def are_kept(tx: Transaction, space_number: int) -> bool:
    """Asked once for a batch of writes, which spares each a look-up in a Space that has never been pruned."""
    if (_ARE_KEPT, space_number) not in tx.memo:
        tx.memo[_ARE_KEPT, space_number] = tx.scalar(_ANY, space_number=space_number)
    return tx.memo[_ARE_KEPT, space_number]


def look(principal: Principal, operation: str, request_id: str) -> Look:
    return _BY_KEY, {"space_number": principal.space_number, "key": _key(principal.actor_id, operation, request_id)}


def find(tx: Transaction, principal: Principal, operation: str, request_id: str) -> Submission | None:
    """The submission, as far as it can be told. Only a committed send's has an outcome."""
    kept = tx.look(look(principal, operation, request_id)) if are_kept(tx, principal.space_number) else None
    if kept is None:
        return None
    at = clock.later(clock.made_at(kept.submission_id), kept.milliseconds / 1000)
    sent = _sent(kept, at) if operation == agent.SEND.name and not kept.error_code else None
    return Submission(
        space_id=principal.space_id,
        submission_id=kept.submission_id,
        actor_id=principal.actor_id,
        token_id=None,
        operation=operation,
        request_id=request_id,
        content_digest=kept.content.hex(),
        state="failed" if kept.error_code else "committed",
        resource_id=sent.message_id if sent else None,
        error_code=kept.error_code,
        created_at=at,
        updated_at=at,
        outcome=sent.model_dump_json() if sent else None,
    )


def _sent(kept: PrunedKey, committed_at: str) -> mail.Sent:
    message_id = clock.related_id("msg", kept.submission_id)
    return mail.Sent(
        resource_id=message_id,
        message_id=message_id,
        thread_id=kept.thread_id or clock.related_id("thr", message_id),
        committed_at=committed_at,
        honest_note="This was sent before, and has since been pruned. Nothing was sent again.",
        obligations=[],
    )


def refusal(submission: Submission) -> WaypostError:
    """The answer to a retry of a write whose outcome is gone."""
    ending = f"refused with {submission.error_code}" if submission.error_code else "carried out"
    return WaypostError(
        Code.ANSWER_PRUNED,
        f"This write was {ending} at {submission.updated_at}, and its answer has since been pruned. Nothing was done "
        "again. To do it anew, give it a new `request_id`.",
        submission_state=submission.state,
    )
