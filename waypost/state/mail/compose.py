"""Writing a new message, question or task."""

from typing import Any

import reflex as rx

from waypost.contract.identity import EVERYONE
from waypost.contract.operations import agent, owner
from waypost.state.actions import Form
from waypost.state.display import Option
from waypost.state.frame import DialogState
from waypost.state.mail.drafts import Blank, DraftDialog, DraftKind, words
from waypost.state.mail.recipients import Recipient, recipient
from waypost.state.roles import needs

_AFTER_OFFERED = 50


@needs("member")
class Compose(DraftDialog, DialogState):
    """Its `dialog_subject` is the recipients to start with; `*` is the team."""

    book: rx.Field[dict[str, Recipient]] = rx.field(default_factory=dict)
    start_ids: rx.Field[list[str]] = rx.field(default_factory=list)
    # The tasks that a new one may wait for.
    unfinished: rx.Field[list[Option]] = rx.field(default_factory=list)
    unfinished_note: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        say, actor_ids = self._presenter(), list(self.dialog_subject)
        self.book = book = {each.actor_id: recipient(say, each) for each in await self._address_book()}
        if actor_ids == [EVERYONE]:
            actor_ids = [group.group_id for group in (await self._call(owner.LIST_GROUPS)).items if group.is_team]
        elif not actor_ids:
            others = [each.actor_id for each in book.values() if each.offered_as and not each.is_group]
            actor_ids = others if len(others) == 1 else []
        self.start_ids = [each for each in actor_ids if each in book]
        await self._offer_unfinished()

    async def _offer_unfinished(self) -> None:
        board, say = await self._call(owner.BOARD, limit=_AFTER_OFFERED), self._presenter()
        columns = (board.in_progress, board.to_accept, board.free, board.blocked)
        subjects = {task.message_id: say.subject(task.subject) for column in columns for task in column.items}
        self.unfinished = [Option(message_id, subject) for message_id, subject in subjects.items()]
        has_more = any(column.has_more for column in columns)
        self.unfinished_note = say.t("compose.after_more", count=_AFTER_OFFERED) if has_more else ""


def _message(form: Form) -> dict[str, Any]:
    if not words(form, "subject"):
        raise Blank("draft.needs_subject")
    # The form keeps a task's fields while they are hidden.
    terms = {
        "assign": form.optional("assign"),
        "after": form.all("after") or None,
        "needs_acceptance": bool(form["needs_acceptance"]),
    }
    return {
        "recipient_ids": form.all("recipient"),
        "kind": form["kind"],
        "subject": form["subject"],
        "body": {"text": form["text"]},
        "attachment_ids": form.all("blob_id") or None,
        "due_in_seconds": form.number("due_in_seconds"),
        **(terms if form["kind"] == "task" else {}),
    }


MESSAGE = DraftKind("message", agent.SEND, _message)
