"""The record of each agent's write, by which a retry is recognised."""

import hashlib
from collections.abc import Iterator
from typing import Any

from sqlalchemy import bindparam, select

from waypost.contract.errors import Code, WaypostError
from waypost.contract.fields import Model
from waypost.contract.identity import AskStatus, SubmissionStatus
from waypost.contract.operations import agent
from waypost.contract.operations.operation import OPERATIONS, Operation
from waypost.core.identity import access, disclosure
from waypost.core.identity.callers import Principal
from waypost.core.runtime import canonical, pruned_keys
from waypost.core.runtime.rules import Rule, reads
from waypost.core.runtime.staging import Attempt
from waypost.store import clock
from waypost.store.sql.abbreviations import abbreviated, expanded
from waypost.store.sql.batching import Look
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.records import Submission, submissions

PENDING = ("reserved", "prepared")
# Begins the key of a write that came with no `request_id`. A caller's `request_id` can't contain it.
OUR_KEY = "~"
DUPLICATE_SECONDS = 60
# A digest only tells apart contents that one Actor sent under one key, and 128 bits are ample for that.
_DIGEST_DIGITS = 32

_BY_KEY = select(submissions).where(
    *(submissions.c[name] == bindparam(name) for name in ("actor_id", "operation", "request_id"))
)


def conflict() -> WaypostError:
    return WaypostError(
        Code.IDEMPOTENCY_CONFLICT, "This `request_id` was already used for other content. Give new content a new one."
    )


class Write:
    """One call's write. Each method is one step, in a transaction of its own."""

    def __init__(self, principal: Principal, operation: Operation[Any, Any], rule: Rule, request: Any) -> None:
        self.principal = principal
        self.operation = operation
        self.rule = rule
        self.request = request
        self.attempt = Attempt(operation.name)
        # Computed here rather than in the transaction, because every other write waits while that runs.
        self._content_digest = canonical.digest(canonical.content_of(request))
        self._digest = ""
        self._is_keyed_by_content = operation.recognises_repeats and not request.request_id
        self._key = request.request_id or OUR_KEY + self.attempt.submission_id

    def looks(self, tx: Transaction) -> Iterator[Look]:
        principal, operation = self.principal, self.operation.name
        yield access.look_at_token(tx, principal)
        if not self._is_keyed_by_content:
            yield _look(principal, operation, self._key)
            if pruned_keys.are_kept(tx, principal.space_number):
                yield pruned_keys.look(principal, operation, self._key)
        yield from self.rule.looks(tx, principal, self.request)

    def commit(self, tx: Transaction, barred_by: WaypostError | None) -> Any:
        earlier = self._earlier(tx)
        if earlier and earlier.state not in PENDING:
            return self._replay(earlier)
        if barred_by:
            raise barred_by
        result: Model = self.rule.handler(tx, self.principal, self.request)
        if self.rule.waits_on and not self.rule.ends_wait(result):
            return result
        resource_id = getattr(result, self.rule.resource) if self.rule.resource else None
        outcome = result.model_dump_json(exclude=self.rule.unrecorded)
        self._record(tx, earlier, "committed", resource_id, outcome=outcome)
        return result

    def reserve(self, tx: Transaction) -> None:
        if self._earlier(tx) is None:
            prefix = self.rule.resource_prefix
            self._record(tx, None, "reserved", clock.related_id(prefix, self.attempt.submission_id) if prefix else None)

    def mark_prepared(self, tx: Transaction) -> None:
        earlier = self._earlier(tx)
        if earlier and earlier.state == "reserved":
            self._record(tx, earlier, "prepared", earlier.resource_id)

    def fail(self, tx: Transaction, error: WaypostError) -> Any:
        """Store the error for retries. If a concurrent retry finished first, its outcome stands and is returned."""
        earlier = self._earlier(tx)
        if earlier and earlier.state not in PENDING:
            return self._replay(earlier)
        if not self.request.request_id:
            # Without a `request_id`, sending the same content again is a new try. So store the failure under a key that
            # no later call will find.
            self._key = OUR_KEY + self.attempt.submission_id
        self._record(tx, earlier, "failed", None, error.code.value, canonical.to_json(error.to_wire()))
        return None

    def release(self, tx: Transaction) -> None:
        """Free the key of a write that was refused after it was reserved."""
        for state in PENDING:
            tx.delete(
                Submission, space_id=self.principal.space_id, submission_id=self.attempt.submission_id, state=state
            )

    def _earlier(self, tx: Transaction) -> Submission | None:
        ids = self.rule.compared_ids(tx, self.principal, self.request) if self.rule.compared_ids else []
        self._digest = hashlib.sha256("\0".join([self._content_digest, *ids]).encode()).hexdigest()
        earlier = self._by_content(tx) if self._is_keyed_by_content else self._by_key(tx, self._key)
        if earlier and not self._digest.startswith(earlier.content_digest):
            raise conflict()
        self._follow(earlier)
        return earlier

    def _by_key(self, tx: Transaction, key: str) -> Submission | None:
        return find(tx, self.principal, self.operation.name, key)

    def _by_content(self, tx: Transaction) -> Submission | None:
        """The same write within the last 60 seconds. Its key holds the minute, so it has one of two keys."""
        now = clock.seconds_of(tx.now)
        self._key, last_key = (f"{OUR_KEY}{self._digest}:{now // DUPLICATE_SECONDS - back:.0f}" for back in (0, 1))
        last = self._by_key(tx, last_key)
        if last and (last.state in PENDING or now - clock.seconds_of(last.updated_at) < DUPLICATE_SECONDS):
            return last
        return self._by_key(tx, self._key)

    def _follow(self, earlier: Submission | None) -> None:
        """Adopt an earlier submission's id.

        If a concurrent retry has released our reservation, start under a new id.
        """
        attempt = self.attempt
        if earlier:
            attempt.submission_id = earlier.submission_id
        elif attempt.pending:
            attempt.submission_id = clock.new_id("sub")
        attempt.pending = earlier is not None and earlier.state in PENDING

    def _replay(self, earlier: Submission) -> Any:
        if earlier.outcome is None:
            raise pruned_keys.refusal(earlier)
        if earlier.state == "failed":
            raise WaypostError.from_wire(canonical.from_json(outcome_of(earlier)))
        result = self.operation.result.model_validate_json(outcome_of(earlier) or "")
        return result.model_copy(update={"duplicate": True}) if self._is_keyed_by_content else result

    def _record(
        self,
        tx: Transaction,
        earlier: Submission | None,
        state: str,
        resource_id: str | None,
        error_code: str | None = None,
        outcome: str | None = None,
    ) -> None:
        principal = self.principal
        key = {"space_id": principal.space_id, "submission_id": self.attempt.submission_id}
        if outcome and self.operation is agent.SEND:
            outcome = abbreviated(outcome, self.attempt.submission_id, earlier.created_at if earlier else tx.now)
        changing = {
            "token_id": principal.token_id,
            "request_id": self._key,
            "state": state,
            "resource_id": resource_id,
            "error_code": error_code,
            "outcome": outcome,
            "updated_at": tx.now,
        }
        if earlier:
            tx.update(Submission, key, **changing)
        else:
            tx.insert_later(
                Submission,
                **key,
                **changing,
                actor_id=principal.actor_id,
                operation=self.operation.name,
                content_digest=self._digest[:_DIGEST_DIGITS],
                created_at=tx.now,
            )
        tx.signals.add(principal.space_id)


