"""An Actor's Agent Card."""

import reflex as rx

from waypost.contract.operations import integrations
from waypost.state.actions import Form, submission
from waypost.state.agent import AgentPage
from waypost.state.frame import Frame
from waypost.state.roles import needs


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
