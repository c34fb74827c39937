"""Invitations, seats and people."""

from typing import Literal

from waypost.client.connection import BaseConnection
from waypost.client.methods import calls
from waypost.contract.invitations import inviting
from waypost.contract.operations import invitations
from waypost.contract.operations import people as people_operations
from waypost.contract.owner import (
    people,
    provisioning,
    seats,
)


class PeopleMethods(BaseConnection):
    @calls(invitations.INVITE_AGENT)
    def invite_agent(
        self,
        display_name: str | None = None,
        *,
        actor_id: str | None = None,
        handle: str | None = None,
        description: str | None = None,
        team: bool | None = None,
        preset: provisioning.Preset | None = None,
        memory: bool = False,
        uses: int | None = None,
        expires_in_seconds: int | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> inviting.NewInvitation:
        """A code, shown once, by which another machine joins as a new agent, or as `actor_id`."""
        ...

    @calls(invitations.HAND_OVER_TOKEN)
    def hand_over_token(
        self,
        token_id: str,
        *,
        expires_in_seconds: int | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> inviting.NewInvitation:
        """A code, shown once, by which one machine takes a token that was never used. Joining changes its secret."""
        ...

    @calls(invitations.INVITE_PERSON)
    def invite_person(
        self,
        name: str,
        *,
        role: people.SpaceRole | None = None,
        expires_in_seconds: int | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> inviting.NewInvitation:
        """A link, shown once, by which a person joins. She is a member unless `role` says otherwise."""
        ...

    @calls(invitations.RESET_PASSWORD)
    def reset_password(
        self,
        actor_id: str,
        *,
        expires_in_seconds: int | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> inviting.NewInvitation:
        """End a person's password, and give a link by which she sets another."""
        ...

    @calls(people_operations.LIST_PEOPLE)
    def list_people(
        self, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> people.PeoplePage:
        """The people of a Space, with their roles."""
        ...

    @calls(people_operations.SET_ROLE)
    def set_role(
        self, actor_id: str, role: people.SpaceRole, *, request_id: str | None = None, space_id: str | None = None
    ) -> people.Person:
        """Change a person's role, at once."""
        ...

    @calls(people_operations.REMOVE_PERSON)
    def remove_person(
        self, actor_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> people.RemovedPerson:
        """Shut a person out of a Space, at once. Her mail stays."""
        ...

    @calls(invitations.LIST_INVITATIONS)
    def list_invitations(
        self,
        *,
        actor_id: str | None = None,
        state: Literal["open", "any"] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inviting.InvitationPage:
        """List invitations, newest first: those that are open, unless `state` is "any"."""
        ...

    @calls(invitations.WITHDRAW_INVITATION)
    def withdraw_invitation(
        self, invitation_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> inviting.Invitation:
        """Refuse a code from now on. Whoever has joined by it stays."""
        ...

    @calls(invitations.LIST_SEATS)
    def list_seats(self, actor_id: str, *, space_id: str | None = None) -> seats.Seats:
        """The machines that an agent's live tokens are bound to, newest first."""
        ...

    @calls(invitations.ROTATE_AUTHORITY)
    def rotate_authority(self) -> seats.RotatedAuthority:
        """Replace the seats listener's authority. Then restart the server, and rotate each seat's token."""
        ...
