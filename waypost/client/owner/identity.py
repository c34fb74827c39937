"""Spaces, Actors, groups and tokens."""

from datetime import datetime
from typing import Literal

from waypost.client.connection import BaseConnection
from waypost.client.methods import Method, Plain, calls
from waypost.contract import identity
from waypost.contract.fields import ActorKind, Scope
from waypost.contract.operations import owner as operations
from waypost.contract.owner import (
    provisioning,
    removing,
    teams,
)
from waypost.contract.owner.actors import ActorDetail, ActorPage, ConsumerPage, Directory


class IdentityMethods(BaseConnection):
    @calls(operations.CREATE_SPACE)
    def create_space(
        self, display_name: str, *, exact_name: bool | None = None, request_id: str | None = None
    ) -> provisioning.Space:
        """Create a Space."""
        ...

    @calls(operations.LIST_SPACES)
    def list_spaces(self, *, cursor: str | None = None, limit: int | None = None) -> provisioning.SpacePage:
        """List Spaces, oldest first."""
        ...

    @calls(operations.REMOVE_SPACE)
    def remove_space(
        self, *, confirm_name: str, request_id: str | None = None, space_id: str | None = None
    ) -> removing.Removed:
        """Remove a Space for good, with all that is in it. `confirm_name` is its name."""
        ...

    @calls(operations.EDIT_SPACE)
    def edit_space(
        self,
        *,
        display_name: str | None = None,
        description: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Space:
        """Rename or describe a Space."""
        ...

    @calls(operations.CREATE_ACTOR)
    def create_actor(
        self,
        display_name: str,
        *,
        kind: Literal["user", "agent", "client"],
        exact_name: bool | None = None,
        handle: str | None = None,
        description: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Actor:
        """Create an Actor."""
        ...

    @calls(operations.CREATE_AGENT)
    def create_agent(
        self,
        display_name: str,
        *,
        handle: str | None = None,
        description: str | None = None,
        preset: provisioning.Preset | None = None,
        memory: bool = False,
        team: bool | None = None,
        exact_name: bool | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.CreatedAgent:
        """Create an agent with its Consumer and token."""
        ...

    @calls(operations.EDIT_ACTOR)
    def edit_actor(
        self,
        actor_id: str,
        *,
        display_name: str | None = None,
        description: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Actor:
        """Rename or describe an Actor; its handle stays."""
        ...

    @calls(operations.RETIRE_ACTOR)
    def retire_actor(
        self, actor_id: str, *, cancel_open: bool = False, request_id: str | None = None, space_id: str | None = None
    ) -> removing.RetiredActor:
        """Disable an Actor for good, hide it and free its handle; its history stays."""
        ...

    @calls(operations.DISABLE_ACTOR)
    def disable_actor(
        self, actor_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.ActorSwitch:
        """Refuse an Actor's calls; its history stays."""
        ...

    @calls(operations.ENABLE_ACTOR)
    def enable_actor(
        self, actor_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.ActorSwitch:
        """Accept a disabled Actor's calls again."""
        ...

    @calls(operations.CREATE_CONSUMER)
    def create_consumer(
        self,
        actor_id: str,
        *,
        view: provisioning.View,
        filter: provisioning.FeedFilter | Plain | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Consumer:
        """Create a reading identity for an Actor."""
        ...

    @calls(operations.ISSUE_TOKEN)
    def issue_token(
        self,
        actor_id: str,
        *,
        consumer_id: str,
        scopes: list[Scope],
        resource_grants: identity.Grants | Plain | None = None,
        expires_at: datetime | str | None = None,
        default_recipient_id: str | None = None,
        label: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.IssuedToken:
        """Issue a token, shown once."""
        ...

    @calls(operations.REVOKE_TOKEN)
    def revoke_token(
        self, token_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.Revoked:
        """Revoke a token."""
        ...

    @calls(operations.ROTATE_TOKEN)
    def rotate_token(
        self,
        token_id: str,
        *,
        preset: provisioning.Preset | None = None,
        memory: bool = False,
        scopes: list[Scope] | None = None,
        resource_grants: identity.Grants | Plain | None = None,
        default_recipient_id: str | None = None,
        keep_until_used: bool | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.IssuedToken:
        """Replace a token. The old one ends now, or with `keep_until_used` at the new one's first call."""
        ...

    @calls(operations.LABEL_TOKEN)
    def label_token(
        self, token_id: str, *, label: str | None = None, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.LabelledToken:
        """Note where a token is used. Without `label`, remove the note."""
        ...

    @calls(operations.FIND_TOKEN)
    def find_token(self, token: str) -> provisioning.FoundToken:
        """Find a token by its value, in any Space."""
        ...

    @calls(operations.GET_PRIMARY_ASSISTANT)
    def get_primary_assistant(self, *, space_id: str | None = None) -> provisioning.PrimaryAssistant:
        """The suggested default recipient for new tokens."""
        ...

    @calls(operations.SET_PRIMARY_ASSISTANT)
    def set_primary_assistant(
        self,
        expected_revision: int,
        *,
        actor_id: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.PrimaryAssistant:
        """Choose the suggested default recipient; it grants nothing."""
        ...

    @calls(operations.CREATE_GROUP)
    def create_group(
        self,
        handle: str,
        *,
        member_ids: list[str] | None = None,
        description: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> teams.ChangedGroup:
        """Create a group."""
        ...

    @calls(operations.LIST_GROUPS)
    def list_groups(self, *, space_id: str | None = None) -> teams.Groups:
        """List groups with their members."""
        ...

    @calls(operations.CHANGE_GROUP)
    def change_group(
        self,
        group_id: str,
        *,
        add: list[str] | None = None,
        remove: list[str] | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> teams.ChangedGroup:
        """Add and remove a group's members; a new one can read its earlier mail."""
        ...

    @calls(operations.REMOVE_GROUP)
    def remove_group(
        self, group_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> teams.RemovedGroup:
        """Remove a group; its mail stays."""
        ...

    @calls(operations.SET_PASSWORD)
    def set_password(self, *, password: str | None = None) -> provisioning.PasswordState:
        """Set or remove the owner's password, which ends every sign-in."""
        ...

    @calls(operations.CREATE_SIGN_IN_LINK)
    def create_sign_in_link(self) -> provisioning.SignInLink:
        """A link that signs in once, within five minutes."""
        ...

    @calls(operations.LIST_ACTORS)
    def list_actors(
        self,
        *,
        kind: ActorKind | None = None,
        query: str | None = None,
        retired: bool | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> ActorPage:
        """List Actors by handle."""
        ...

    @calls(operations.DIRECTORY)
    def directory(self, *, space_id: str | None = None) -> Directory:
        """The names of up to 2,000 Actors, by handle."""
        ...

    @calls(operations.GET_ACTOR)
    def get_actor(self, actor_id: str, *, space_id: str | None = None) -> ActorDetail:
        """An Actor, with its Consumers, Collections and live tokens."""
        ...

    @calls(operations.LIST_CONSUMERS)
    def list_consumers(
        self,
        *,
        actor_id: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> ConsumerPage:
        """List Consumers with their progress."""
        ...

    @Method
    async def all_spaces(self) -> list[provisioning.Space]:
        page = await self._call(operations.LIST_SPACES)
        spaces = page.spaces
        while page.has_more:
            page = await self._call(operations.LIST_SPACES, cursor=page.next_cursor)
            spaces += page.spaces
        return spaces