def find(tx: Transaction, principal: Principal, operation: str, request_id: str) -> Submission | None:
    return tx.look(_look(principal, operation, request_id)) or pruned_keys.find(tx, principal, operation, request_id)


def _look(principal: Principal, operation: str, request_id: str) -> Look:
    return _BY_KEY, {"actor_id": principal.actor_id, "operation": operation, "request_id": request_id}


def outcome_of(submission: Submission) -> str | None:
    return submission.outcome and expanded(submission.outcome, submission.submission_id, submission.created_at)


def status_of(submission: Submission) -> dict[str, Any]:
    outcome = canonical.from_json(outcome_of(submission))
    return {
        "submission_state": submission.state,
        "submission_id": submission.submission_id,
        "resource_id": submission.resource_id,
        "result": outcome if submission.state == "committed" else None,
        "error": outcome if submission.state == "failed" else None,
    }


@reads(agent.SUBMISSION_STATUS, quick=True)
def status(tx: Transaction, principal: Principal, request: AskStatus) -> SubmissionStatus:
    submission = find(tx, principal, request.operation, request.request_id)
    if submission is None:
        raise WaypostError(
            Code.NOT_FOUND, "No write of yours has this `operation` and `request_id`. It is safe to send it again."
        )
    fields, operation = status_of(submission), OPERATIONS[submission.operation]
    # The write may have been made with another of the Actor's tokens, which had more rights.
    if not disclosure.may_see_outcome(principal, operation):
        fields |= {"result": None, "error": None}
    elif fields["result"] and not principal.reads_mail:
        result = disclosure.narrowed(principal, operation.result.model_validate(fields["result"]))
        fields["result"] = result.model_dump(mode="json")
    return SubmissionStatus(**fields)
