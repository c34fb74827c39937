"""From a token or a sign-in to a Principal, and whether its authority still stands."""

import hashlib
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from sqlalchemy import and_, bindparam, or_, select

from waypost.contract.errors import Code, WaypostError, forbidden, not_found
from waypost.contract.fields import Scope
from waypost.contract.identity import EVERYONE, Grants
from waypost.contract.operations.operation import Operation
from waypost.contract.owner.provisioning import PRESET_SCOPES, FeedFilter
from waypost.core.identity import sign_ins
from waypost.core.identity.callers import Admin, Caller, Principal, Standing
from waypost.store.sql.batching import Look
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space, actors, consumers, spaces, tokens
from waypost.store.tables.links import Link
from waypost.store.tables.oauth import oauth_earlier_secrets
from waypost.store.tables.people import Membership

# A member is held to what an agent with these scopes could see and do, by the same rules.
_MEMBER_SCOPES = frozenset(PRESET_SCOPES["teammate"])

# A statement that uses this needs the parameter `now`.
TOKEN_IS_LIVE = and_(
    tokens.c.revoked_at.is_(None), or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > bindparam("now"))
)
_IN_FORCE = and_(TOKEN_IS_LIVE, actors.c.actor_id == tokens.c.actor_id, ~actors.c.disabled)
_HOLDER = select(
    *tokens.c["token_id", "space_id", "actor_id", "consumer_id", "scopes", "grants", "default_recipient_id"],
    *tokens.c["last_used_at", "secret_expires_at"],
    *actors.c["kind", "handle"],
    *consumers.c["view", "feed_filter"],
    *spaces.c["number", "owner_id"],
).where(_IN_FORCE, consumers.c.consumer_id == tokens.c.consumer_id, spaces.c.space_id == tokens.c.space_id)
_BY_DIGEST = _HOLDER.where(
    tokens.c.digest == bindparam("digest"),
    or_(tokens.c.secret_expires_at.is_(None), tokens.c.secret_expires_at > bindparam("now")),
)
_BY_EARLIER_DIGEST = _HOLDER.where(
    oauth_earlier_secrets.c.access_digest == bindparam("digest"),
    oauth_earlier_secrets.c.expires_at > bindparam("now"),
    oauth_earlier_secrets.c.token_id == tokens.c.token_id,
)
_BY_ID = _HOLDER.where(tokens.c.token_id == bindparam("token_id"))
_STILL_IN_FORCE = select(tokens.c.token_id).where(_IN_FORCE, tokens.c.token_id == bindparam("token_id"))


class TokenLookup(NamedTuple):
    principal: Principal
    was_used: bool
    # False for an OAuth token, whose secret expires and is replaced while the token lives on.
    secret_is_permanent: bool


def unauthenticated() -> WaypostError:
    return WaypostError(
        Code.UNAUTHENTICATED,
        "The token is unknown, expired or revoked, or its agent is disabled. Ask the owner for a new token.",
    )


def no_token() -> WaypostError:
    return WaypostError(Code.UNAUTHENTICATED, "The token is missing. Send `Authorization: Bearer TOKEN`.")


def digest_of(token: str) -> str:
    return hashlib.sha256(token.strip().encode()).hexdigest()


def by_digest(tx: Transaction, digest: str) -> TokenLookup:
    row = tx.row(_BY_DIGEST, digest=digest, now=tx.now) or tx.row(_BY_EARLIER_DIGEST, digest=digest, now=tx.now)
    if row is None:
        raise unauthenticated()
    return TokenLookup(_principal(row), row.last_used_at is not None, row.secret_expires_at is None)


def by_token_id(tx: Transaction, token_id: str) -> Principal | None:
    row = tx.row(_BY_ID, token_id=token_id, now=tx.now)
    return _principal(row) if row else None


@lru_cache(maxsize=4096)
def _principal(row: Any) -> Principal:
    return Principal(
        space_id=row.space_id,
        space_number=row.number,
        owner_id=row.owner_id,
        actor_id=row.actor_id,
        actor_kind=row.kind,
        handle=row.handle,
        consumer_id=row.consumer_id,
        view=row.view,
        feed_filter=FeedFilter.model_validate_json(row.feed_filter) if row.feed_filter else None,
        scopes=frozenset(row.scopes.split()),
        grants=Grants.model_validate_json(row.grants),
        default_recipient_id=row.default_recipient_id,
        token_id=row.token_id,
    )


def in_person(admin: Admin, space: Space) -> Principal:
    """The Actor of whoever is signed in, who may write to everyone. The admin's is the Space's `owner`."""
    standing = admin.standing_in(space)
    return Principal(
        space_id=space.space_id,
        space_number=space.number,
        owner_id=space.owner_id,
        actor_id=standing.actor_id,
        actor_kind="user",
        handle=standing.handle,
        consumer_id=standing.consumer_id,
        view="inbox",
        feed_filter=None,
        scopes=_MEMBER_SCOPES if standing.role == "member" else frozenset(get_args(Scope)),
        grants=Grants(recipient_ids=[EVERYONE]),
        default_recipient_id=space.owner_id,
        admin=admin,
    )


def viewer(tx: Transaction, admin: Admin, space_id: str) -> Principal:
    return in_person(admin, tx.one(Space, space_id=space_id))


def as_member(tx: Transaction, actor_id: str) -> Principal | None:
    """To work out what a member could see once she signs in. No call can be made with it."""
    membership = tx.get(Membership, actor_id=actor_id, role="member")
    if membership is None:
        return None
    standing = Standing(membership.space_id, "member", actor_id, "", membership.consumer_id)
    return viewer(tx, Admin("", person_id=membership.person_id, standings=(standing,)), membership.space_id)


def limited_to(tx: Transaction, caller: Caller, in_space: Any) -> Principal | None:
    """The Principal whose rights decide which files and notes the caller sees. None if it sees all of the Space's.

    `in_space` is a request or a row with a `space_id`.
    """
    if isinstance(caller, Principal):
        return caller
    return viewer(tx, caller, in_space.space_id) if caller.role_in(in_space.space_id) == "member" else None


def recheck(tx: Transaction, caller: Caller) -> None:
    """A revocation holds from its commit on, so this runs in the transaction that serves the call."""
    admin = caller if isinstance(caller, Admin) else caller.admin
    if admin:
        sign_ins.recheck(tx, admin)
    elif isinstance(caller, Principal) and caller.link_id:
        if tx.one(Link, link_id=caller.link_id).ended_at:
            raise unauthenticated()
    elif isinstance(caller, Principal) and not tx.look(look_at_token(tx, caller)):
        raise unauthenticated()


def look_at_token(tx: Transaction, holder: Principal) -> Look:
    return _STILL_IN_FORCE, {"token_id": holder.token_id, "now": tx.now}


def require_operation(principal: Principal, operation: Operation[Any, Any]) -> None:
    if not operation.allows(principal.scopes):
        missing = [scope for scope in operation.scopes if scope not in principal.scopes]
        raise _lacks(" and ".join(missing) or " or ".join(operation.any_scope), operation.name)


def require_scope(principal: Principal, scope: Scope, purpose: str) -> None:
    if scope not in principal.scopes:
        raise _lacks(scope, purpose)


def require_own_consumer(principal: Principal, consumer_id: str | None) -> None:
    if consumer_id not in (None, principal.consumer_id):
        raise not_found("Consumer")


def _lacks(scopes: str, purpose: str) -> WaypostError:
    return forbidden(f"Your token lacks the scope {scopes}, which {purpose} needs. Ask the owner for one that has it.")
