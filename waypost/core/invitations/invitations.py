"""What every kind of invitation shares: a secret kept as a digest, a number of uses, and an end."""

import secrets
from typing import Any

from sqlalchemy import bindparam, case, select

from waypost.contract.errors import Code, WaypostError, invalid, not_found
from waypost.contract.invitations import inviting as wire
from waypost.contract.operations import invitations as operations
from waypost.core.identity import access, tokens
from waypost.core.identity.callers import Admin
from waypost.core.runtime import keyset
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads, writes
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import identity
from waypost.store.tables.identity import Token
from waypost.store.tables.invitations import Invitation, invitations

_invitation, _token, _actor = invitations.c, identity.tokens.c, identity.actors.c
# An invitation lasts no longer than its token, and is spent if that token was put to use by hand.
_EXPIRES_AT = case((_token.expires_at < _invitation.expires_at, _token.expires_at), else_=_invitation.expires_at)
_STATE = case(
    (_invitation.state != "open", _invitation.state),
    (_token.last_used_at.is_not(None), "used"),
    (_token.revoked_at.is_not(None), "withdrawn"),
    (bindparam("now") >= _EXPIRES_AT, "expired"),
    else_="open",
)
_ROWS = select(
    *(column for column in _invitation if column.name not in ("state", "expires_at")),
    *(_STATE.label("state"), _EXPIRES_AT.label("expires_at"), _token.scopes, _actor.handle),
).select_from(
    invitations.outerjoin(identity.tokens, _token.token_id == _invitation.token_id).outerjoin(
        identity.actors, _actor.actor_id == _invitation.actor_id
    )
)
_BY_ID = _ROWS.where(_invitation.invitation_id == bindparam("invitation_id"))
_BY_DIGEST = _ROWS.where(_invitation.digest == bindparam("digest"))
_STORED_AS_OPEN = _ROWS.where(_invitation.state == "open")
_LAPSED = _STORED_AS_OPEN.where(_STATE != "open")

_ENDINGS = {
    "used": "has been used already",
    "expired": "has expired",
    "withdrawn": "was withdrawn",
}


def add(
    tx: Transaction, request: wire.Invite, kind: wire.Kind, uses: int = 1, **columns: Any
) -> tuple[wire.Invitation, str]:
    """Returns it with its secret, which is stored nowhere."""
    invitation_id, secret = clock.new_id("inv"), secrets.token_urlsafe(24)
    tx.insert(
        Invitation,
        invitation_id=invitation_id,
        digest=access.digest_of(secret),
        space_id=request.space_id,
        kind=kind,
        state="open",
        uses=uses,
        created_at=tx.now,
        expires_at=clock.later(tx.now, request.expires_in_seconds),
        **columns,
    )
    return _view(by_id(tx, invitation_id)), secret


def by_secret(tx: Transaction, secret: str, kind: wire.Kind) -> Invitation:
    """In whatever state it is now."""
    invitation = tx.row(_BY_DIGEST, digest=access.digest_of(secret), now=tx.now)
    if invitation is None or invitation.kind != kind:
        raise WaypostError(
            Code.UNAUTHENTICATED, f"This server has no {kind}'s invitation with that code. Ask its owner for a new one."
        )
    return invitation


def by_id(tx: Transaction, invitation_id: str) -> Invitation:
    """In whatever state it is now."""
    return tx.row(_BY_ID, invitation_id=invitation_id, now=tx.now)


def require_open(invitation: Invitation) -> None:
    if invitation.state != "open":
        raise WaypostError(
            Code.UNAUTHENTICATED,
            f"This invitation {_ENDINGS[invitation.state]}. Ask the owner for a new one.",
            state=invitation.state,
        )


def use(tx: Transaction, invitation: Invitation) -> None:
    require_open(invitation)
    used = invitation.used + 1
    state = "used" if used == invitation.uses else "open"
    tx.update(Invitation, {"invitation_id": invitation.invitation_id}, used=used, state=state, last_used_at=tx.now)
    tx.signals.add(invitation.space_id)


def _end(tx: Transaction, invitation: Invitation, state: str) -> None:
    tx.update(Invitation, {"invitation_id": invitation.invitation_id}, state=state)
    if invitation.owns_token:
        tokens.end(tx, tx.one(Token, token_id=invitation.token_id))
    tx.signals.add(invitation.space_id)


def spaces_with_lapsed(tx: Transaction) -> set[str]:
    return {invitation.space_id for invitation in tx.rows(_LAPSED, now=tx.now)}


def end_lapsed(tx: Transaction, space_id: str) -> None:
    """So that no token which nobody holds stays live."""
    for invitation in tx.rows(_LAPSED.where(_invitation.space_id == space_id), now=tx.now):
        _end(tx, invitation, invitation.state)


def withdraw_for(tx: Transaction, token: Token) -> bool:
    """Withdraw the code for a token, but leave the token live. Returns whether it was to end with that code."""
    query = _STORED_AS_OPEN.where(_invitation.space_id == token.space_id, _invitation.token_id == token.token_id)
    if earlier := tx.row(query, now=tx.now):
        tx.update(Invitation, {"invitation_id": earlier.invitation_id}, state="withdrawn")
    return bool(earlier and earlier.owns_token)


def withdraw_people(tx: Transaction, space_id: str, **columns: str) -> None:
    """Those for people whose columns have these values."""
    for invitation in tx.find(Invitation, state="open", space_id=space_id, kind="person", **columns):
        _end(tx, invitation, "withdrawn" if invitation.expires_at > tx.now else "expired")


def withdraw_all(tx: Transaction, kind: wire.Kind | None = None) -> None:
    for invitation in tx.rows(_STORED_AS_OPEN.where(_invitation.kind == kind) if kind else _STORED_AS_OPEN, now=tx.now):
        _end(tx, invitation, "withdrawn" if invitation.state == "open" else invitation.state)


@reads(operations.LIST_INVITATIONS)
def list_invitations(tx: Transaction, admin: Admin, request: wire.ListInvitations) -> wire.InvitationPage:
    query = _ROWS if request.state == "any" else _STORED_AS_OPEN.where(_STATE == "open")
    # A link's invitation is listed, and withdrawn, as that link.
    query = query.where(_invitation.space_id == request.space_id, _invitation.kind != "link")
    if request.actor_id:
        query = query.where(_invitation.actor_id == request.actor_id)
    pager = Pager(tx, admin, request)
    rows = keyset.page(tx, pager, query, _invitation.invitation_id, now=tx.now)
    return wire.InvitationPage(items=list(map(_view, rows)), **pager.ending)


@writes(operations.WITHDRAW_INVITATION)
def withdraw(tx: Transaction, _admin: Admin, request: wire.WithdrawInvitation) -> wire.Invitation:
    invitation = tx.row(_BY_ID, invitation_id=request.invitation_id, now=tx.now)
    if invitation is None or invitation.space_id != request.space_id:
        raise not_found("invitation")
    if invitation.state == "used":
        raise invalid(
            "This invitation has been used already. To shut out whoever used it, revoke their token or access."
        ).because("invitation_used")
    if invitation.state != "open":
        return _view(invitation)
    _end(tx, invitation, "withdrawn")
    return _view(invitation._replace(state="withdrawn"))


def _view(row: Any) -> wire.Invitation:
    return wire.Invitation(**row._asdict() | {"scopes": (row.scopes or "").split()})
