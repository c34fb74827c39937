"""Who is calling: an Actor through a token or the dashboard, or the owner as administrator."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from waypost.contract.identity import EVERYONE, Grants
from waypost.contract.owner.provisioning import FeedFilter
from waypost.store.tables.identity import Space

_READ_SCOPES = frozenset({"message.read", "memory.read", "space.observe"})


@dataclass(frozen=True)
class Admin:
    # A digest of the admin secret and password at the time of admission. Once either changes, this caller is refused.
    fingerprint: str = field(repr=False)
    # Both None for a call with the admin secret.
    sign_in_id: str | None = None
    expires_at: str | None = None

    def actor_in(self, space: Space) -> str:
        """Whose inbox this caller reads in that Space, and in whose name it writes and signs."""
        return space.owner_id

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
    # Exactly one is set: the token that it called with, or the admin who acts as the owner in the dashboard.
    token_id: str | None = None
    admin: Admin | None = None

    @property
    def reads_mail(self) -> bool:
        return "message.read" in self.scopes

    @property
    def observes(self) -> bool:
        return "space.observe" in self.scopes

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
