"""Registered clients, their requests for access, and the owner's answer. Anyone may register and ask."""

import secrets
from typing import Any
from urllib.parse import urlencode, urlsplit

from sqlalchemy import select

from waypost.contract.errors import Code, WaypostError, forbidden
from waypost.contract.operations import integrations
from waypost.contract.owner import oauth as wire
from waypost.contract.owner.provisioning import NewActor
from waypost.core.identity import access, actors
from waypost.core.identity.callers import Admin
from waypost.core.runtime.rules import reads, writes
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor
from waypost.store.tables.oauth import OAuthClient, OAuthGrant, oauth_clients, oauth_grants

_REQUEST_SECONDS = 900
_CODE_SECONDS = 120
# Anyone may register and ask, so only this many unanswered clients and requests are kept. The oldest are deleted.
MAX_UNANSWERED = 200

_UNANSWERED_CLIENTS = select(oauth_clients.c.client_id).where(~oauth_clients.c.consented).order_by("created_at")
_UNANSWERED_GRANTS = select(oauth_grants.c.grant_id).where(oauth_grants.c.code_digest.is_(None)).order_by("expires_at")


def registration(tx: Transaction, client_id: str) -> str | None:
    client = tx.get(OAuthClient, client_id=client_id)
    return client.registration if client else None


def register(tx: Transaction, client_id: str, name: str, registration: str) -> None:
    """A client whose id is its document's address comes here again with each request."""
    if tx.update(OAuthClient, {"client_id": client_id}, name=name, registration=registration):
        return
    for oldest in tx.scalars(_UNANSWERED_CLIENTS)[: 1 - MAX_UNANSWERED]:
        tx.delete(OAuthGrant, client_id=oldest)
        tx.delete(OAuthClient, client_id=oldest)
    tx.insert(OAuthClient, client_id=client_id, name=name, registration=registration, created_at=tx.now)


def ask(tx: Transaction, **request: Any) -> str:
    for oldest in tx.scalars(_UNANSWERED_GRANTS)[: 1 - MAX_UNANSWERED]:
        tx.delete(OAuthGrant, grant_id=oldest)
    grant_id = f"grt_{secrets.token_hex(16)}"
    tx.insert(OAuthGrant, grant_id=grant_id, expires_at=clock.later(tx.now, _REQUEST_SECONDS), **request)
    return grant_id


@reads(integrations.GET_ACCESS_REQUEST, quick=True)
def describe(tx: Transaction, _admin: Admin, request: wire.NameGrant) -> wire.AccessRequest:
    grant, client = _unanswered(tx, request)
    return wire.AccessRequest(
        grant_id=grant.grant_id,
        client_name=client.name,
        redirect_host=_redirect_host(grant),
        # An id that registration gave out is no address, and has no host.
        document_host=urlsplit(client.client_id).netloc or None,
        expires_at=grant.expires_at,
    )


def app_of(tx: Transaction, token_id: str) -> wire.App | None:
    """The client that a token was given to, if it came by OAuth."""
    grant = tx.get(OAuthGrant, token_id=token_id)
    client = grant and tx.get(OAuthClient, client_id=grant.client_id)
    return wire.App(client_name=client.name, redirect_host=_redirect_host(grant)) if grant and client else None


def _redirect_host(grant: OAuthGrant) -> str:
    """With an app's own scheme, such as cursor://, the scheme decides who gets the code, so that is shown too."""
    redirect = urlsplit(grant.redirect_uri)
    return redirect.netloc if redirect.scheme in ("http", "https") else f"{redirect.scheme}://{redirect.netloc}"


@writes(integrations.ALLOW_ACCESS)
def allow(tx: Transaction, _admin: Admin, request: wire.Consent) -> wire.Decision:
    grant, client = _unanswered(tx, request)
    actor, code = _agent(tx, request), secrets.token_urlsafe(32)
    _answer_once(
        tx,
        grant,
        code_digest=access.digest_of(code),
        consumer_id=actors.add_consumer(tx, actor.space_id, actor.actor_id).consumer_id,
        preset=request.preset,
        expires_at=clock.later(tx.now, _CODE_SECONDS),
    )
    tx.update(OAuthClient, {"client_id": client.client_id}, consented=True)
    return wire.Decision(
        client_id=client.client_id, actor_id=actor.actor_id, redirect_url=_redirect_to_client(grant, code=code)
    )


@writes(integrations.DENY_ACCESS)
def deny(tx: Transaction, _admin: Admin, request: wire.NameGrant) -> wire.Decision:
    grant, client = _unanswered(tx, request)
    tx.delete(OAuthGrant, grant_id=grant.grant_id)
    return wire.Decision(client_id=client.client_id, redirect_url=_redirect_to_client(grant, error="access_denied"))


def _unanswered(tx: Transaction, request: wire.NameGrant) -> tuple[OAuthGrant, OAuthClient]:
    grant = tx.get(OAuthGrant, grant_id=request.grant_id) if tx.settings.oauth else None
    client = grant and tx.get(OAuthClient, client_id=grant.client_id)
    if not grant or not client or grant.code_digest or grant.expires_at <= tx.now:
        raise _gone()
    return grant, client


def _answer_once(tx: Transaction, grant: OAuthGrant, **values: Any) -> None:
    """Update only if the request is unchanged.

    Two answers for different Spaces hold different locks, so they can race.
    """
    if not tx.update(OAuthGrant, {"grant_id": grant.grant_id, "expires_at": grant.expires_at}, **values):
        raise _gone()


def _gone() -> WaypostError:
    return WaypostError(
        Code.NOT_FOUND, "This request was answered or has expired. Connect again from the app."
    ).because("consent_gone")


def _agent(tx: Transaction, request: wire.Consent) -> Actor:
    if request.display_name:
        return actors.add(tx, NewActor(space_id=request.space_id, display_name=request.display_name), "agent")
    actor = actors.get_active(tx, request.space_id, request.actor_id or "")
    if actor.kind != "agent":
        raise forbidden(f"@{actor.handle} is not an agent. An app may only act as one.").because("not_an_agent")
    return actor


def _redirect_to_client(grant: OAuthGrant, **answer: str) -> str:
    state = {} if grant.client_state is None else {"state": grant.client_state}
    separator = "&" if "?" in grant.redirect_uri else "?"
    return grant.redirect_uri + separator + urlencode(answer | state | {"iss": grant.issuer})
