"""Links to other servers: their keys, what waits for each, and what has come from it."""

from typing import Any, ClassVar

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import WITHOUT_ROWID, partial_index, table_of
from waypost.store.tables.secrets import SecretText


class Link(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "links"
    __table_args__ = (Index("links_by_space", "space_id", "link_id"),)

    link_id: str = Field(primary_key=True)
    space_id: str
    # What this Space calls the peer, in lower case.
    name: str
    # invited, joining, active, ended. The row of a `removed` link stays, since old mail names it.
    state: str
    created_at: str
    ended_at: str | None = None
    # Curve25519 keys in hexadecimal, made for this link alone. The peer's is set once, and never changes.
    public_key: str = Field(unique=True)
    private_key: str | None = Field(default=None, sa_type=SecretText)
    peer_key: str | None = None
    # On the side that invited.
    invitation_id: str | None = None
    # On the side that joined: the code's secret until the peer has taken it, and the code's addresses as JSON.
    code_secret: str | None = Field(default=None, sa_type=SecretText)
    addresses: str | None = None
    has_own_certificate: bool = False
    # Whether the server's admin gave those addresses, so that they may be on a private network.
    may_be_private: bool = False
    # The peer's Actor on the relay.
    peer_on_relay: str | None = None
    # Numbers of parcels. The last whose outcome is known; the last that the peer has, which a restore there sets back;
    # and the last that was left at the relay.
    settled_through: int = 0
    sent_through: int = 0
    relayed_through: int = 0
    # It changes whenever sending goes back to an earlier parcel, so that older answers can't send it back again.
    round_id: str
    # The peer has asked for no parcel until then, as when this side is over its budget there.
    held_until: str | None = None
    # The parcel that came last from the peer.
    last_arrival_id: str | None = None
    last_contact_at: str | None = None
    last_path: str | None = None
    fault: str | None = None


class LinkShare(SQLModel, table=True):
    """One of our Actors, which the peer may write to."""

    __tablename__: ClassVar[Any] = "link_shares"
    __table_args__ = (WITHOUT_ROWID,)

    link_id: str = Field(primary_key=True)
    actor_id: str = Field(primary_key=True)


class LinkRelay(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "link_relays"

    link_id: str = Field(primary_key=True)
    url: str
    token: str = Field(sa_type=SecretText)
    # In PEM, trusted in place of the public authorities.
    authority: str | None = None
    may_be_private: bool = False
    # Whose token it is, on the relay.
    actor_id: str
    fault: str | None = None


class Parcel(SQLModel, table=True):
    """One thing to tell the peer. It names rows, and holds none of their words.

    It is kept for a while after the peer has stored it, in case the peer is restored from an older backup.
    """

    __tablename__: ClassVar[Any] = "link_parcels"
    __table_args__ = (
        partial_index("link_parcels_by_position", "position", where=text("position IS NOT NULL")),
        WITHOUT_ROWID,
    )

    link_id: str = Field(primary_key=True)
    # Its place in the link's queue. A restore makes numbers come again, so the peer knows a parcel by its id alone.
    number: int = Field(primary_key=True)
    parcel_id: str
    kind: str
    # The message that it is about, if any.
    position: int | None = None
    # JSON: ids, times and Waypost's own words.
    facts: str


class ParcelArrival(SQLModel, table=True):
    """What became of a parcel from the peer, so that a second copy gets the same answer and does nothing."""

    __tablename__: ClassVar[Any] = "link_arrivals"
    __table_args__ = (WITHOUT_ROWID,)

    link_id: str = Field(primary_key=True)
    parcel_id: str = Field(primary_key=True)
    path: str
    # JSON, if it was refused.
    refusal: str | None = None


links = table_of(Link)
link_shares = table_of(LinkShare)
link_relays = table_of(LinkRelay)
link_parcels = table_of(Parcel)
link_arrivals = table_of(ParcelArrival)
