"""Issuing, rotating and revoking tokens. A token's rights are never edited, and it is kept only as a digest."""

import secrets
from collections.abc import Iterable
from datetime import datetime

from waypost.contract.errors import invalid, not_found
from waypost.contract.identity import EVERYONE, Grants
from waypost.contract.operations import owner
from waypost.contract.owner import provisioning as wire
from waypost.core.identity import access, actors, granting, group_changes, spaces
from waypost.core.identity.callers import Admin
from waypost.core.mail import addressing
from waypost.core.memory import collections
from waypost.core.people import roles
from waypost.core.privacy import earlier_mail, earlier_notes
from waypost.core.runtime import audit
from waypost.core.runtime.rules import writes
from waypost.core.seats import binding
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Consumer, Token

_NEW_AGENT = addressing.Addressee("", "", "agent", disabled=False, can_read=True, last_read_at=None)


def preset_rights(preset: wire.Preset, memory: bool = False) -> tuple[set[str], list[str]]:
    """Its scopes, and whom it may write to."""
    scopes: set[str] = {*wire.PRESET_SCOPES[preset], *(wire.MEMORY_SCOPES if memory else ())}
    return scopes, [EVERYONE] if preset == "teammate" else []


def new_secret() -> str:
    return f"wp_{secrets.token_hex(32)}"


def mint(
    tx: Transaction,
    consumer: Consumer,
    scopes: Iterable[str],
    grants: Grants,
    default_recipient_id: str | None = None,
    expires_at: str | None = None,
    label: str | None = None,
) -> wire.IssuedToken:
    token_id, token = clock.new_id("tok"), new_secret()
    tx.insert(
        Token,
        token_id=token_id,
        digest=access.digest_of(token),
        space_id=consumer.space_id,
        actor_id=consumer.actor_id,
        consumer_id=consumer.consumer_id,
        scopes=" ".join(sorted(set(scopes))),
        grants=grants.model_dump_json(),
        default_recipient_id=default_recipient_id or spaces.get(tx, consumer.space_id).owner_id,
        created_at=tx.now,
        expires_at=expires_at,
        label=label,
    )
    return wire.IssuedToken(token_id=token_id, token=token, token_available=True)


def end(tx: Transaction, token: Token) -> None:
    tx.update(Token, {"token_id": token.token_id}, revoked_at=token.revoked_at or tx.now)
    tx.signals.add(token.actor_id)


def end_all_of(tx: Transaction, actor_id: str) -> None:
    for token in tx.find(Token, actor_id=actor_id, revoked_at=None):
        end(tx, token)


@writes(owner.ISSUE_TOKEN, quick=False)
def issue(tx: Transaction, admin: Admin, request: wire.IssueToken) -> wire.IssuedToken:
    actor = actors.get_active(tx, request.space_id, request.actor_id)
    roles.require_may_speak_for(tx, admin, actor.space_id, actor.actor_id)
    consumer = tx.get(Consumer, consumer_id=request.consumer_id, actor_id=actor.actor_id)
    if consumer is None:
        raise not_found("Consumer of this Actor")
    grants = granting.checked(tx, actor.space_id, actor.actor_id, request.resource_grants or Grants())
    default = granting.default_recipient(tx, actor.space_id, request.default_recipient_id, grants)
    return mint(tx, consumer, request.scopes, grants, default, _expiry(tx, request.expires_at), request.label)


@writes(owner.CREATE_AGENT, quick=False)
def create_agent(tx: Transaction, _admin: Admin, request: wire.CreateAgent) -> wire.CreatedAgent:
    space = spaces.get(tx, request.space_id)
    team_id = space.team_id if request.team and request.preset == "teammate" else None
    # It has no id yet, so only a policy for all agents can select it.
    if team_id:
        earlier_notes.require_clean_in_group(tx, team_id, [_NEW_AGENT])
    withheld = earlier_mail.withheld_in_group(tx, space, team_id, _NEW_AGENT) if team_id else []
    actor = actors.add(tx, request, "agent")
    if team_id:
        group_changes.join(tx, space, team_id, actor.actor_id, withheld)
    elif request.preset == "teammate":
        group_changes.keep_from_team(tx, actor.actor_id)
    consumer = actors.add_consumer(tx, actor.space_id, actor.actor_id)
    scopes, recipient_ids = preset_rights(request.preset, request.memory)
    collection = collections.add(tx, actor, "memory", actor.display_name) if request.memory else None
    issued = mint(tx, consumer, scopes, Grants(recipient_ids=recipient_ids))
    return wire.CreatedAgent(
        **issued.model_dump(),
        actor_id=actor.actor_id,
        handle=actor.handle,
        consumer_id=consumer.consumer_id,
        collection_id=collection.collection_id if collection else None,
    )


