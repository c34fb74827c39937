"""Spaces, the primary assistant, and signing in on a phone."""

from dataclasses import dataclass

import reflex as rx
import segno
from reflex.event import EventSpec

from waypost.contract.invitations.addresses import is_local
from waypost.contract.operations import owner
from waypost.state.actions import Form, submission
from waypost.state.display import Option
from waypost.state.frame import DialogState, Frame
from waypost.state.page import PageState
from waypost.state.presenter import address
from waypost.state.roles import needs


@dataclass(frozen=True)
class SpaceLink:
    name: str
    description: str
    href: str
    is_current: bool


@needs("owner")
class Settings(PageState):
    space_links: rx.Field[list[SpaceLink]] = rx.field(default_factory=list)
    assistants: rx.Field[list[Option]] = rx.field(default_factory=list)
    primary_id: rx.Field[str] = rx.field("")
    primary_revision: rx.Field[int] = rx.field(0)

    async def _fetch(self) -> None:
        self.space_links = [
            SpaceLink(
                space.display_name,
                space.description or "",
                address("/", {"space": space.space_id}),
                space.space_id == self.space_id,
            )
            for space in await self._every(owner.LIST_SPACES, "spaces")
        ]
        primary, say = await self._call(owner.GET_PRIMARY_ASSISTANT), self._presenter()
        directory = (await self._call(owner.DIRECTORY)).items
        self.assistants = [
            say.actor_option(actor) for actor in directory if actor.kind == "agent" and not actor.disabled
        ]
        self.primary_id = primary.primary_assistant.actor_id if primary.primary_assistant else ""
        self.primary_revision = primary.revision

    @submission
    async def choose_primary(self, form: Form) -> None:
        await self._call(
            owner.SET_PRIMARY_ASSISTANT,
            request_id=form.request_id,
            expected_revision=form.number("revision"),
            actor_id=form.optional("actor_id"),
        )
        self.toast = self._t("common.saved")


@needs("admin")
class NewSpace(Frame):
    @submission
    async def create(self, form: Form) -> EventSpec:
        space = await self._call(
            owner.CREATE_SPACE, request_id=form.request_id, display_name=form["name"].strip(), exact_name=True
        )
        return rx.redirect(address("/", {"space": space.space_id}))


@needs("member")
class PhoneLink(DialogState):
    """A one-time sign-in link as a QR code. It is held only while the dialog is open."""

    image: rx.Field[str] = rx.field("")
    expires_at: rx.Field[str] = rx.field("")
    is_out_of_reach: rx.Field[bool] = rx.field(False)

    async def _fetch(self) -> None:
        link = await self._call(owner.CREATE_SIGN_IN_LINK)
        self.image = segno.make(link.url).svg_data_uri(light="white", omitsize=True)
        self.expires_at, self.is_out_of_reach = link.expires_at, is_local(link.url)
