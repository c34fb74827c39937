"""The two checks that every operation passes. A rule about who may call an operation belongs here."""

from typing import Any

from waypost.contract.errors import not_found, role_too_low
from waypost.contract.operations.operation import Operation, Role
from waypost.core.identity import access, sign_ins, spaces
from waypost.core.identity.callers import Admin, Caller, Principal
from waypost.core.people import roles
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Token


def require_allowed(caller: Caller, operation: Operation[Any, Any], request: Any) -> None:
    """Once for each call, before any work: whether the caller's rights cover the operation."""
    if isinstance(caller, Admin) != operation.for_owner:
        raise sign_ins.signed_out() if operation.for_owner else access.unauthenticated()
    if isinstance(caller, Principal):
        if caller.admin:
            roles.require(caller.role, operation.role)
        access.require_operation(caller, operation)
        access.require_own_consumer(caller, request.consumer_id)


def require_in_force(tx: Transaction, caller: Caller, operation: Operation[Any, Any], request: Any) -> None:
    """At the start of each transaction that runs its handler: whether the caller still has those rights."""
    access.recheck(tx, caller)
    if isinstance(caller, Admin):
        roles.require(_role_for(tx, caller, operation, request), operation.role)
    # A token ends with its Space's removal, and the admin's secret does not.
    if (isinstance(caller, Admin) or caller.admin) and (space_id := space_of(caller, request)):
        spaces.require_present(tx, space_id)


def space_of(caller: Caller, request: Any) -> str | None:
    return caller.space_id if isinstance(caller, Principal) else getattr(request, "space_id", None)


def _role_for(tx: Transaction, admin: Admin, operation: Operation[Any, Any], request: Any) -> Role | None:
    """The caller's role in the Space that the request is about. One that is about no Space is the admin's."""
    if space_id := space_of(admin, request):
        return admin.role_in(space_id)
    if operation.spaceless or admin.person_id is None:
        return admin.highest_role
    if token_id := getattr(request, "token_id", None):
        token = tx.get(Token, token_id=token_id)
        if token and (role := admin.role_in(token.space_id)):
            return role
        raise not_found("token")
    raise role_too_low("admin")
