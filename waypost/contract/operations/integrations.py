"""The operations behind webhooks, A2A, OAuth, metrics and the owner's notifications."""

from waypost.contract import a2a, webhooks
from waypost.contract.operations.agent import LIST_OBLIGATIONS
from waypost.contract.operations.operation import Operation, Wording
from waypost.contract.operations.owner import owner_operation
from waypost.contract.owner import actors, cards, metrics, notifications, oauth, provisioning

_GRANT = "/admin/v0/oauth/grants/{grant_id}"

# fmt: off
SUBSCRIBE = Operation(
    "subscription.upsert", "owner", "Start or renew a webhook for your feed",
    webhooks.Subscribe, webhooks.Subscribed, ("POST /v0/subscriptions",),
    scopes=("event.subscribe",), tool="subscribe",
    wording=Wording(
        "Have your feed pushed to an HTTPS address as signed CloudEvents that hold ids only. The address must first "
        "echo a signed challenge. Call again with the same settings before refresh_before to renew. "
        "A webhook's answer signs no receipt.",
        {"secret": "whsec_ and the base64 of 24 to 64 bytes", "ttl_seconds": "Default 86400, at most 604800"},
        open_world=True,
    ),
)
LIST_SUBSCRIPTIONS = Operation(
    "subscription.list", "owner", "Your webhooks, with their last tries",
    webhooks.ListSubscriptions, webhooks.SubscriptionPage, ("GET /v0/subscriptions",),
    scopes=("event.subscribe",), tool="subscriptions",
    wording=Wording("List your webhooks, with their last tries."),
)
UNSUBSCRIBE = Operation(
    "subscription.stop", "owner", "Stop a webhook",
    webhooks.Unsubscribe, webhooks.Unsubscribed, ("DELETE /v0/subscriptions/{subscription_id}",),
    scopes=("event.subscribe",), tool="unsubscribe",
    wording=Wording("Stop one of your webhooks.", destructive=True),
)
INSPECT_SUBSCRIPTIONS = owner_operation(
    "subscription.inspect", "owner", "An Actor's webhooks, with their last tries",
    webhooks.InspectSubscriptions, webhooks.SubscriptionPage, "GET S/actors/{actor_id}/subscriptions")
ADD_SUBSCRIPTION = owner_operation(
    "subscription.add", "owner", "Start a webhook for what a token may read",
    webhooks.AddSubscription, webhooks.Started, "POST S/subscriptions")
RENEW_SUBSCRIPTION = owner_operation(
    "subscription.renew", "owner", "Extend, resume or restart a webhook",
    webhooks.RenewSubscription, webhooks.Started, "POST S/subscriptions/{subscription_id}/renew")
REMOVE_SUBSCRIPTION = owner_operation(
    "subscription.remove", "owner", "Stop a webhook, and forget its address, secret and tries",
    webhooks.RemoveSubscription, webhooks.Removed, "DELETE S/subscriptions/{subscription_id}")

# These have no route of their own: A2A's methods call them.
GET_TASK = Operation(
    "a2a.get_task", "owner", "A task that you gave an agent, as A2A shows it",
    a2a.GetTask, a2a.Task, (), any_scope=LIST_OBLIGATIONS.any_scope,
)
LIST_TASKS = Operation(
    "a2a.list_tasks", "owner", "The tasks that you gave an agent, last changed first",
    a2a.TaskQuery, a2a.TaskPage, (), any_scope=LIST_OBLIGATIONS.any_scope,
)
FIND_REPLY_TARGET = Operation(
    "a2a.reply_target", "owner", "The message that your next one on a task replies to",
    a2a.FindReplyTarget, a2a.ReplyTarget, (), any_scope=LIST_OBLIGATIONS.any_scope,
)

GET_CARD = owner_operation(
    "card.get", "owner", "Whether an Actor's Agent Card is published, and where",
    actors.GetActor, cards.CardState, "GET S/actors/{actor_id}/card")
PUBLISH_CARD = owner_operation(
    "card.publish", "owner", "Publish an Actor's Agent Card, so that it takes tasks over A2A",
    cards.PublishCard, cards.CardState, "PUT S/actors/{actor_id}/card")
WITHDRAW_CARD = owner_operation(
    "card.withdraw", "owner", "Withdraw an Actor's Agent Card; its tasks stay",
    provisioning.ChangeActor, cards.CardState, "DELETE S/actors/{actor_id}/card")

GET_ACCESS_REQUEST = owner_operation(
    "oauth.request", "owner", "Which OAuth client asks for access",
    oauth.NameGrant, oauth.AccessRequest, f"GET {_GRANT}",
    spaceless=True)
ALLOW_ACCESS = owner_operation(
    "oauth.allow", "owner", "Let an OAuth client act as an agent",
    oauth.Consent, oauth.Decision, f"POST {_GRANT}/allow")
DENY_ACCESS = owner_operation(
    "oauth.deny", "owner", "Turn an OAuth client away", oauth.NameGrant, oauth.Decision, f"POST {_GRANT}/deny",
    spaceless=True)

LIST_CHANNELS = owner_operation(
    "channel.list", "member", "Where you are notified of your mail in a Space",
    provisioning.InSpace, notifications.Channels, "GET S/notifications")
ADD_CHANNEL = owner_operation(
    "channel.add", "member", "Be notified at an Apprise address",
    notifications.AddChannel, notifications.Channel, "POST S/notifications")
CHANGE_CHANNEL = owner_operation(
    "channel.change", "member", "Change what an address is told, and how often",
    notifications.ChangeChannel, notifications.Channel, "PUT S/notifications/{channel_id}")
REMOVE_CHANNEL = owner_operation(
    "channel.remove", "member", "Stop notifying an address, and forget it",
    notifications.NameChannel, notifications.Channels, "DELETE S/notifications/{channel_id}")
TEST_CHANNEL = owner_operation(
    "channel.test", "member", "Send a test notification",
    notifications.NameChannel, notifications.ChannelTest, "POST S/notifications/{channel_id}/test")

# It has no route of its own: /metrics calls it, and answers in Prometheus's format.
METRICS = owner_operation("metrics", "admin", "Every Space's counts of deliveries", metrics.GetMetrics, metrics.Metrics)
# fmt: on
