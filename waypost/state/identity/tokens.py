"""Connecting an agent, and issuing, rotating and revoking tokens. A token passes through here and is never kept."""

import shlex
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args

import reflex as rx
from reflex.event import EventSpec

from waypost.contract import limits
from waypost.contract.errors import not_found
from waypost.contract.fields import Scope
from waypost.contract.host_setup import TOKEN_PLACEHOLDER, TOKEN_VARIABLE, Setup, host_setups
from waypost.contract.identity import EVERYONE
from waypost.contract.operations import owner
from waypost.contract.owner.inspection import CollectionRow, TokenRow
from waypost.contract.owner.provisioning import IssuedToken
from waypost.state.actions import Form, submission
from waypost.state.display import Option
from waypost.state.frame import DialogState, Frame
from waypost.state.guard import current_service
from waypost.state.presenter import Presenter

# The id of the input that shows a new token.
TOKEN_BOX = "new_token"


def scopes_text(say: Presenter, scopes: Iterable[str]) -> str:
    return say.t("common.comma").join(say.t(f"scope.{scope}") for scope in get_args(Scope) if scope in scopes)


def recipients_text(say: Presenter, tokens: Iterable[TokenRow]) -> str:
    granted = [actor_id for token in tokens for actor_id in token.resource_grants.recipients(say.owner_id)]
    who = say.t("token.everyone") if EVERYONE in granted else say.handles(list(dict.fromkeys(granted)), at_most=8)
    return say.t("token.may_write_to", who=who)


async def _find_token(state: Frame, token_id: str) -> tuple[TokenRow, Presenter]:
    page = await state._call(owner.INSPECT, kind="tokens", token_id=token_id)
    if not page.items or not isinstance(page.items[0], TokenRow):
        raise not_found("token")
    return page.items[0], state._presenter(page.actors)


@dataclass(frozen=True)
class HostSetup:
    host: str
    title: str
    instruction: str
    text: str
    # The same through Waypost's command line, which also sets up hooks and waking.
    commands: str


def _host_setup(say: Presenter, setup: Setup, origin: str, profile_name: str) -> HostSetup:
    place = say.t("setup.add_to", file=setup.file) if setup.file else say.t("setup.run")
    token = say.t(f"setup.{setup.token_from}", host=setup.title, variable=TOKEN_VARIABLE, placeholder=TOKEN_PLACEHOLDER)
    profile = f"--profile {shlex.quote(profile_name)}"
    commands = f"waypost login {origin} {profile}\nwaypost connect {setup.host} {profile} --install"
    return HostSetup(setup.host, setup.title, f"{place} {token}", setup.text, commands)


