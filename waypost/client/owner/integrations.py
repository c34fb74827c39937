"""Webhooks, Agent Cards, OAuth's consent and notifications."""

from waypost.client.connection import BaseConnection
from waypost.client.methods import Plain, calls
from waypost.contract import webhooks
from waypost.contract.operations import integrations
from waypost.contract.owner import (
    cards,
    notifications,
    oauth,
    provisioning,
)


class IntegrationMethods(BaseConnection):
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
