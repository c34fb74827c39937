"""Connecting an agent, and making, finding and ending tokens. A token passes through here and is never kept."""

import time
from datetime import UTC, datetime
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from waypost.contract import limits
from waypost.contract.errors import not_found
from waypost.contract.operations import invitations, owner
from waypost.contract.owner.actors import ActorDetail
from waypost.contract.owner.inspection import CollectionRow, TokenRow
from waypost.contract.owner.provisioning import IssuedToken, Preset
from waypost.state.actions import Form, submission
from waypost.state.display import Option
from waypost.state.frame import DialogState, Frame
from waypost.state.guard import current_service
from waypost.state.identity.handover import Handover, handover
from waypost.state.identity.readers import reader_options
from waypost.state.identity.rights import Rights, asked_rights, token_name
from waypost.state.presenter import Presenter, address
from waypost.state.roles import needs

# The ids of the inputs that show a new token, and the line that hands it over.
TOKEN_BOX, LINE_BOX = "new_token", "new_line"


def changeable_tokens(actor: ActorDetail) -> list[TokenRow]:
    """An app can't be handed a new token, and one that is being replaced is changed through its successor."""
    replaced_ids = {token.replaces_id for token in actor.tokens}
    return [token for token in actor.tokens if not token.app and token.token_id not in replaced_ids]


def token_option(say: Presenter, token: TokenRow) -> Option:
    return Option(token.token_id, f"{token_name(say, token)} · {say.moment(token.created_at)}")


async def _find_token(state: Frame, token_id: str) -> tuple[TokenRow, Presenter]:
    page = await state._call(owner.INSPECT, kind="tokens", token_id=token_id)
    if not page.items or not isinstance(page.items[0], TokenRow):
        raise not_found("token")
    return page.items[0], state._presenter(page.actors)


