"""Writing a new message, question or task."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import reflex as rx

from waypost.contract.operations import agent, owner
from waypost.contract.owner.inspection import DirectoryEntry
from waypost.state.actions import Form, submission
from waypost.state.display import Option
from waypost.state.frame import DialogState
from waypost.state.mail.drafts import Drafts
from waypost.state.presenter import Presenter


@dataclass(frozen=True)
class Recipient:
    actor_id: str
    label: str
    warning: str
    href: str


def recipients_among(say: Presenter, directory: Sequence[DirectoryEntry], actor_ids: Iterable[str]) -> list[Recipient]:
    """Those of `actor_ids` that can be written to, each with a warning if it can't read."""
    actors = {actor.actor_id: actor for actor in directory if not actor.disabled}
    return [
        Recipient(
            actor_id,
            f"@{actor.handle}",
            "" if actor.can_read else say.t("compose.cannot_read", who=f"@{actor.handle}"),
            say.link(f"/agents/{actor_id}", tab="connections"),
        )
        for actor_id in actor_ids
        if (actor := actors.get(actor_id))
    ]


class Compose(DialogState):
    """Its `dialog_subject` is the recipients to start with. Its draft is named after the Space."""

    recipients: rx.Field[list[Recipient]] = rx.field(default_factory=list)
    others: rx.Field[list[Option]] = rx.field(default_factory=list)
    draft: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        await self._address_to(list(self.dialog_subject))
        self.draft = (await self.get_state(Drafts))._texts().get(self.space_id, "")
        if not self.recipients and len(self.others) == 1:
            await self._address_to([self.others[0].value])

    async def _address_to(self, actor_ids: list[str]) -> None:
        say, directory = self._presenter(), (await self._call(owner.DIRECTORY)).items
        self.recipients = recipients_among(say, directory, dict.fromkeys(actor_ids))
        self.others = await self._actor_options(leave_out={*actor_ids, self._owner_id})

    @rx.event
    async def add_recipient(self, actor_id: str) -> None:
        await self._address_to([*(recipient.actor_id for recipient in self.recipients), actor_id])

    @rx.event
    async def remove_recipient(self, actor_id: str) -> None:
        await self._address_to([kept.actor_id for kept in self.recipients if kept.actor_id != actor_id])

    @submission
    async def send(self, form: Form) -> None:
        await self._call(
            agent.SEND,
            request_id=form.request_id,
            recipient_ids=form.all("recipient"),
            kind=form["kind"],
            subject=form["subject"],
            body={"text": form["text"]},
            attachment_ids=form.all("blob_id") or None,
            due_in_seconds=form.number("due_in_seconds"),
        )
        (await self.get_state(Drafts))._discard(self.space_id)
        await self._finish("compose.stored")
