"""The changes made with the admin secret or a sign-in: each is logged, and a retry is recognised by its entry."""

from typing import Any

from waypost.contract.fields import Model, Request
from waypost.contract.invitations.inviting import NewInvitation
from waypost.contract.links.managing import NewLink
from waypost.contract.operations.operation import Operation
from waypost.contract.owner.provisioning import IssuedToken
from waypost.core.identity.callers import Admin
from waypost.core.runtime import canonical, submissions
from waypost.core.runtime.rules import Rule
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor, Token
from waypost.store.tables.people import Person
from waypost.store.tables.records import AuditEntry

_NOTED = "noted for the audit log"


def commit(tx: Transaction, admin: Admin, operation: Operation[Any, Any], rule: Rule, request: Request) -> Any:
    request_id = getattr(request, "request_id", None)
    retry_key = request_id and f"{getattr(request, 'space_id', None) or ''} {operation.name} {request_id}"
    if retry_key and admin.person_id:
        # Otherwise one person could be given the answer to another's request.
        retry_key += f" {admin.person_id}"
    content_digest = request_id and canonical.digest(canonical.content_of(request))
    if retry_key and (earlier := tx.get(AuditEntry, retry_key=retry_key)):
        if earlier.content_digest != content_digest:
            raise submissions.conflict()
        return operation.result.model_validate_json(earlier.result or "")

    noted = tx.memo[_NOTED] = {}
    result: Model = rule.handler(tx, admin, request)
    # A transaction serves a batch of requests. This change may have outdated what the earlier ones cached.
    tx.memo.clear()
    record(
        tx,
        admin,
        operation.name,
        _details(request, result) | noted,
        retry_key=retry_key,
        content_digest=content_digest,
        result=_for_replay(result) if retry_key else None,
    )
    return result


def note(tx: Transaction, **facts: Any) -> None:
    """For a handler: add to its entry what the request does not show, such as what it changed. Never a secret."""
    tx.memo[_NOTED].update({name: fact for name, fact in facts.items() if fact is not None})


def record(tx: Transaction, admin: Admin, operation: str, details: dict[str, Any], **retry: str | None) -> None:
    token = tx.get(Token, token_id=details["token_id"]) if "token_id" in details else None
    space_id = details.pop("space_id", token.space_id if token else "")
    tx.insert(
        AuditEntry,
        audit_id=clock.new_id("aud"),
        space_id=space_id,
        operation=operation,
        sign_in_id=admin.sign_in_id,
        made_by=_name_of(tx, admin, space_id),
        actor_id=token.actor_id if token else details.get("actor_id", details.get("source_actor_id")),
        token_id=details.get("token_id"),
        details=canonical.to_json(details),
        created_at=tx.now,
        **retry,
    )
    tx.signals.add(space_id)


def record_join(tx: Transaction, operation: str, actor: Actor, token_id: str | None = None, **details: Any) -> None:
    """Whoever joins has no sign-in and no token yet, so the entry names the Actor that the invitation was for."""
    tx.insert(
        AuditEntry,
        audit_id=clock.new_id("aud"),
        space_id=actor.space_id,
        operation=operation,
        sign_in_id=None,
        made_by=actor.handle,
        actor_id=actor.actor_id,
        token_id=token_id,
        details=canonical.to_json(details),
        created_at=tx.now,
    )


def _name_of(tx: Transaction, admin: Admin, space_id: str) -> str | None:
    if admin.person_id is None:
        return None
    handle = next((each.handle for each in admin.standings if each.space_id == space_id), None)
    return handle or tx.one(Person, person_id=admin.person_id).name


def _details(request: Request, result: Model) -> dict[str, Any]:
    """The request and the ids that it made. A field declared with `repr=False` is a secret, and is left out."""
    secret = {name for name, field in type(request).model_fields.items() if not field.repr}
    details = request.model_dump(mode="json", exclude=secret | {"request_id"}, exclude_none=True)
    for name, value in result:
        if name.endswith("_id") and value and details.setdefault(name, value) != value:
            details[f"new_{name}"] = value
    return details


def _for_replay(result: Model) -> str:
    if isinstance(result, IssuedToken):
        result = result.model_copy(update={"token": None, "token_available": False})
    if isinstance(result, NewInvitation):
        result = result.model_copy(update={"code": None, "command": None, "url": None})
    if isinstance(result, NewLink):
        result = result.model_copy(update={"code": None})
    return result.model_dump_json()
