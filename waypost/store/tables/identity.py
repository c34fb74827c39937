"""Spaces, and who is in them."""

from typing import Any, ClassVar

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of


class Space(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "spaces"

    space_id: str = Field(primary_key=True)
    # Decides the range of positions that the Space's feed uses; see core/feed/positions.py.
    number: int = Field(unique=True)
    display_name: str
    source_uri: str
    owner_id: str
    owner_consumer_id: str
    system_id: str
    primary_assistant_id: str | None = None
    primary_assistant_revision: int = 0
    privacy_policy: str | None = None
    created_at: str
    # The group that `all`, `everyone` and `*` mean.
    team_id: str | None = None
    description: str | None = None


class Actor(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "actors"
    __table_args__ = (Index("actors_by_handle", "space_id", "handle_key", unique=True),)

    actor_id: str = Field(primary_key=True)
    space_id: str = Field(foreign_key="spaces.space_id")
    kind: str
    handle: str
    handle_key: str
    display_name: str
    description: str
    disabled: bool = False
    # Every mail list carries these two, and counting rows would slow with the backlog.
    # They change in the transaction that changes the obligations.
    unread_count: int = 0
    owed_count: int = 0
    limit_noticed_at: str | None = None
    # The hourly limit counts its messages after this position. A backlog move makes copies in its name before it.
    sends_counted_after: int | None = None
    last_read_at: str | None = None
    # When the owner left it out of the team or took it out, so that it is not offered for the team again.
    kept_from_team_at: str | None = None
    created_at: str
    # A retired Actor is disabled for good. It keeps its `handle` for its mail, and `handle_key` no longer holds it.
    retired_at: str | None = None


class Consumer(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "consumers"
    __table_args__ = (
        Index("consumers_by_space", "space_id", "consumer_id"),
        Index("consumers_by_actor", "actor_id", "consumer_id"),
    )

    consumer_id: str = Field(primary_key=True)
    space_id: str = Field(foreign_key="spaces.space_id")
    actor_id: str = Field(foreign_key="actors.actor_id")
    view: str
    feed_filter: str | None = None
    created_at: str


class Token(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "tokens"
    __table_args__ = (
        Index("tokens_by_space", "space_id", "token_id"),
        Index("tokens_by_actor", "actor_id", "token_id"),
    )

    token_id: str = Field(primary_key=True)
    digest: str = Field(unique=True)
    space_id: str = Field(foreign_key="spaces.space_id")
    actor_id: str = Field(foreign_key="actors.actor_id")
    consumer_id: str = Field(foreign_key="consumers.consumer_id")
    # Sorted, with spaces between.
    scopes: str
    grants: str
    default_recipient_id: str
    created_at: str
    expires_at: str | None = None
    # When an OAuth token's present secret expires. A refresh replaces the secret, and keeps the token's id and rights.
    secret_expires_at: str | None = None
    revoked_at: str | None = None
    last_used_at: str | None = None
    # The token that ends when this one is first used.
    replaces_id: str | None = None
    # The owner's note of where it is used. Unlike its rights, this may change.
    label: str | None = None


class Removal(SQLModel, table=True):
    """It is carried out in short steps, and after a crash it goes on from what is left. The last deletes this row."""

    __tablename__: ClassVar[Any] = "removals"

    # The id of a Space, of a Collection, or of a retired Actor whose obligations are being ended.
    removed_id: str = Field(primary_key=True)
    space_id: str
    space_number: int


class Seat(SQLModel, table=True):
    """A token that is bound to a machine's key."""

    __tablename__: ClassVar[Any] = "seats"

    token_id: str = Field(primary_key=True)
    # The SHA-256 of the public key, in DER as a SubjectPublicKeyInfo.
    key_digest: str
    joined_at: str
    last_address: str | None = None


class Card(SQLModel, table=True):
    """An Agent Card that the owner has published."""

    __tablename__: ClassVar[Any] = "cards"

    actor_id: str = Field(primary_key=True)
    description: str
    published_at: str


spaces = table_of(Space)
actors = table_of(Actor)
consumers = table_of(Consumer)
tokens = table_of(Token)
removals = table_of(Removal)
seats = table_of(Seat)
cards = table_of(Card)
