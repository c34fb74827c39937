"""Making, changing and removing links."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract import limits
from waypost.contract.fields import Address, Id, Label, Line, Model, Request, Timestamp, Url, at_most_items
from waypost.contract.invitations.inviting import Invite
from waypost.contract.links.code import MAX_ADDRESSES
from waypost.contract.owner.provisioning import ChangeSpace
from waypost.contract.receipts import Route

# In one Space.
MAX_LINKS = 100

# `invited` and `joining` wait for the other side. An `ended` link carries nothing more, and its `fault` says why.
State = Literal["invited", "joining", "active", "ended", "removed"]
# Why the last call to the peer or to the relay failed.
CallFault = Literal["unreachable", "not_allowed", "refused", "limited"]
# Why a link has ended.
Ending = Literal["removed_by_peer", "code_refused", "code_lapsed", "restored"]
Shared = Annotated[list[Address], at_most_items(limits.MAX_LIST_ITEMS)]


class NewRelay(Request):
    url: Url
    # An ordinary token of that server, which may send and read mail and files.
    token: Line = Field(repr=False)
    # The certificate, in PEM, of the authority that vouches for the relay, if that is no public one.
    authority: Annotated[str | None, Field(min_length=1, max_length=16_384)] = None
    # The peer's handle on the relay. It is needed only if the peer can't say so by its code or over the link.
    peer: Address | None = None


class InviteLink(Invite):
    # What this Space will call the peer: its handles appear here as `handle@name`.
    name: Label
    # The agents, people and groups that the peer may write to, and that may write to it.
    share: Shared = []
    relay: NewRelay | None = Field(default=None, repr=False)


class JoinLink(ChangeSpace):
    code: Url = Field(repr=False)
    name: Label
    share: Shared = []
    relay: NewRelay | None = Field(default=None, repr=False)


class NameLink(ChangeSpace):
    # Its id, or its name.
    link_id: Id


class SetLink(NameLink):
    """What is left out stays as it is."""

    # All that is shared from now on.
    share: Shared | None = None
    # On the side that joined: where the peer is now.
    addresses: Annotated[list[Url], at_most_items(MAX_ADDRESSES)] | None = None
    relay: NewRelay | None = Field(default=None, repr=False)
    no_relay: bool = False


class Relay(Model):
    url: str
    # Whether the peer's address on the relay is known. Until then nothing can be left there for it.
    knows_peer: bool
    fault: CallFault | None


class Link(Model):
    link_id: str
    name: str
    state: State
    # Our handles that are shared, and the peer's.
    shared: list[str]
    peer_handles: list[str]
    # The shared agents that have no token to read the peer's mail with, and those with none that may write to it.
    cannot_read: list[str] = []
    cannot_write: list[str] = []
    # Where this side dials. The side that invited has none.
    addresses: list[str]
    relay: Relay | None
    # The public keys, for the two owners to compare.
    key: str
    peer_key: str | None
    # How many parcels (messages, receipts and the like) the peer's server has not stored yet, and since when.
    waiting: int
    waiting_since: Timestamp | None
    last_contact_at: Timestamp | None
    last_path: Route | None
    fault: CallFault | Ending | None
    created_at: Timestamp


class NewLink(Link):
    # Given once. It is stored nowhere, so a replay has none.
    code: str | None = Field(repr=False)
    expires_at: Timestamp
    # Whether the code works only on this server's machine.
    local_only: bool


class Links(Model):
    items: list[Link]
