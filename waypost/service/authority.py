"""The two checks that every operation passes. A rule about who may call an operation belongs here."""

from typing import Any

from waypost.contract.operations.operation import Operation
from waypost.core.identity import access, sign_ins, spaces
from waypost.core.identity.callers import Admin, Caller, Principal
from waypost.store.sql.transaction import Transaction


def require_allowed(caller: Caller, operation: Operation[Any, Any], request: Any) -> None:
    """Once for each call, before any work: whether the caller's rights cover the operation."""
    if isinstance(caller, Admin) != operation.for_owner:
        raise sign_ins.signed_out() if operation.for_owner else access.unauthenticated()
    if isinstance(caller, Principal):
        access.require_operation(caller, operation)
        access.require_own_consumer(caller, request.consumer_id)


def require_in_force(tx: Transaction, caller: Caller, request: Any) -> None:
    """At the start of each transaction that runs its handler: whether the caller still has those rights."""
    access.recheck(tx, caller)
    if isinstance(caller, Admin) and (space_id := space_of(caller, request)):
        spaces.get(tx, space_id)


def space_of(caller: Caller, request: Any) -> str | None:
    return caller.space_id if isinstance(caller, Principal) else getattr(request, "space_id", None)
