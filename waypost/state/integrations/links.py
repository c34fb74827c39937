"""A Space's links to other servers. A code is put straight into the page, and is never held in state."""

from dataclasses import dataclass
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from waypost.contract.errors import not_found
from waypost.contract.links.managing import Link
from waypost.contract.operations import links
from waypost.state.actions import Form, submission
from waypost.state.display import Action, Badge, Option, Tone
from waypost.state.frame import DialogState, Frame
from waypost.state.presenter import Presenter
from waypost.state.roles import needs

CODE_BOX = "link_code"
_TONES: dict[str, Tone] = {"active": "accent", "ended": "danger"}


@dataclass(frozen=True)
class LinkCard:
    link_id: str
    name: str
    state: Badge
    fault: str
    shared: str
    peer_handles: str
    waiting: str
    waiting_since: str
    last_contact_at: str
    last_path: str
    relay: str
    actions: list[Action]


def _card(say: Presenter, link: Link) -> LinkCard:
    subject, comma = [link.link_id, link.name], say.t("common.comma")
    change = [] if link.state == "ended" else [Action(say.t("link.change"), ChangeLink.get_name(), subject)]
    faults = [say.t(f"link.fault.{link.fault}")] if link.fault else []
    if link.relay and link.relay.fault:
        faults.append(say.t("link.relay_fault"))
    for key, handles in (("link.cannot_read", link.cannot_read), ("link.cannot_write", link.cannot_write)):
        if handles:
            faults.append(say.t(key, who=comma.join(f"@{handle}" for handle in handles)))
    return LinkCard(
        link_id=link.link_id,
        name=link.name,
        state=Badge(say.t(f"link.state.{link.state}"), _TONES.get(link.state, "")),
        fault=" ".join(faults),
        shared=comma.join(f"@{handle}" for handle in link.shared) or say.t("link.nobody"),
        peer_handles=comma.join(link.peer_handles) or say.t("link.nobody"),
        waiting=say.t("link.waiting_count", count=link.waiting) if link.waiting else say.t("link.nothing"),
        waiting_since=link.waiting_since or "",
        last_contact_at=link.last_contact_at or "",
        last_path=say.t("link.by_relay") if link.last_path == "fallback" else "",
        relay=link.relay.url if link.relay else "",
        actions=[*change, Action(say.t("link.remove"), RemoveLink.get_name(), subject)],
    )


def _relay(form: Form) -> dict[str, Any] | None:
    given = {"url": form.optional("relay_url"), "token": form.optional("relay_token")}
    return given if any(given.values()) else None


@needs("owner")
class Links(Frame):
    cards: rx.Field[list[LinkCard]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        say = self._presenter()
        self.cards = [_card(say, link) for link in (await self._call(links.LIST_LINKS)).items]


async def _shareable(state: Frame, shared: list[str]) -> list[Option]:
    """By handle, as a link lists them. A disabled one is offered only if it is shared, so that saving keeps it."""
    say = state._presenter()
    return [
        Option(each.handle, say.actor_option(each).label)
        for each in await state._address_book()
        if each.kind != "outside" and (each.handle in shared or not each.disabled)
    ]


@needs("owner")
class InviteServer(DialogState):
    candidates: rx.Field[list[Option]] = rx.field(default_factory=list)
    # Set once there is a code.
    terms: rx.Field[str] = rx.field("")
    is_out_of_reach: rx.Field[bool] = rx.field(False)

    async def _fetch(self) -> None:
        self.candidates = await _shareable(self, [])

    @submission
    async def invite(self, form: Form) -> EventSpec | None:
        # The code is shown once, so a second click must not replace it.
        if self.terms:
            return None
        new = await self._call(
            links.INVITE_LINK, name=form["name"].strip(), share=form.all("share"), relay=_relay(form)
        )
        self.terms = self._t("link.code_terms", time=self._presenter().moment(new.expires_at))
        self.is_out_of_reach = new.local_only
        return rx.set_value(CODE_BOX, new.code)


@needs("owner")
class JoinServer(DialogState):
    candidates: rx.Field[list[Option]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        self.candidates = await _shareable(self, [])

    @submission
    async def join(self, form: Form) -> None:
        # It has no `request_id`: the same code again goes on with the same link, and tries the other server anew.
        link = await self._call(
            links.JOIN_LINK,
            code=form["code"].strip(),
            name=form["name"].strip(),
            share=form.all("share"),
            relay=_relay(form),
        )
        await self._finish("link.joined", name=link.name)


@needs("owner")
class ChangeLink(DialogState):
    """Its `dialog_subject` is the link's id and name."""

    candidates: rx.Field[list[Option]] = rx.field(default_factory=list)
    shared: rx.Field[list[str]] = rx.field(default_factory=list)
    has_relay: rx.Field[bool] = rx.field(False)

    async def _link(self, link_id: str) -> Link:
        for link in (await self._call(links.LIST_LINKS)).items:
            if link.link_id == link_id:
                return link
        raise not_found("link")

    async def _fetch(self) -> None:
        link = await self._link(self.dialog_subject[0])
        self.shared, self.has_relay = link.shared, link.relay is not None
        self.candidates = await _shareable(self, link.shared)

    @submission
    async def save(self, form: Form) -> None:
        """Only the difference is applied, so that a change made elsewhere meanwhile is kept."""
        wanted, before = set(form.all("share")), set(form.all("was_shared"))
        now = set((await self._link(form["link_id"])).shared)
        await self._call(
            links.SET_LINK,
            link_id=form["link_id"],
            share=sorted((now - (before - wanted)) | (wanted - before)),
            relay=_relay(form),
            no_relay=bool(form["no_relay"]) and not _relay(form),
        )
        await self._finish("common.saved")


@needs("owner")
class RemoveLink(DialogState):
    """Its `dialog_subject` is the link's id and name."""

    @submission
    async def remove(self, form: Form) -> None:
        await self._call(links.REMOVE_LINK, request_id=form.request_id, link_id=form["link_id"])
        await self._finish("link.removed")
