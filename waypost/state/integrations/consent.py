"""The owner's answer to an app that asks, by OAuth, to act as an agent."""

from typing import Any

import reflex as rx
from reflex.event import EventSpec

from waypost.contract.errors import Code, WaypostError
from waypost.contract.operations import integrations, owner
from waypost.contract.operations.operation import Operation
from waypost.contract.owner.oauth import Decision
from waypost.state.actions import Form, submission
from waypost.state.display import Option
from waypost.state.page import PageState
from waypost.state.roles import needs


@needs("owner")
class Consent(PageState):
    # Empty when the address names no request that is still open.
    grant_id: rx.Field[str] = rx.field("")
    client_name: rx.Field[str] = rx.field("")
    redirect_host: rx.Field[str] = rx.field("")
    document_host: rx.Field[str] = rx.field("")
    agents: rx.Field[list[Option]] = rx.field(default_factory=list)
    # Empty for a new agent.
    chosen_id: rx.Field[str] = rx.field("")
    is_answered: rx.Field[bool] = rx.field(False)

    async def _fetch(self) -> None:
        # The tab's state outlives a request. A choice holds only for the request that it was made for.
        if self.grant_id != self._query.get("request"):
            self.chosen_id = ""
        self.grant_id, self.is_answered = "", False
        try:
            request = await self._call(integrations.GET_ACCESS_REQUEST, grant_id=self._query.get("request"))
        except WaypostError as refusal:
            if refusal.code in (Code.NOT_FOUND, Code.INVALID_ARGUMENT):
                return
            raise
        self.grant_id, self.client_name = request.grant_id, request.client_name
        self.redirect_host, self.document_host = request.redirect_host, request.document_host or ""
        say, directory = self._presenter(), (await self._call(owner.DIRECTORY)).items
        self.agents = [say.actor_option(actor) for actor in directory if actor.kind == "agent" and not actor.disabled]
        if all(agent.value != self.chosen_id for agent in self.agents):
            self.chosen_id = ""

    async def _refresh(self) -> None:
        """Do nothing, so that the request doesn't change while the owner is deciding on it."""

    @rx.event
    def choose_agent(self, actor_id: str) -> None:
        self.chosen_id = actor_id

    @rx.event
    def choose_space(self, space_id: str) -> EventSpec:
        return rx.redirect(self._here(space=space_id), replace=True)

    @submission
    async def allow(self, form: Form) -> EventSpec | None:
        actor_id = form.optional("actor_id")
        agent = {"actor_id": actor_id} if actor_id else {"display_name": form["display_name"].strip()}
        return await self._answer(integrations.ALLOW_ACCESS, grant_id=form["grant_id"], preset=form["preset"], **agent)

    @submission
    async def deny(self, form: Form) -> EventSpec | None:
        return await self._answer(integrations.DENY_ACCESS, grant_id=form["grant_id"])

    async def _answer(self, operation: Operation[Any, Decision], **fields: Any) -> EventSpec | None:
        if self.is_answered:
            return None
        decision = await self._call(operation, **fields)
        self.is_answered = True
        return rx.redirect(decision.redirect_url)
