"""Which handler serves which operation, and how the dispatcher must run it."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from waypost.contract.operations.operation import OPERATIONS, DeclarationError, Operation
from waypost.store.blobs.contents import Contents
from waypost.store.sql.batching import Look
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store

Handler = TypeVar("Handler", bound=Callable[[Transaction, Any, Any], Any])
Quick = bool | Callable[[Any, Any], bool]


class Followup(NamedTuple):
    """What a rule's `afterwards` works with. It may fill in fields of `result`."""

    store: Store
    # Calls another operation, given (caller, operation, request).
    call: Callable[[Any, Operation[Any, Any], Any], Awaitable[Any]]
    caller: Any
    request: Any
    result: Any


@dataclass(frozen=True)
class Rule:
    handler: Callable[[Transaction, Any, Any], Any]
    writes: bool
    # Whether it touches a bounded number of indexed rows; or a function of (caller, request) that says so.
    quick: Quick
    # Whether a write is kept on record: as a submission, or in the audit log.
    recorded: bool = True
    # The result's fields that its record leaves out. For a retry, `afterwards` fills them in.
    unrecorded: set[str] | None = None
    # Ids that a retry must share beside its content, such as resolved recipients. Called with (tx, principal, request).
    compared_ids: Callable[[Transaction, Any, Any], list[str]] | None = None
    # Rows that the handler will ask for, which can be found for a whole batch at once. Called likewise.
    looks: Callable[[Transaction, Any, Any], Iterable[Look]] = lambda *_: ()
    # The result's field that names what the write made.
    resource: str | None = None
    # Set if that id is derived from the submission's, with this prefix. It is then known before the write commits.
    resource_prefix: str | None = None
    # Completes a result with files' bytes, off the loop and after the transaction, given (blobs, request, result).
    with_bytes: Callable[[Contents, Any, Any], Any] | None = None
    # Work that must finish after the commit and before the answer, such as deleting bytes. It also runs for a retry.
    afterwards: Callable[[Followup], Awaitable[None]] | None = None
    # The ids whose signals may end this caller's wait.
    waits_on: Callable[[Any], list[str]] | None = None
    # Whether a result is what the wait was for. A write that found nothing to do is not kept on record.
    ends_wait: Callable[[Any], bool] = lambda page: bool(page.items)

    def is_quick(self, caller: Any, request: Any) -> bool:
        return self.quick if isinstance(self.quick, bool) else self.quick(caller, request)


RULES: dict[Operation[Any, Any], Rule] = {}


def require_handlers() -> None:
    """Call it once every module of operations and of handlers is imported."""
    for operation in OPERATIONS.values():
        if operation not in RULES and operation.transfer != "upload":
            raise DeclarationError(
                f"{operation.name} has no handler. Write one in waypost/core, under `@reads(...)` or `@writes(...)`."
            )


def _serves(operation: Operation[Any, Any], **options: Any) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        if earlier := RULES.get(operation):
            raise DeclarationError(
                f"{operation.name} already has a handler, {earlier.handler.__module__}.{earlier.handler.__name__}. "
                "An operation has exactly one."
            )
        RULES[operation] = Rule(handler, **options)
        return handler

    return register


def reads(operation: Operation[Any, Any], *, quick: Quick = False, **options: Any) -> Callable[[Handler], Handler]:
    return _serves(operation, writes=False, quick=quick, **options)


def writes(operation: Operation[Any, Any], *, quick: Quick = True, **options: Any) -> Callable[[Handler], Handler]:
    return _serves(operation, writes=True, quick=quick, **options)
