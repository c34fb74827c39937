"""How one Actor is reached from outside: its Agent Card, and its webhooks."""

from dataclasses import dataclass

import reflex as rx

from waypost.contract import webhooks
from waypost.contract.operations import integrations
from waypost.state.actions import Form, submission
from waypost.state.agent import AgentPage
from waypost.state.display import Badge, Tone
from waypost.state.frame import Frame
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Row, Table, badge_cell, number_cell, time_cell, title_cell

_TONES: dict[str, Tone] = {"active": "good", "paused": "warning", "pending": "warning", "failed": "danger"}
_ITEM_TYPES = {event_type: item_type for item_type, event_type in webhooks.EVENT_TYPES.items()}


@needs("owner")
class AgentCard(Frame):
    card_url: rx.Field[str] = rx.field("")
    card_description: rx.Field[str] = rx.field("")
    is_published: rx.Field[bool] = rx.field(False)

    async def _fetch(self) -> None:
        card = await self._call(integrations.GET_CARD, actor_id=(await self.get_state(AgentPage)).profile.actor_id)
        self.card_url, self.card_description, self.is_published = card.card_url, card.description, card.published

    @submission
    async def publish(self, form: Form) -> None:
        fields = {"actor_id": form["actor_id"], "description": form["description"]}
        await self._call(integrations.PUBLISH_CARD, request_id=form.request_id, **fields)
        self.toast = self._t("card.published")

    @submission
    async def withdraw(self, form: Form) -> None:
        await self._call(integrations.WITHDRAW_CARD, request_id=form.request_id, actor_id=form["actor_id"])
        self.toast = self._t("card.withdrawn")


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
        actor_id = (await self.get_state(AgentPage)).profile.actor_id
        page = await self._call(integrations.INSPECT_SUBSCRIPTIONS, actor_id=actor_id)
        self.webhooks = [_webhook(self._presenter(), subscription) for subscription in page.items]


def _webhook(say: Presenter, subscription: webhooks.Subscription) -> Webhook:
    types = say.t("common.comma").join(say.t(f"item_type.{_ITEM_TYPES[each]}") for each in subscription.event_types)
    is_live = subscription.state in ("active", "paused")
    reason = None if subscription.state == "expired" else subscription.reason
    columns = [say.t(f"webhook.column.{name}") for name in ("event", "outcome", "tries", "last_try", "next_try")]
    return Webhook(
        subscription_id=subscription.subscription_id,
        url=subscription.url,
        state=Badge(say.t(f"webhook.state.{subscription.state}"), _TONES.get(subscription.state, "")),
        summary=f"{types} · {say.t(f'webhook.reason.{reason}')}" if reason else types,
        expires_at=subscription.expires_at if is_live else "",
        last_tries=Table(columns, [_try(say, event) for event in subscription.last_tries], say.t("webhook.no_tries")),
    )


def _try(say: Presenter, event: webhooks.Event) -> Row:
    item_type = _ITEM_TYPES[event.event_type]
    href = say.message_link(event.event_id) if item_type == "message" else ""
    answer = say.t(f"webhook.fault.{event.fault}") if event.fault else f"HTTP {event.http_status}"
    cells = [
        title_cell(say.t(f"item_type.{item_type}"), href, event.event_id),
        badge_cell(Badge(say.t(f"webhook.event.{event.state}"), _TONES.get(event.state, "")), answer),
        number_cell(event.tries),
        time_cell(event.last_try_at),
        time_cell(event.next_try_at),
    ]
    return Row(event.event_id, cells)