@writes(owner.REVOKE_TOKEN)
def revoke(tx: Transaction, _admin: Admin, request: wire.RevokeToken) -> wire.Revoked:
    end(tx, _named(tx, request))
    return wire.Revoked(token_id=request.token_id)


@writes(owner.LABEL_TOKEN)
def label(tx: Transaction, _admin: Admin, request: wire.LabelToken) -> wire.LabelledToken:
    token = _named(tx, request)
    tx.update(Token, {"token_id": token.token_id}, label=request.label)
    audit.note(tx, old_label=token.label)
    return wire.LabelledToken(token_id=token.token_id, label=request.label)


@writes(owner.ROTATE_TOKEN, quick=False)
def rotate(tx: Transaction, admin: Admin, request: wire.RotateToken) -> wire.IssuedToken:
    old = _named(tx, request)
    roles.require_may_speak_for(tx, admin, old.space_id, old.actor_id)
    if old.revoked_at or (old.expires_at and old.expires_at <= tx.now):
        raise invalid("This token is revoked or has expired, so it has no rights to pass on. Issue a new one.").because(
            "token_ended"
        )
    scopes, grants, default = _next_rights(tx, old, request)
    replaces_id = _make_way(tx, old, request.keep_until_used)
    consumer = tx.one(Consumer, consumer_id=old.consumer_id)
    issued = mint(tx, consumer, scopes, grants, default, old.expires_at, old.label)
    tx.update(Token, {"token_id": issued.token_id}, replaces_id=replaces_id)
    binding.pass_on(tx, old.token_id, issued.token_id)
    audit.note(tx, label=old.label, old_scopes=old.scopes.split() if scopes != set(old.scopes.split()) else None)
    return issued


def _next_rights(tx: Transaction, old: Token, request: wire.RotateToken) -> tuple[set[str], Grants, str | None]:
    """The scopes, grants and default recipient of the token that replaces `old`."""
    scopes, grants, default = set(old.scopes.split()), Grants.model_validate_json(old.grants), old.default_recipient_id
    if request.preset:
        if request.scopes or request.resource_grants or request.default_recipient_id:
            raise invalid("Give either `preset`, or any of `scopes`, `resource_grants` and `default_recipient_id`.")
        kept_grants = _memory_grants(scopes, grants) if request.memory else {}
        scopes, recipient_ids = preset_rights(request.preset, request.memory)
        return scopes, Grants(recipient_ids=recipient_ids, **kept_grants), default if recipient_ids else None
    if request.memory:
        raise invalid("`memory` goes with `preset`. Leave both out for a token with the same rights.")
    if request.resource_grants:
        grants = granting.checked(tx, old.space_id, old.actor_id, request.resource_grants)
        default = None if {EVERYONE, default}.isdisjoint(grants.recipient_ids) else default
    if request.default_recipient_id not in (None, default):
        default = granting.default_recipient(tx, old.space_id, request.default_recipient_id, grants)
    return set(request.scopes or scopes), grants, default


def _make_way(tx: Transaction, old: Token, keep_until_used: bool) -> str | None:
    """End what a rotation ends at once, and return the id of the token that lasts until the new one is used."""
    for successor in tx.find(Token, actor_id=old.actor_id, replaces_id=old.token_id):
        if not successor.last_used_at:
            end(tx, successor)
    is_unused_successor = old.replaces_id and not old.last_used_at
    if keep_until_used and not is_unused_successor:
        return old.token_id
    end(tx, old)
    return old.replaces_id if is_unused_successor else None


def record_use(tx: Transaction, token_id: str) -> None:
    token = tx.one(Token, token_id=token_id)
    tx.update(Token, {"token_id": token_id}, last_used_at=tx.now)
    if token.replaces_id and not token.last_used_at and not token.revoked_at:
        end(tx, tx.one(Token, token_id=token.replaces_id))


def _memory_grants(scopes: set[str], grants: Grants) -> dict[str, list[str]]:
    """The grants of Collections that the old scopes made usable. An idle one must not come alive with a new scope."""
    return {
        "memory_read_collection_ids": grants.memory_read_collection_ids if "memory.read" in scopes else [],
        "memory_write_collection_ids": grants.memory_write_collection_ids if "memory.write" in scopes else [],
    }


def _named(tx: Transaction, request: wire.RevokeToken) -> Token:
    token = tx.get(Token, token_id=request.token_id)
    if token is None or request.space_id not in (None, token.space_id):
        raise not_found("token")
    return token


def _expiry(tx: Transaction, expires_at: datetime | None) -> str | None:
    if expires_at is None:
        return None
    if expires_at.year >= 9000 or expires_at.timestamp() <= clock.seconds_of(tx.now):
        raise invalid("`expires_at` must lie in the future, and before the year 9000.").because("expiry")
    return clock.timestamp(expires_at.timestamp())
