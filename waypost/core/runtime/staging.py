"""How a handler gets slow work done without doing it in the transaction.

`staged` stops the handler, which must not have written yet. The dispatcher runs the job in a worker thread and
calls the handler again from the top, so every check is made afresh in the transaction that commits.
"""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from waypost.contract.errors import Code, WaypostError
from waypost.store import clock
from waypost.store.blobs.contents import Contents
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store

Outcome = TypeVar("Outcome")


@dataclass(slots=True)
class Attempt:
    """What one call carries from one run of its handler to the next."""

    operation: str
    submission_id: str = field(default_factory=lambda: clock.new_id("sub"))
    # Whether the submission is on record as `reserved` or `prepared`.
    pending: bool = False
    outcomes: dict[Hashable, Any] = field(default_factory=dict)
    saved_blob_ids: list[str] = field(default_factory=list)
    # What it has put on the disk, for its Actor's budget.
    file_bytes: int = 0
    row_bytes: int = 0
    # What must follow this write, or its refusal, before the answer. The run that added it may have been undone.
    afterwards: list[Callable[[Store], Awaitable[None]]] = field(default_factory=list)


class StageFirst(WaypostError):
    def __init__(self, key: Hashable, job: Callable[[Contents], Any], reserves: bool) -> None:
        super().__init__(Code.SUBMISSION_PENDING, "Things kept changing under this write. Try it again.")
        self.key = key
        self.job = job
        self.reserves = reserves


class Refusal(WaypostError):
    """A refusal that is itself recorded, in a transaction of its own after the handler's writes are rolled back."""

    # Whether the submission is kept as `failed`, so that a retry gets the same error.
    replays = True
    trace: Callable[[Transaction], None] | None = None

    @classmethod
    def of(
        cls, error: WaypostError, *, replays: bool = True, trace: Callable[[Transaction], None] | None = None
    ) -> "Refusal":
        refusal = cls(error.code, error.message, **error.details)
        refusal.replays, refusal.trace = replays, trace
        return refusal


def staged(tx: Transaction, key: Hashable, job: Callable[[Contents], Outcome], *, reserves: bool = False) -> Outcome:
    """The job's outcome. `key` names everything that the outcome depends on, but for the request itself.

    With `reserves`, the submission is on record before the job runs, so a retry after a crash has the same ids.
    """
    attempt: Attempt = tx.attempt
    if key not in attempt.outcomes or (reserves and not attempt.pending):
        raise StageFirst(key, job, reserves)
    outcome = attempt.outcomes[key]
    if isinstance(outcome, WaypostError):
        raise outcome
    return outcome


def awaited(
    tx: Transaction, key: Hashable, job: Callable[[Store], Awaitable[Outcome]], *, reserves: bool = False
) -> Outcome:
    """Like `staged`, for a coroutine function: a wait on the network, or many short reads, holds no thread."""
    return staged(tx, key, cast(Any, job), reserves=reserves)
