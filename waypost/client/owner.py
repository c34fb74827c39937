"""The owner's client. Each method is an operation of the same name, with the request's fields as arguments."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from waypost.client.agent import Plain
from waypost.client.connection import Connection
from waypost.client.files import Progress
from waypost.client.tls import Tls
from waypost.contract import identity, memory, webhooks
from waypost.contract.fields import ActorKind, Metadata, Scope
from waypost.contract.operations import integrations
from waypost.contract.operations import owner as operations
from waypost.contract.operations.operation import Operation
from waypost.contract.owner import cards, inspection, notifications, oauth, privacy, provisioning


class OwnerClient(Connection):
    """A call that names no `space_id` acts on the client's own, which is the oldest Space unless one is set."""

    def __init__(
        self,
        url: str,
        admin_secret: str,
        *,
        space_id: str | None = None,
        fallback_urls: Sequence[str] = (),
        tls: Tls | None = None,
        timeout: float = 45,
    ) -> None:
        super().__init__(url, admin_secret, fallback_urls=fallback_urls, tls=tls, timeout=timeout)
        self.space_id = space_id

    def _route(self, operation: Operation[Any, Any], fields: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
        declared = operation.request.model_fields.get("space_id")
        if declared and declared.is_required() and fields.get("space_id") is None:
            self.space_id = self.space_id or self.list_spaces(limit=1).spaces[0].space_id
            fields = fields | {"space_id": self.space_id}
        return super()._route(operation, fields)

    def create_space(self, display_name: str, *, request_id: str | None = None) -> provisioning.Space:
        """Create a Space."""
        return self._forward(operations.CREATE_SPACE, locals())

    def list_spaces(self, *, cursor: str | None = None, limit: int | None = None) -> provisioning.SpacePage:
        """List Spaces, oldest first."""
        return self._forward(operations.LIST_SPACES, locals())

    def create_actor(
        self,
        display_name: str,
        *,
        kind: Literal["user", "agent", "client"],
        handle: str | None = None,
        description: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Actor:
        """Create an Actor."""
        return self._forward(operations.CREATE_ACTOR, locals())

    def create_agent(
        self,
        display_name: str,
        *,
        handle: str | None = None,
        description: str | None = None,
        preset: provisioning.Preset | None = None,
        memory: bool = False,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.CreatedAgent:
        """Create an agent with its Consumer and token."""
        return self._forward(operations.CREATE_AGENT, locals())

    def disable_actor(
        self, actor_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.ActorSwitch:
        """Refuse an Actor's calls; its history stays."""
        return self._forward(operations.DISABLE_ACTOR, locals())

    def enable_actor(
        self, actor_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.ActorSwitch:
        """Accept a disabled Actor's calls again."""
        return self._forward(operations.ENABLE_ACTOR, locals())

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
        return self._forward(operations.CREATE_CONSUMER, locals())

    def create_collection(
        self,
        source_actor_id: str,
        *,
        scope: str,
        display_name: str,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Collection:
        """Create a memory Collection."""
        return self._forward(operations.CREATE_COLLECTION, locals())

    def issue_token(
        self,
        actor_id: str,
        *,
        consumer_id: str,
        scopes: list[Scope],
        resource_grants: identity.Grants | Plain | None = None,
        expires_at: datetime | str | None = None,
        default_recipient_id: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.IssuedToken:
        """Issue a token, shown once."""
        return self._forward(operations.ISSUE_TOKEN, locals())

    def revoke_token(
        self, token_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.Revoked:
        """Revoke a token."""
        return self._forward(operations.REVOKE_TOKEN, locals())

    def rotate_token(
        self,
        token_id: str,
        *,
        preset: provisioning.Preset | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.IssuedToken:
        """Replace a token with a new one."""
        return self._forward(operations.ROTATE_TOKEN, locals())

    def get_primary_assistant(self, *, space_id: str | None = None) -> provisioning.PrimaryAssistant:
        """The suggested default recipient for new tokens."""
        return self._forward(operations.GET_PRIMARY_ASSISTANT, locals())

    def set_primary_assistant(
        self,
        expected_revision: int,
        *,
        actor_id: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.PrimaryAssistant:
        """Choose the suggested default recipient; it grants nothing."""
        return self._forward(operations.SET_PRIMARY_ASSISTANT, locals())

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
        return self._forward(operations.ADD_THREAD_MEMBER, locals())

    def move_backlog(
        self, actor_id: str, *, to_actor_id: str, request_id: str | None = None, space_id: str | None = None
    ) -> provisioning.MovedBacklog:
        """Hand an Actor's unread and owed mail to a successor."""
        return self._forward(operations.MOVE_BACKLOG, locals())

    def erase(
        self,
        reason: str,
        *,
        message_id: str | None = None,
        blob_id: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Erased:
        """Erase the content of one message or file."""
        return self._forward(operations.ERASE, locals())

    def set_password(self, *, password: str | None = None) -> provisioning.PasswordState:
        """Set or remove the owner's password, which ends every sign-in."""
        return self._forward(operations.SET_PASSWORD, locals())

    def create_sign_in_link(self) -> provisioning.SignInLink:
        """A link that signs in once, within five minutes."""
        return self._forward(operations.CREATE_SIGN_IN_LINK, locals())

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
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inspection.Inspection:
        """List records of one kind, newest first."""
        return self._forward(operations.INSPECT, locals())

    def overview(self, *, utc_offset_minutes: int | None = None, space_id: str | None = None) -> inspection.Overview:
        """A Space's figures."""
        return self._forward(operations.OVERVIEW, locals())

    def inbox_counts(self, *, space_id: str | None = None) -> inspection.InboxCounts:
        """How much is new, needs the owner, or waits on others."""
        return self._forward(operations.INBOX_COUNTS, locals())

    def mark_seen(self, message_ids: list[str], *, space_id: str | None = None) -> inspection.InboxCounts:
        """Clear the private `new` mark of the owner's mail; it signs nothing."""
        return self._forward(operations.MARK_SEEN, locals())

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
        return self._forward(operations.LIST_ACTORS, locals())

    def directory(self, *, space_id: str | None = None) -> inspection.Directory:
        """The names of up to 2,000 Actors, by handle."""
        return self._forward(operations.DIRECTORY, locals())

    def get_actor(self, actor_id: str, *, space_id: str | None = None) -> inspection.ActorDetail:
        """An Actor, with its Consumers, Collections and live tokens."""
        return self._forward(operations.GET_ACTOR, locals())

    def list_consumers(
        self,
        *,
        actor_id: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> inspection.ConsumerPage:
        """List Consumers with their progress."""
        return self._forward(operations.LIST_CONSUMERS, locals())

    def inspect_message(self, message_id: str, *, space_id: str | None = None) -> inspection.MessageDetail:
        """A message, with attachments, obligations, receipts and wakes."""
        return self._forward(operations.INSPECT_MESSAGE, locals())

    def inspect_submission(self, submission_id: str, *, space_id: str | None = None) -> inspection.SubmissionDetail:
        """A submission, with its result or error."""
        return self._forward(operations.INSPECT_SUBMISSION, locals())

    def preview_blob(self, blob_id: str, *, space_id: str | None = None) -> inspection.BlobPreview:
        """A file's facts, and the start of its text."""
        return self._forward(operations.PREVIEW_BLOB, locals())

    def list_revisions(
        self, collection_id: str, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> inspection.RevisionPage:
        """A Collection's revisions, newest first."""
        return self._forward(operations.LIST_REVISIONS, locals())

    def inspect_revision(
        self,
        collection_id: str,
        *,
        revision: int | None = None,
        include_tombstones: bool = False,
        include_text: bool = False,
        path: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        space_id: str | None = None,
    ) -> memory.MemoryPage:
        """Read one revision of a Collection."""
        return self._forward(operations.INSPECT_REVISION, locals())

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
        return self._forward(operations.INSPECT_COMPARISON, locals())

    def get_policy(self, *, space_id: str | None = None) -> privacy.Policy:
        """The Space's privacy policy."""
        return self._forward(operations.GET_POLICY, locals())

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
        return self._forward(operations.SET_POLICY, locals())

    def preview_policy(
        self,
        text: str,
        *,
        rules: list[privacy.Rule | Plain] | None = None,
        mode: Literal["redact", "block"] | None = None,
        space_id: str | None = None,
    ) -> privacy.Preview:
        """What the rules would do to a text."""
        return self._forward(operations.PREVIEW_POLICY, locals())

    def list_privacy_events(
        self, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> privacy.PrivacyAudit:
        """What the rules redacted or blocked, never the matched text."""
        return self._forward(operations.LIST_PRIVACY_EVENTS, locals())

    def inspect_subscriptions(
        self, actor_id: str, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> webhooks.SubscriptionPage:
        """An Actor's webhooks, with their last tries."""
        return self._forward(integrations.INSPECT_SUBSCRIPTIONS, locals())

    def get_card(self, actor_id: str, *, space_id: str | None = None) -> cards.CardState:
        """Whether an Actor's Agent Card is published, and where."""
        return self._forward(integrations.GET_CARD, locals())

    def publish_card(
        self,
        actor_id: str,
        *,
        description: str | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> cards.CardState:
        """Publish an Actor's Agent Card, so that it takes tasks over A2A."""
        return self._forward(integrations.PUBLISH_CARD, locals())

    def withdraw_card(
        self, actor_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> cards.CardState:
        """Withdraw an Actor's Agent Card; its tasks stay."""
        return self._forward(integrations.WITHDRAW_CARD, locals())

    def get_access_request(self, grant_id: str) -> oauth.AccessRequest:
        """Which OAuth client asks for access."""
        return self._forward(integrations.GET_ACCESS_REQUEST, locals())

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
        return self._forward(integrations.ALLOW_ACCESS, locals())

    def deny_access(self, grant_id: str) -> oauth.Decision:
        """Turn an OAuth client away."""
        return self._forward(integrations.DENY_ACCESS, locals())

    def list_channels(self, *, space_id: str | None = None) -> notifications.Channels:
        """Where the owner is notified of a Space's mail."""
        return self._forward(integrations.LIST_CHANNELS, locals())

    def add_channel(
        self,
        url: str,
        *,
        batch: notifications.Batch | None = None,
        include_subject: bool = False,
        language: notifications.Language | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> notifications.Channel:
        """Notify the owner at an Apprise address."""
        return self._forward(integrations.ADD_CHANNEL, locals())

    def change_channel(
        self,
        channel_id: str,
        *,
        batch: notifications.Batch | None = None,
        include_subject: bool | None = None,
        language: notifications.Language | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> notifications.Channel:
        """Change what an address is told, and how often."""
        return self._forward(integrations.CHANGE_CHANNEL, locals())

    def remove_channel(
        self, channel_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> notifications.Channels:
        """Stop notifying an address, and forget it."""
        return self._forward(integrations.REMOVE_CHANNEL, locals())

    def test_channel(
        self, channel_id: str, *, request_id: str | None = None, space_id: str | None = None
    ) -> notifications.ChannelTest:
        """Send a test notification."""
        return self._forward(integrations.TEST_CHANNEL, locals())

    def all_spaces(self) -> list[provisioning.Space]:
        page = self.list_spaces()
        spaces = page.spaces
        while page.has_more:
            page = self.list_spaces(cursor=page.next_cursor)
            spaces += page.spaces
        return spaces

    def download(
        self, blob_id: str, target: str | Path, *, space_id: str | None = None, progress: Progress | None = None
    ) -> None:
        """Stream a Blob to `target`, which is replaced only once the SHA-256 matches."""
        sha256 = self.preview_blob(blob_id, space_id=space_id).sha256
        self._save(operations.INSPECT_BLOB, Path(target), sha256, progress, blob_id=blob_id, space_id=space_id)

    def export_memory(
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
        self._save(operations.INSPECT_EXPORT, Path(target), None, progress, **fields)
