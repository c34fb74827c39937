"""An Actor's webhooks, and the owner's controls over them."""

import base64
import secrets
from dataclasses import dataclass

import reflex as rx
from reflex.event import EventSpec

from waypost.contract import limits, webhooks
from waypost.contract.operations import integrations, owner
from waypost.state.actions import Form, submission
from waypost.state.agent import AgentPage
from waypost.state.display import Badge, Option, Tone
from waypost.state.frame import DialogState, Frame
from waypost.state.identity.tokens import token_option
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Row, Table, badge_cell, number_cell, time_cell, title_cell

# The id of the input for a new webhook's secret.
SECRET_BOX = "webhook_secret"

_TONES: dict[str, Tone] = {"active": "good", "paused": "warning", "pending": "warning", "failed": "danger"}
_ITEM_TYPES = {event_type: item_type for item_type, event_type in webhooks.EVENT_TYPES.items()}


@dataclass(frozen=True)
class Webhook:
    subscription_id: str
    url: str
    state: Badge
    # What it is sent, and why it is not active, if it isn't.
    summary: str
    # Empty once the webhook has ended.
    expires_at: str
    last_tries: Table


@needs("owner")
class Webhooks(Frame):
    webhooks: rx.Field[list[Webhook]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        actor = (await self.get_state(AgentPage)).profile
        page = await self._call(integrations.INSPECT_SUBSCRIPTIONS, actor_id=actor.actor_id, limit=limits.MAX_PAGE_SIZE)
        self.webhooks = [_webhook(self._presenter(), subscription, actor.is_disabled) for subscription in page.items]


def _webhook(say: Presenter, subscription: webhooks.Subscription, is_disabled: bool) -> Webhook:
    types = say.t("common.comma").join(say.t(f"item_type.{_ITEM_TYPES[each]}") for each in subscription.event_types)
    is_live = subscription.state in ("active", "paused")
    reason = None if subscription.state == "expired" else subscription.reason
    if is_disabled and reason == "token_ended":
        reason = "disabled"
    tries = [_try(say, event, subscription.state == "paused") for event in subscription.last_tries]
    columns = [say.t(f"webhook.column.{name}") for name in ("event", "outcome", "tries", "last_try", "next_try")]
    return Webhook(
        subscription_id=subscription.subscription_id,
        url=subscription.url,
        state=Badge(say.t(f"webhook.state.{subscription.state}"), _TONES.get(subscription.state, "")),
        summary=f"{types} · {say.t(f'webhook.reason.{reason}')}" if reason else types,
        expires_at=subscription.expires_at if is_live else "",
        last_tries=Table(columns, tries, say.t("webhook.no_tries")),
    )


def _try(say: Presenter, event: webhooks.Event, is_paused: bool) -> Row:
    item_type = _ITEM_TYPES[event.event_type]
    href = say.message_link(event.event_id) if item_type == "message" else ""
    answer = say.t(f"webhook.fault.{event.fault}") if event.fault else f"HTTP {event.http_status}"
    state = "held" if is_paused and event.state == "pending" else event.state
    cells = [
        title_cell(say.t(f"item_type.{item_type}"), href),
        badge_cell(Badge(say.t(f"webhook.event.{state}"), _TONES.get(event.state, "")), answer),
        number_cell(event.tries),
        time_cell(event.last_try_at),
        time_cell(event.next_try_at),
    ]
    return Row(event.event_id, cells)


@needs("owner")
class AddWebhook(DialogState):
    """Its `dialog_subject` is the Actor's id. The secret passes through here and is never kept."""

    tokens: rx.Field[list[Option]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        actor = await self._call(owner.GET_ACTOR, actor_id=self.dialog_subject[0])
        readers = (
            token for token in actor.tokens if {"message.read", "space.observe", "memory.read"} & set(token.scopes)
        )
        self.tokens = [token_option(self._presenter(), token) for token in readers]

    @rx.event
    def make_secret(self) -> EventSpec:
        return rx.set_value(SECRET_BOX, f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}")

    @submission
    async def add(self, form: Form) -> None:
        await self._call(
            integrations.ADD_SUBSCRIPTION,
            request_id=form.request_id,
            token_id=form["token_id"],
            url=form["url"].strip(),
            secret=form["secret"].strip(),
            event_types=form.all("event_type"),
            ttl_seconds=form.number("lifetime"),
        )
        await self._finish("webhook.added")


@needs("owner")
class RenewWebhook(DialogState):
    """Its `dialog_subject` is the webhook's id and address."""

    @submission
    async def renew(self, form: Form) -> None:
        started = await self._call(
            integrations.RENEW_SUBSCRIPTION,
            request_id=form.request_id,
            subscription_id=form["subscription_id"],
            ttl_seconds=form.number("lifetime"),
        )
        await self._finish("webhook.restarted" if started.is_fresh else "webhook.renewed")


@needs("owner")
class RemoveWebhook(DialogState):
    """Its `dialog_subject` is the webhook's id and address."""

    @submission
    async def remove(self, form: Form) -> None:
        await self._call(
            integrations.REMOVE_SUBSCRIPTION, request_id=form.request_id, subscription_id=form["subscription_id"]
        )
        await self._finish("webhook.removed")
