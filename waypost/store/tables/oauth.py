"""OAuth clients, and each one's way from a request for access to a token."""

from typing import Any, ClassVar

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of


class OAuthClient(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "oauth_clients"

    client_id: str = Field(primary_key=True)
    name: str
    # RFC 7591's client information, as JSON.
    registration: str
    consented: bool = False
    created_at: str


class OAuthGrant(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "oauth_grants"
    __table_args__ = (Index("oauth_grants_by_token", "token_id"),)

    grant_id: str = Field(primary_key=True)
    client_id: str
    issuer: str
    redirect_uri: str
    redirect_uri_given: bool
    client_state: str | None
    code_challenge: str
    # Until the owner consents, when the request expires. After that, when its code does.
    expires_at: str
    # These three are set when the owner consents.
    code_digest: str | None = Field(default=None, unique=True)
    consumer_id: str | None = None
    preset: str | None = None
    # These are set when the code is exchanged. A grant's refresh tokens all begin with one secret, their family.
    token_id: str | None = None
    family_digest: str | None = Field(default=None, unique=True)
    refresh_digest: str | None = None
    exchanged_at: str | None = None


class EarlierSecrets(SQLModel, table=True):
    """An access token and its refresh token, after a refresh has issued newer ones to the same grant."""

    __tablename__: ClassVar[Any] = "oauth_earlier_secrets"
    __table_args__ = (Index("oauth_earlier_secrets_by_token", "token_id"),)

    refresh_digest: str = Field(primary_key=True)
    access_digest: str = Field(unique=True)
    token_id: str
    # When the access token expires.
    expires_at: str
    # When the refresh token was first used.
    used_at: str | None = None


oauth_earlier_secrets = table_of(EarlierSecrets)
oauth_clients = table_of(OAuthClient)
oauth_grants = table_of(OAuthGrant)
