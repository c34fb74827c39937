"""Trading a code, then each refresh token, for a token's present secret.

A grant has one token for life, so the owner's Revoke can't miss it while a refresh is under way. A refresh gives it
new secrets, and keeps the earlier ones for a while, since several conversations may share one login. The functions that
refuse return None, since a refusal may have a revocation to commit.
"""

import secrets
from typing import NamedTuple

from waypost.contract.identity import Grants
from waypost.core.identity import access, tokens
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Consumer, Token
from waypost.store.tables.oauth import EarlierSecrets, OAuthGrant

SECRET_SECONDS = 3600
# A code that is used twice has probably been stolen, so its token is revoked. A reuse within this time is only refused,
# since one client may have sent two requests at once.
_RACE_SECONDS = 10
# Conversations that share a login each use its refresh token. Used again after this time, it counts as stolen.
_SHARING_SECONDS = 60
MAX_EARLIER_SECRETS = 50


class Secrets(NamedTuple):
    access_token: str
    refresh_token: str
    scopes: str


def by_code(tx: Transaction, code: str) -> OAuthGrant | None:
    return tx.get(OAuthGrant, code_digest=access.digest_of(code))


def by_refresh_token(tx: Transaction, refresh_token: str) -> OAuthGrant | None:
    return tx.get(OAuthGrant, family_digest=access.digest_of(_family_of(refresh_token)))


def by_access_token(tx: Transaction, access_token: str) -> OAuthGrant | None:
    digest = access.digest_of(access_token)
    token = tx.get(Token, digest=digest) or tx.get(EarlierSecrets, access_digest=digest)
    return tx.get(OAuthGrant, token_id=token.token_id) if token else None


def redeem(tx: Transaction, code: str) -> Secrets | None:
    grant = by_code(tx, code)
    if grant is None or grant.token_id:
        return grant and _refuse_used_code(tx, grant)
    scopes, recipient_ids = tokens.preset_rights(grant.preset)  # pyright: ignore[reportArgumentType]
    consumer = tx.one(Consumer, consumer_id=grant.consumer_id)
    token_id = tokens.mint(tx, consumer, scopes, Grants(recipient_ids=recipient_ids)).token_id
    tx.signals.add(consumer.space_id)
    return _renew(tx, grant, token_id, f"wpr_{secrets.token_hex(16)}")


def refresh(tx: Transaction, refresh_token: str) -> Secrets | None:
    grant = by_refresh_token(tx, refresh_token)
    if grant is None or grant.token_id is None:
        return None
    digest = access.digest_of(refresh_token)
    earlier = tx.get(EarlierSecrets, refresh_digest=digest)
    if digest != grant.refresh_digest and not (earlier and _may_refresh(tx, earlier)):
        return revoke(tx, grant.token_id)
    if access.by_token_id(tx, grant.token_id) is None:
        return None
    _keep_present_secrets(tx, grant)
    tx.update(EarlierSecrets, {"refresh_digest": digest}, used_at=(earlier and earlier.used_at) or tx.now)
    _forget_oldest_secrets(tx, grant.token_id)
    return _renew(tx, grant, grant.token_id, _family_of(refresh_token))


def _may_refresh(tx: Transaction, earlier: EarlierSecrets) -> bool:
    return earlier.used_at is None or tx.now <= clock.later(earlier.used_at, _SHARING_SECONDS)


def _keep_present_secrets(tx: Transaction, grant: OAuthGrant) -> None:
    token = tx.one(Token, token_id=grant.token_id)
    tx.insert(
        EarlierSecrets,
        refresh_digest=grant.refresh_digest,
        access_digest=token.digest,
        token_id=token.token_id,
        expires_at=token.secret_expires_at,
    )


def _forget_oldest_secrets(tx: Transaction, token_id: str) -> None:
    """Those with an unused refresh token go last, since an idle conversation may still hold one."""
    kept = sorted(
        tx.find(EarlierSecrets, token_id=token_id), key=lambda row: (not row.used_at, row.used_at or row.expires_at)
    )
    for oldest in kept[:-MAX_EARLIER_SECRETS]:
        tx.delete(EarlierSecrets, refresh_digest=oldest.refresh_digest)


def revoke(tx: Transaction, token_id: str | None) -> None:
    token = tx.one(Token, token_id=token_id)
    tokens.end(tx, token)
    tx.signals.add(token.space_id)


def _family_of(refresh_token: str) -> str:
    return refresh_token.partition(".")[0]


def _refuse_used_code(tx: Transaction, grant: OAuthGrant) -> None:
    if grant.exchanged_at and clock.later(grant.exchanged_at, _RACE_SECONDS) < tx.now:
        revoke(tx, grant.token_id)


def _renew(tx: Transaction, grant: OAuthGrant, token_id: str, family: str) -> Secrets:
    access_token, refresh_token = tokens.new_secret(), f"{family}.{secrets.token_hex(32)}"
    expires_at = clock.later(tx.now, SECRET_SECONDS)
    tx.update(Token, {"token_id": token_id}, digest=access.digest_of(access_token), secret_expires_at=expires_at)
    tx.update(
        OAuthGrant,
        {"grant_id": grant.grant_id},
        token_id=token_id,
        family_digest=access.digest_of(family),
        refresh_digest=access.digest_of(refresh_token),
        exchanged_at=tx.now,
    )
    return Secrets(access_token, refresh_token, tx.one(Token, token_id=token_id).scopes)
