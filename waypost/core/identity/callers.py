"""Who is calling: an Actor through a token or the dashboard; or the admin or a person, who administers."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from waypost.contract.errors import not_found
from waypost.contract.identity import EVERYONE, Grants
from waypost.contract.operations.operation import ROLES, Role
from waypost.contract.owner.provisioning import FeedFilter
from waypost.store.tables.identity import Space

OWNER_HANDLE = "owner"
_READ_SCOPES = frozenset({"message.read", "memory.read", "space.observe"})


class Standing(NamedTuple):
    """Who a caller is in one Space."""

    space_id: str
    role: Role
    actor_id: str
    handle: str
    consumer_id: str


@dataclass(frozen=True)
class Admin:
    """Whoever calls with the admin secret or a sign-in: the server's admin, unless `person_id` is set."""

    # A digest of the admin secret and password at the time of admission. Once either changes, this caller is refused.
    fingerprint: str = field(repr=False)
    # Both None for a call with the admin secret.
    sign_in_id: str | None = None
    expires_at: str | None = None
    person_id: str | None = None
    # A person's Spaces. Each transaction checks that they are still so, and its handler can then rely on them.
    standings: tuple[Standing, ...] = ()

    def role_in(self, space_id: str) -> Role | None:
        if self.person_id is None:
            return "admin"
        return next((each.role for each in self.standings if each.space_id == space_id), None)

    @property
    def highest_role(self) -> Role:
        return ROLES[max(ROLES.index(each.role) for each in self.standings)] if self.person_id else "admin"

    def standing_in(self, space: Space) -> Standing:
        if self.person_id is None:
            return Standing(space.space_id, "admin", space.owner_id, OWNER_HANDLE, space.owner_consumer_id)
        for standing in self.standings:
            if standing.space_id == space.space_id:
                return standing
        raise not_found("Space")

    def actor_in(self, space: Space) -> str:
        """Whose inbox this caller reads in that Space, and in whose name it writes and signs."""
        return self.standing_in(space).actor_id

    @property
    def cursor_identity(self) -> str:
        return self.sign_in_id or self.fingerprint


@dataclass(frozen=True, eq=False)
class Principal:
    space_id: str
    space_number: int
    owner_id: str
    actor_id: str
    actor_kind: str
    handle: str
    consumer_id: str
    view: str
    feed_filter: FeedFilter | None
    scopes: frozenset[str]
    grants: Grants
    default_recipient_id: str
    # Exactly one is set: the token that it called with, whoever is signed in and acts as her own Actor, or the link
    # whose peer is calling.
    token_id: str | None = None
    admin: Admin | None = None
    link_id: str | None = None
    # The address that it called, if that is the seats listener's. Its links to files lead there.
    origin: str | None = None

    @property
    def reads_mail(self) -> bool:
        return "message.read" in self.scopes

    @property
    def observes(self) -> bool:
        return "space.observe" in self.scopes

    @property
    def party_id(self) -> str | None:
        """The Actor to whose own mail it is limited. None if it sees the whole Space's."""
        return None if self.observes else self.actor_id

    @property
    def role(self) -> Role | None:
        """None for a token."""
        return self.admin.role_in(self.space_id) if self.admin else None

    @property
    def runs_space(self) -> bool:
        return self.role in ("owner", "admin")

    def may_write_to(self, actor_id: str) -> bool:
        granted = self.grants.recipients(self.owner_id)
        return EVERYONE in granted or actor_id in granted

    @cached_property
    def read_rights(self) -> str:
        """A digest of what it may read. Cursors and checkpoints are bound to this, so that they survive a rotation."""
        rights = sorted(self.scopes & _READ_SCOPES) + sorted(set(self.grants.memory_read_collection_ids))
        return hashlib.sha256(" ".join(rights).encode()).hexdigest()[:24]

    @property
    def cursor_identity(self) -> str:
        return f"{self.consumer_id} {self.read_rights}"


Caller = Principal | Admin
