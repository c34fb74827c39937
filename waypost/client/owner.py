"""The owner's client. Each method is an operation of the same name, with the request's fields as arguments."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

from waypost.client.agent import AgentMethods, Client
from waypost.client.connection import BaseConnection, Connection
from waypost.client.files import Progress
from waypost.client.methods import Method, Plain, calls, finish
from waypost.client.tls import Tls
from waypost.contract import identity, memory, search, webhooks
from waypost.contract.fields import ActorKind, Metadata, Scope
from waypost.contract.invitations import inviting
from waypost.contract.operations import inbox as inbox_operations
from waypost.contract.operations import integrations, invitations
from waypost.contract.operations import owner as operations
from waypost.contract.operations import people as people_operations
from waypost.contract.operations.operation import AS_OWNER, Operation
from waypost.contract.owner import (
    cards,
    inbox,
    inspection,
    notifications,
    oauth,
    people,
    privacy,
    provisioning,
    seats,
    sharing,
    teams,
)

AgentClient = TypeVar("AgentClient", bound=AgentMethods)


class OwnerMethods(BaseConnection):
    """What `OwnerClient` and `AsyncOwnerClient` share."""

    def __init__(
        self,
        url: str,
        admin_secret: str,
        *,
        space_id: str | None = None,
        fallback_urls: Sequence[str] = (),
        tls: Tls | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 45,
    ) -> None:
        super().__init__(url, admin_secret, fallback_urls=fallback_urls, tls=tls, headers=headers, timeout=timeout)
        self.space_id = space_id
        self._admin_secret, self._tls, self._headers = admin_secret, tls, headers

    async def _route(self, operation: Operation[Any, Any], fields: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
        declared = operation.request.model_fields.get("space_id")
        if declared and declared.is_required() and fields.get("space_id") is None:
            fields = fields | {"space_id": await self._own_space_id()}
        return await super()._route(operation, fields)

    async def _own_space_id(self) -> str:
        self.space_id = self.space_id or (await self._call(operations.LIST_SPACES, limit=1)).spaces[0].space_id
        return self.space_id

    async def _as_actor(self, client: type[AgentClient]) -> AgentClient:
        prefix = AS_OWNER.format(space_id=quote(await self._own_space_id(), ""))
        url, *fallback_urls = (address + prefix for address in self._addresses.urls)
        return client(
            url,
            self._admin_secret,
            fallback_urls=fallback_urls,
            tls=self._tls,
            headers=self._headers,
            timeout=self.timeout,
        )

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

    @calls(operations.CREATE_COLLECTION)
    def create_collection(
        self,
        source_actor_id: str,
        *,
        scope: str,
        display_name: str,
        exact_name: bool | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Collection:
        """Create a memory Collection."""
        ...

    @calls(operations.EDIT_COLLECTION)
    def edit_collection(
        self,
        collection_id: str,
        *,
        display_name: str | None = None,
        description: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Collection:
        """Rename or describe a Collection. Its name serves as its id."""
        ...

    @calls(operations.SHARE_COLLECTION)
    def share_collection(
        self,
        collection_id: str,
        actor_ids: list[str],
        *,
        write: bool = False,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> sharing.ChangedShares:
        """Let Actors or groups read a Collection, or read and write it. Names and handles serve as ids."""
        ...

    @calls(operations.UNSHARE_COLLECTION)
    def unshare_collection(
        self, collection_id: str, actor_ids: list[str], *, request_id: str | None = None, space_id: str | None = None
    ) -> sharing.ChangedShares:
        """Take back a Collection's shares. Its notes stay."""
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

    @calls(operations.LIST_COLLECTIONS)
    def list_collections(
        self, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> sharing.CollectionPage:
        """The Collections that you may read, newest first."""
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

    @calls(operations.BOARD)
    def board(
        self, *, limit: int | None = None, since: datetime | str | None = None, space_id: str | None = None
    ) -> teams.Board:
        """A Space's tasks by how far they are, and its reservations."""
        ...

    @calls(operations.ADD_THREAD_MEMBER)
    def add_thread_member(
        self,
        actor_id: str,
        thread_id: str,
        *,
        include_history: bool = False,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.ThreadMember:
        """Let an Actor post in a thread."""
        ...

    @calls(operations.MOVE_BACKLOG)
    def move_backlog(
        self, actor_id: str, *, to_actor_id: str, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.MovedBacklog:
        """Hand an Actor's unread and owed mail to a successor."""
        ...

    @calls(operations.ERASE)
    def erase(
        self,
        reason: str,
        *,
        message_id: str | None = None,
        blob_id: str | None = None,
        wake_id: str | None = None,
        reserved_path: str | None = None,
        with_paths: bool = False,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Erased:
        """Erase the content of one message, file, wake or reservation."""
        ...

    @calls(operations.SET_PASSWORD)
    def set_password(self, *, password: str | None = None) -> provisioning.PasswordState:
        """Set or remove the owner's password, which ends every sign-in."""
        ...

    @calls(operations.CREATE_SIGN_IN_LINK)
    def create_sign_in_link(self) -> provisioning.SignInLink:
        """A link that signs in once, within five minutes."""
        ...

    @calls(operations.INSPECT)
    def inspect(
        self,
        kind: inspection.InspectKind,
        *,
        actor_id: str | None = None,
        producer_id: str | None = None,
        recipient_id: str | None = None,
        token_id: str | None = None,
        thread_id: str | None = None,
        type: str | None = None,
        state: str | None = None,
        query: str | None = None,
        metadata: Metadata | None = None,
        since: str | None = None,
        until: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inspection.Inspection:
        """List records of one kind, newest first."""
        ...

    @calls(operations.OVERVIEW)
    def overview(self, *, utc_offset_minutes: int | None = None, space_id: str | None = None) -> inspection.Overview:
        """A Space's figures."""
        ...

    @calls(operations.INBOX_COUNTS)
    def inbox_counts(self, *, space_id: str | None = None) -> inspection.InboxCounts:
        """How much is new, needs the owner, or waits on others."""
        ...

    @calls(inbox_operations.LIST_CONVERSATIONS)
    def list_conversations(
        self,
        view: inbox.View | None = None,
        *,
        query: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inbox.ConversationPage:
        """One view of your mail, with a row for each thread."""
        ...

    @calls(inbox_operations.GET_CONVERSATION)
    def get_conversation(self, message_id: str, *, space_id: str | None = None) -> inbox.ConversationPart:
        """A message among the others of its thread."""
        ...

    @calls(inbox_operations.MARK_READ)
    def mark_read(
        self,
        *,
        through: int,
        view: inbox.View | None = None,
        query: str | None = None,
        thread_ids: list[str] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inbox.ChangedMail:
        """Sign read receipts for a view of your mail, or for some threads."""
        ...

    @calls(inbox_operations.ARCHIVE)
    def archive(
        self,
        archive_id: str,
        *,
        through: int,
        view: inbox.View | None = None,
        query: str | None = None,
        thread_ids: list[str] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inbox.ChangedMail:
        """Take threads out of your inbox, except those that need you; it signs nothing."""
        ...

    @calls(inbox_operations.UNARCHIVE)
    def unarchive(
        self,
        *,
        archive_id: str | None = None,
        thread_ids: list[str] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inbox.ChangedMail:
        """Put archived mail back in your inbox."""
        ...

    @calls(operations.MARK_SEEN)
    def mark_seen(self, message_ids: list[str], *, space_id: str | None = None) -> inspection.InboxCounts:
        """Clear the private `new` mark of the owner's mail; it signs nothing."""
        ...

    @calls(operations.LIST_ACTORS)
    def list_actors(
        self,
        *,
        kind: ActorKind | None = None,
        query: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inspection.ActorPage:
        """List Actors by handle."""
        ...

    @calls(operations.DIRECTORY)
    def directory(self, *, space_id: str | None = None) -> inspection.Directory:
        """The names of up to 2,000 Actors, by handle."""
        ...

    @calls(operations.GET_ACTOR)
    def get_actor(self, actor_id: str, *, space_id: str | None = None) -> inspection.ActorDetail:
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
    ) -> inspection.ConsumerPage:
        """List Consumers with their progress."""
        ...

    @calls(operations.INSPECT_MESSAGE)
    def inspect_message(self, message_id: str, *, space_id: str | None = None) -> inspection.MessageDetail:
        """A message, with attachments, obligations, receipts and wakes."""
        ...

    @calls(operations.INSPECT_SUBMISSION)
    def inspect_submission(self, submission_id: str, *, space_id: str | None = None) -> inspection.SubmissionDetail:
        """A submission, with its result or error."""
        ...

    @calls(operations.PREVIEW_BLOB)
    def preview_blob(
        self, blob_id: str, *, max_bytes: int | None = None, space_id: str | None = None
    ) -> inspection.BlobPreview:
        """A file's facts, and the start of its text."""
        ...

    @calls(operations.GET_COLLECTION)
    def get_collection(self, collection_id: str, *, space_id: str | None = None) -> sharing.SharedCollection:
        """A Collection, whom it is shared with, and whose tokens can't use it."""
        ...

    @calls(operations.LIST_REVISIONS)
    def list_revisions(
        self, collection_id: str, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> inspection.RevisionPage:
        """A Collection's revisions, newest first."""
        ...

    @calls(operations.INSPECT_REVISION)
    def inspect_revision(
        self,
        collection_id: str,
        *,
        revision: int | None = None,
        include_tombstones: bool = False,
        include_text: bool = False,
        path: str | None = None,
        prefix: str | None = None,
        query: str | None = None,
        since: str | None = None,
        until: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> memory.MemoryPage:
        """Read one revision of a Collection."""
        ...

    @calls(operations.SEARCH_NOTES)
    def search_notes(
        self,
        query: str,
        *,
        collection_id: str | None = None,
        revision: int | None = None,
        prefix: str | None = None,
        since: str | None = None,
        until: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> search.NoteHits:
        """Find notes by their words, in one Collection or in all."""
        ...

    @calls(operations.INSPECT_COMPARISON)
    def inspect_comparison(
        self,
        collection_id: str,
        *,
        from_revision: int,
        to_revision: int,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> memory.Comparison:
        """What differs between two revisions."""
        ...

    @calls(operations.GET_POLICY)
    def get_policy(self, *, space_id: str | None = None) -> privacy.Policy:
        """The Space's privacy policy."""
        ...

    @calls(operations.SET_POLICY)
    def set_policy(
        self,
        expected_revision: int,
        *,
        enabled: bool,
        mode: Literal["redact", "block"],
        all_agents: bool,
        actor_ids: list[str] | None = None,
        allow_uninspected_attachments: bool = False,
        rules: list[privacy.Rule | Plain] | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> privacy.PolicyUpdate:
        """Replace the Space's privacy policy."""
        ...

    @calls(operations.PREVIEW_POLICY)
    def preview_policy(
        self,
        text: str,
        *,
        rules: list[privacy.Rule | Plain] | None = None,
        mode: Literal["redact", "block"] | None = None,
        space_id: str | None = None,
    ) -> privacy.Preview:
        """What the rules would do to a text."""
        ...

    @calls(operations.LIST_PRIVACY_EVENTS)
    def list_privacy_events(
        self, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> privacy.PrivacyAudit:
        """What the rules redacted or blocked, never the matched text."""
        ...

    @calls(integrations.INSPECT_SUBSCRIPTIONS)
    def inspect_subscriptions(
        self, actor_id: str, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> webhooks.SubscriptionPage:
        """An Actor's webhooks, with their last tries."""
        ...

    @calls(integrations.ADD_SUBSCRIPTION)
    def add_subscription(
        self,
        token_id: str,
        *,
        url: str,
        secret: str,
        event_types: list[webhooks.EventType],
        filter: provisioning.FeedFilter | Plain | None = None,
        ttl_seconds: int | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> webhooks.Started:
        """Start a webhook for what a token may read."""
        ...

    @calls(integrations.RENEW_SUBSCRIPTION)
    def renew_subscription(
        self,
        subscription_id: str,
        *,
        ttl_seconds: int | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> webhooks.Started:
        """Extend, resume or restart a webhook."""
        ...

    @calls(integrations.REMOVE_SUBSCRIPTION)
    def remove_subscription(
        self, subscription_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> webhooks.Removed:
        """Stop a webhook, and forget its address, secret and tries."""
        ...

    @calls(integrations.GET_CARD)
    def get_card(self, actor_id: str, *, space_id: str | None = None) -> cards.CardState:
        """Whether an Actor's Agent Card is published, and where."""
        ...

    @calls(integrations.PUBLISH_CARD)
    def publish_card(
        self,
        actor_id: str,
        *,
        description: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> cards.CardState:
        """Publish an Actor's Agent Card, so that it takes tasks over A2A."""
        ...

    @calls(integrations.WITHDRAW_CARD)
    def withdraw_card(
        self, actor_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> cards.CardState:
        """Withdraw an Actor's Agent Card; its tasks stay."""
        ...

    @calls(integrations.GET_ACCESS_REQUEST)
    def get_access_request(self, grant_id: str) -> oauth.AccessRequest:
        """Which OAuth client asks for access."""
        ...

    @calls(integrations.ALLOW_ACCESS)
    def allow_access(
        self,
        grant_id: str,
        *,
        actor_id: str | None = None,
        display_name: str | None = None,
        preset: provisioning.Preset | None = None,
        space_id: str | None = None,
    ) -> oauth.Decision:
        """Let an OAuth client act as an agent."""
        ...

    @calls(integrations.DENY_ACCESS)
    def deny_access(self, grant_id: str) -> oauth.Decision:
        """Turn an OAuth client away."""
        ...

    @calls(integrations.LIST_CHANNELS)
    def list_channels(self, *, space_id: str | None = None) -> notifications.Channels:
        """Where the owner is notified of a Space's mail."""
        ...

    @calls(integrations.ADD_CHANNEL)
    def add_channel(
        self,
        url: str,
        *,
        label: str | None = None,
        batch: notifications.Batch | None = None,
        include_subject: bool = False,
        language: notifications.Language | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> notifications.Channel:
        """Notify the owner at an Apprise address."""
        ...

    @calls(integrations.CHANGE_CHANNEL)
    def change_channel(
        self,
        channel_id: str,
        *,
        label: str | None = None,
        batch: notifications.Batch | None = None,
        include_subject: bool | None = None,
        language: notifications.Language | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> notifications.Channel:
        """Change what an address is told, and how often."""
        ...

    @calls(integrations.REMOVE_CHANNEL)
    def remove_channel(
        self, channel_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> notifications.Channels:
        """Stop notifying an address, and forget it."""
        ...

    @calls(integrations.TEST_CHANNEL)
    def test_channel(
        self, channel_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> notifications.ChannelTest:
        """Send a test notification."""
        ...

    @Method
    async def all_spaces(self) -> list[provisioning.Space]:
        page = await self._call(operations.LIST_SPACES)
        spaces = page.spaces
        while page.has_more:
            page = await self._call(operations.LIST_SPACES, cursor=page.next_cursor)
            spaces += page.spaces
        return spaces

    @Method
    async def download(
        self, blob_id: str, target: str | Path, *, space_id: str | None = None, progress: Progress | None = None
    ) -> None:
        """Stream a Blob to `target`, which is replaced only once the SHA-256 matches."""
        sha256 = (await self._call(operations.PREVIEW_BLOB, blob_id=blob_id, space_id=space_id)).sha256
        await self._save(operations.INSPECT_BLOB, Path(target), sha256, progress, blob_id=blob_id, space_id=space_id)

    @Method
    async def export_memory(
        self,
        collection_id: str,
        target: str | Path,
        *,
        revision: int | None = None,
        space_id: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Save one revision as a ZIP."""
        fields = {"collection_id": collection_id, "revision": revision, "space_id": space_id}
        await self._save(operations.INSPECT_EXPORT, Path(target), None, progress, **fields)


class OwnerClient(OwnerMethods, Connection):
    """A call that names no `space_id` acts on the client's own, which is the oldest Space unless one is set."""

    def as_actor(self) -> Client:
        """An agent's client that acts as the owner's own Actor in this Space. Close it separately."""
        return finish(self._as_actor(Client))
