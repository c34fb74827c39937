"""Invitations of every kind."""

from typing import Any, ClassVar

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import table_of


class Invitation(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "invitations"
    __table_args__ = (
        Index("invitations_by_space", "space_id", "invitation_id"),
        Index("invitations_by_state", "state", "space_id", "invitation_id"),
    )

    invitation_id: str = Field(primary_key=True)
    # Of the code's secret.
    digest: str = Field(unique=True)
    space_id: str
    kind: str
    # It may still say `open` for a while after the invitation, or its token, has ended.
    state: str
    actor_id: str | None = None
    # The last machine to join takes this token, and each earlier one gets a copy of its rights.
    token_id: str | None = None
    # Whether nobody was shown that token, so that it ends with the invitation.
    owns_token: bool = False
    # Of a person's: the role that it gives, or else whose reset password it sets; and the person who made it, if any.
    role: str | None = None
    person_id: str | None = None
    inviter_id: str | None = None
    uses: int
    used: int = 0
    created_at: str
    expires_at: str
    last_used_at: str | None = None


invitations = table_of(Invitation)