@needs("owner")
class Tokens(DialogState):
    """Its `dialog_subject` is `connect`; `issue` and an Actor's id; or `rotate` or `rights` and a token's id."""

    who: rx.Field[str] = rx.field("")
    consumers: rx.Field[list[Option]] = rx.field(default_factory=list)
    tokens: rx.Field[list[Option]] = rx.field(default_factory=list)
    recipients: rx.Field[list[Option]] = rx.field(default_factory=list)
    default_recipients: rx.Field[list[Option]] = rx.field(default_factory=list)
    collections: rx.Field[list[Option]] = rx.field(default_factory=list)
    rights: rx.Field[Rights] = rx.field(default_factory=Rights)
    # Goes up when `rights` is to be put into the form again.
    refills: rx.Field[int] = rx.field(0)
    # A lifetime counts from here, so that a retry asks for the same token.
    opened_at: rx.Field[str] = rx.field("")

    issued_id: rx.Field[str] = rx.field("")
    agent_href: rx.Field[str] = rx.field("")
    first_call_at: rx.Field[str] = rx.field("")
    old_token_works: rx.Field[bool] = rx.field(False)
    handover: rx.Field[Handover] = rx.field(default_factory=Handover)
    host: rx.Field[str] = rx.field("claude-code")

    async def _fetch(self) -> None:
        match list(self.dialog_subject):
            case ["issue", actor_id]:
                await self._offer_choices(actor_id)
            case ["rights", token_id]:
                token, say = await _find_token(self, token_id)
                await self._offer_choices(token.actor_id)
                self._start_from_token(say, token)
            case ["rotate", token_id]:
                token, say = await _find_token(self, token_id)
                self.who = say.handle(token.actor_id)

    async def _offer_choices(self, actor_id: str) -> None:
        actor, say = await self._call(owner.GET_ACTOR, actor_id=actor_id), self._presenter()
        self.who, self.opened_at = f"@{actor.handle}", str(int(time.time()))
        self.consumers = reader_options(say, actor)
        self.tokens = [token_option(say, token) for token in changeable_tokens(actor)]
        others = [each for each in await self._address_book() if not each.disabled and each.actor_id != actor.actor_id]
        self.recipients = [say.actor_option(each) for each in others]
        recipients = [say.actor_option(each) for each in others if each.kind not in ("group", "outside")]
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

    def _start_from_token(self, say: Presenter, token: TokenRow) -> None:
        """What it holds is offered even where the lists leave it out, or saving would take it away unseen."""

        def with_held(offered: list[Option], held: list[Option]) -> list[Option]:
            offered_ids = {option.value for option in offered}
            return [*offered, *(option for option in held if option.value not in offered_ids)]

        def actors(*actor_ids: str) -> list[Option]:
            return [say.actor_option(say.actors[actor_id]) for actor_id in actor_ids if actor_id]

        self.rights = rights = Rights.of(token, self._owner_id)
        granted = [Option(id_, token.granted_names[id_]) for id_ in dict.fromkeys(rights.read_ids + rights.write_ids)]
        self.tokens = with_held(self.tokens, [token_option(say, token)])
        self.collections = with_held(self.collections, granted)
        self.recipients = with_held(self.recipients, actors(*rights.recipient_ids))
        self.default_recipients = with_held(self.default_recipients, actors(rights.default_recipient_id))

    async def _refresh(self) -> None:
        if self.issued_id and not self.first_call_at:
            token, _ = await _find_token(self, self.issued_id)
            self.first_call_at = token.last_used_at or ""
            self.old_token_works = await self._is_active(token.replaces_id)

    async def _is_active(self, token_id: str | None) -> bool:
        return token_id is not None and (await _find_token(self, token_id))[0].status == "active"

    async def _hand_over(self, form: Form, issued: IssuedToken, *, is_replacement: bool = False) -> list[EventSpec]:
        """Show the secrets by setting the page's inputs, so that they are never in state. A retry's answer has none."""
        invited = await self._call(invitations.HAND_OVER_TOKEN, request_id=form.request_id, token_id=issued.token_id)
        token, say = await _find_token(self, issued.token_id)
        self.issued_id, self.who = issued.token_id, f"@{say.actors[token.actor_id].handle}"
        self.agent_href = say.link(f"/agents/{token.actor_id}", tab="connections")
        self.handover = handover(say, invited, current_service().settings.origin, is_replacement=is_replacement)
        secrets = {LINE_BOX: invited.command, TOKEN_BOX: issued.token}
        return [rx.set_value(box, secret) for box, secret in secrets.items() if secret]

    @rx.event
    def start_from(self, preset: Preset) -> None:
        self.rights, self.refills = self.rights.with_preset(preset), self.refills + 1

    @rx.event
    def choose_host(self, host: str) -> None:
        self.host = host

    @submission
    async def connect(self, form: Form) -> list[EventSpec]:
        created = await self._call(
            owner.CREATE_AGENT,
            request_id=form.request_id,
            display_name=form["display_name"].strip(),
            exact_name=True,
            handle=form.optional("handle"),
            description=form.optional("description"),
            preset=form["preset"],
            memory=bool(form["memory"]),
            team=bool(form["team"]),
        )
        return await self._hand_over(form, created)

    @submission
    async def issue(self, form: Form) -> list[EventSpec]:
        lifetime, opened_at = form.number("lifetime"), form.number("opened_at") or 0
        issued = await self._call(
            owner.ISSUE_TOKEN,
            request_id=form.request_id,
            actor_id=form["actor_id"],
            consumer_id=form["consumer_id"],
            label=form.optional("label"),
            **asked_rights(form, self._owner_id),
            expires_at=datetime.fromtimestamp(opened_at + lifetime, UTC).isoformat() if lifetime else None,
        )
        return await self._hand_over(form, issued)

    @submission
    async def rotate(self, form: Form) -> list[EventSpec]:
        return await self._replace(form)

    @submission
    async def change_rights(self, form: Form) -> list[EventSpec]:
        return await self._replace(form, **asked_rights(form, self._owner_id))

    async def _replace(self, form: Form, **rights: Any) -> list[EventSpec]:
        keeps_old = bool(form["keep_until_used"])
        issued = await self._call(
            owner.ROTATE_TOKEN,
            request_id=form.request_id,
            token_id=form["token_id"],
            keep_until_used=keeps_old,
            **rights,
        )
        # If the token that was replaced had never been taken up, the one before it is still in use.
        earlier_id = (await _find_token(self, issued.token_id))[0].replaces_id
        if not keeps_old and await self._is_active(earlier_id):
            await self._call(owner.REVOKE_TOKEN, request_id=form.request_id, token_id=earlier_id)
        return await self._hand_over(form, issued, is_replacement=True)


@needs("owner")
class Relabel(DialogState):
    """Its `dialog_subject` is the token's id."""

    label: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        token, _ = await _find_token(self, self.dialog_subject[0])
        self.label = token.label or ""

    @submission
    async def save(self, form: Form) -> None:
        await self._call(
            owner.LABEL_TOKEN, request_id=form.request_id, token_id=form["token_id"], label=form.optional("label")
        )
        await self._finish("common.saved")


@needs("owner")
class FindToken(DialogState):
    @submission
    async def find(self, form: Form) -> EventSpec:
        found = await self._call(owner.FIND_TOKEN, token=form["token"])
        await self._close_dialog()
        return rx.redirect(address("/management/connections", {"space": found.space_id, "token": found.token_id}))


@needs("owner")
class Revoke(DialogState):
    """Its `dialog_subject` is the token's id."""

    who: rx.Field[str] = rx.field("")
    name: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        token, say = await _find_token(self, self.dialog_subject[0])
        self.who, self.name = say.handle(token.actor_id), token_option(say, token).label

    @submission
    async def revoke(self, form: Form) -> None:
        await self._call(owner.REVOKE_TOKEN, request_id=form.request_id, token_id=form["token_id"])
        await self._finish("token.revoked")
