"""Writing a new message, question or task."""

from dataclasses import dataclass

import reflex as rx

from waypost.contract.identity import EVERYONE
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


_AFTER_OFFERED = 50


def recipient(say: Presenter, actor: DirectoryEntry, *, awaits_choice: bool = False) -> Recipient:
    """With a warning if it can't read."""
    label, is_group = f"@{actor.handle}", actor.kind == "group"
    cannot_read = "sees_only_choice" if awaits_choice else "cannot_read"
    reason = "group_cannot_read" if is_group else "disabled" if actor.disabled else cannot_read
    warning = "" if actor.can_read and not actor.disabled else say.t(f"compose.{reason}", who=label)
    href = "" if is_group else say.link(f"/agents/{actor.actor_id}", tab="connections")
    return Recipient(actor.actor_id, label, warning, href)


class Compose(DialogState):
    """Its `dialog_subject` is the recipients to start with; `*` is the team. Its draft is named after the Space."""

    recipients: rx.Field[list[Recipient]] = rx.field(default_factory=list)
    others: rx.Field[list[Option]] = rx.field(default_factory=list)
    has_group: rx.Field[bool] = rx.field(False)
    draft: rx.Field[str] = rx.field("")
    # The tasks that a new one may wait for.
    unfinished: rx.Field[list[Option]] = rx.field(default_factory=list)
    unfinished_note: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        actor_ids = list(self.dialog_subject)
        if actor_ids == [EVERYONE]:
            actor_ids = [group.group_id for group in (await self._call(owner.LIST_GROUPS)).items if group.is_team]
        elif not actor_ids and len(others := await self._actor_options(leave_out=[self._viewer_id])) == 1:
            actor_ids = [others[0].value]
        await self._address_to(actor_ids)
        await self._offer_unfinished()
        self.draft = (await self.get_state(Drafts))._texts().get(self.space_id, "")

    async def _address_to(self, actor_ids: list[str]) -> None:
        say, book = self._presenter(), {each.actor_id: each for each in await self._address_book() if not each.disabled}
        chosen = [book.pop(actor_id) for actor_id in actor_ids if actor_id in book]
        self.recipients = [recipient(say, each) for each in chosen]
        self.has_group = any(each.kind == "group" for each in chosen)
        self.others = [say.actor_option(each) for each in book.values() if each.actor_id != self._viewer_id]

    async def _offer_unfinished(self) -> None:
        board, say = await self._call(owner.BOARD, limit=_AFTER_OFFERED), self._presenter()
        columns = (board.in_progress, board.to_accept, board.free, board.blocked)
        subjects = {task.message_id: say.subject(task.subject) for column in columns for task in column.items}
        self.unfinished = [Option(message_id, subject) for message_id, subject in subjects.items()]
        has_more = any(column.has_more for column in columns)
        self.unfinished_note = say.t("compose.after_more", count=_AFTER_OFFERED) if has_more else ""

    @rx.event
    async def add_recipient(self, actor_id: str) -> None:
        await self._address_to([*(kept.actor_id for kept in self.recipients), actor_id])

    @rx.event
    async def remove_recipient(self, actor_id: str) -> None:
        await self._address_to([kept.actor_id for kept in self.recipients if kept.actor_id != actor_id])

    @submission
    async def send(self, form: Form) -> None:
        # The form keeps a task's fields while they are hidden.
        terms = {
            "assign": form.optional("assign"),
            "after": form.all("after") or None,
            "needs_acceptance": bool(form["needs_acceptance"]),
        }
        await self._call(
            agent.SEND,
            request_id=form.request_id,
            recipient_ids=form.all("recipient"),
            kind=form["kind"],
            subject=form["subject"],
            body={"text": form["text"]},
            attachment_ids=form.all("blob_id") or None,
            due_in_seconds=form.number("due_in_seconds"),
            **terms if form["kind"] == "task" else {},
        )
        (await self.get_state(Drafts))._discard(self.space_id)
        await self._finish("compose.stored")
