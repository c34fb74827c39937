"""Making, listing and withdrawing invitations."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract import limits
from waypost.contract.fields import Id, Label, Line, Model, Page, Paged, Request, Scope, Timestamp
from waypost.contract.owner.people import NamePerson, Password, SpaceRole
from waypost.contract.owner.provisioning import ChangeSpace, InSpace, Preset

# Where a person's link leads.
INVITATION_PAGE = "/invitation"

Kind = Literal["agent", "person", "link"]
State = Literal["open", "used", "expired", "withdrawn"]


class Invite(ChangeSpace):
    expires_in_seconds: Annotated[int, Field(ge=1, le=limits.MAX_INVITATION_SECONDS)] = limits.INVITATION_SECONDS


class InviteAgent(Invite):
    # One of these: the name of a new agent, or an agent that gets one more machine.
    display_name: Label | None = None
    actor_id: Id | None = None
    # These three are for a new agent.
    handle: Label | None = None
    description: Line = ""
    team: bool = True
    # Left out, the rights are those of the agent's newest live token, or else `report`.
    preset: Preset | None = None
    memory: bool = False
    # How many machines may join. Each gets a token and a Consumer of its own.
    uses: Annotated[int, Field(ge=1, le=limits.MAX_INVITATION_USES)] = 1


class InvitePerson(Invite):
    # A new person's name; or the handle or id of a `user` Actor that nobody signs in as, whose mail she then gets.
    name: Label
    role: SpaceRole = "member"


class ResetPassword(Invite, NamePerson):
    pass


class Accept(Request):
    """What a person sends to `POST /admin/invitation`. She has no sign-in yet, so it is no operation."""

    code: Line = Field(repr=False)
    # What she will sign in with. If someone does so already, `password` must be that person's, and is not changed.
    name: Label
    password: Password = Field(repr=False)


class HandOverToken(Invite):
    token_id: Id


class Invitation(Model):
    invitation_id: str
    kind: Kind
    state: State
    # Who is invited.
    actor_id: str | None
    handle: str | None
    # The token that it hands over, and that token's scopes.
    token_id: str | None
    scopes: list[Scope]
    # For a person. One without it sets a password that the admin has reset.
    role: SpaceRole | None = None
    uses: int
    used: int
    created_at: Timestamp
    expires_at: Timestamp
    last_used_at: Timestamp | None


class NewInvitation(Invitation):
    """`code`, `command` and `url` are given once. They are stored nowhere, so a replay has none."""

    code: str | None = Field(repr=False)
    # One line for the other machine, which installs the client if need be and runs `waypost join CODE`.
    command: str | None = Field(default=None, repr=False)
    # For a person, in place of `command`: the link to open.
    url: str | None = Field(default=None, repr=False)
    addresses: list[str]
    # Whether all of those are loopback addresses, so that the code works only on the server's machine.
    local_only: bool


class ListInvitations(InSpace, Paged):
    actor_id: Id | None = None
    state: Literal["open", "any"] = "open"


class InvitationPage(Page[Invitation]):
    pass


class WithdrawInvitation(ChangeSpace):
    invitation_id: Id