class Tokens(DialogState):
    """Its `dialog_subject` is `connect`; `issue` and an Actor's id; or `rotate` and a token's id."""

    who: rx.Field[str] = rx.field("")
    consumers: rx.Field[list[Option]] = rx.field(default_factory=list)
    recipients: rx.Field[list[Option]] = rx.field(default_factory=list)
    default_recipients: rx.Field[list[Option]] = rx.field(default_factory=list)
    collections: rx.Field[list[Option]] = rx.field(default_factory=list)
    # A lifetime counts from here, so that a retry asks for the same token.
    opened_at: rx.Field[str] = rx.field("")

    issued_id: rx.Field[str] = rx.field("")
    agent_href: rx.Field[str] = rx.field("")
    first_call_at: rx.Field[str] = rx.field("")
    setups: rx.Field[list[HostSetup]] = rx.field(default_factory=list)
    host: rx.Field[str] = rx.field("claude-code")

    async def _fetch(self) -> None:
        match list(self.dialog_subject):
            case ["issue", actor_id]:
                await self._offer_choices(actor_id)
            case ["rotate", token_id]:
                token, say = await _find_token(self, token_id)
                self.who = say.handle(token.actor_id)

    async def _offer_choices(self, actor_id: str) -> None:
        actor, say = await self._call(owner.GET_ACTOR, actor_id=actor_id), self._presenter()
        self.who, self.opened_at = f"@{actor.handle}", str(int(time.time()))
        self.consumers = [
            Option(consumer.consumer_id, f"{say.t(f'view.{consumer.view}')} · {consumer.consumer_id}")
            for consumer in actor.consumers
        ]
        recipients = await self._actor_options(leave_out=[actor.actor_id])
        groups = [say.actor_option(each) for each in await self._address_book() if each.kind == "group"]
        self.recipients = [*groups, *recipients]
        primary = (await self._call(owner.GET_PRIMARY_ASSISTANT)).primary_assistant
        self.default_recipients = [
            Option(option.value, say.t("token.suggested", who=option.label))
            if primary and option.value == primary.actor_id
            else option
            for option in recipients
            if option.value != self._owner_id
        ]
        page = await self._call(owner.INSPECT, kind="collections", limit=limits.MAX_PAGE_SIZE)
        self.collections = [
            Option(
                row.collection_id, f"{row.display_name} ({self._presenter(page.actors).handle(row.source_actor_id)})"
            )
            for row in page.items
            if isinstance(row, CollectionRow) and row.source_actor_id != actor.actor_id
        ]

    async def _refresh(self) -> None:
        if self.issued_id and not self.first_call_at:
            token, _ = await _find_token(self, self.issued_id)
            self.first_call_at = token.last_used_at or ""

    async def _hand_over(self, issued: IssuedToken) -> EventSpec | None:
        """Show a new token by setting the page's input, so that it is never in state. A retry's answer has no token."""
        token, say = await _find_token(self, issued.token_id)
        handle, origin = say.actors[token.actor_id].handle, current_service().settings.origin
        self.issued_id, self.who = issued.token_id, f"@{handle}"
        self.agent_href = say.link(f"/agents/{token.actor_id}", tab="connections")
        # Other Spaces and servers may have the same handle, and the agent's machine may hold their profiles.
        profile_name = f"{handle[:48]}-{token.consumer_id[-6:]}"
        self.setups = [_host_setup(say, setup, origin, profile_name) for setup in host_setups(origin)]
        return rx.set_value(TOKEN_BOX, issued.token) if issued.token else None

    @rx.event
    def choose_host(self, host: str) -> None:
        self.host = host

    @submission
    async def connect(self, form: Form) -> EventSpec | None:
        created = await self._call(
            owner.CREATE_AGENT,
            request_id=form.request_id,
            display_name=form["display_name"].strip(),
            handle=form.optional("handle"),
            description=form.optional("description"),
            preset=form["preset"],
            memory=bool(form["memory"]),
            team=bool(form["team"]),
        )
        return await self._hand_over(created)

    @submission
    async def issue(self, form: Form) -> EventSpec | None:
        lifetime, opened_at = form.number("lifetime"), form.number("opened_at") or 0
        issued = await self._call(
            owner.ISSUE_TOKEN,
            request_id=form.request_id,
            actor_id=form["actor_id"],
            consumer_id=form["consumer_id"],
            scopes=form.all("scope"),
            resource_grants={
                "recipient_ids": {"everyone": [EVERYONE], "chosen": form.all("recipient")}.get(form["reach"], []),
                "memory_read_collection_ids": form.all("read_collection"),
                "memory_write_collection_ids": form.all("write_collection"),
                "blob_reference_ids": form["blob_ids"].replace(",", " ").split(),
            },
            default_recipient_id=form.optional("default_recipient_id") or self._owner_id,
            expires_at=datetime.fromtimestamp(opened_at + lifetime, UTC).isoformat() if lifetime else None,
        )
        return await self._hand_over(issued)

    @submission
    async def rotate(self, form: Form) -> EventSpec | None:
        preset = form.optional("preset")
        issued = await self._call(
            owner.ROTATE_TOKEN,
            request_id=form.request_id,
            token_id=form["token_id"],
            preset=preset,
            memory=bool(preset and form["memory"]),
        )
        return await self._hand_over(issued)


class Revoke(DialogState):
    """Its `dialog_subject` is the token's id."""

    who: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        token, say = await _find_token(self, self.dialog_subject[0])
        self.who = say.handle(token.actor_id)

    @submission
    async def revoke(self, form: Form) -> None:
        await self._call(owner.REVOKE_TOKEN, request_id=form.request_id, token_id=form["token_id"])
        await self._finish("token.revoked")
