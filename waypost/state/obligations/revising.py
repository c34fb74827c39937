"""Accepting, releasing, reassigning, cancelling and reopening what was asked for."""

from typing import Any

import reflex as rx

from waypost.contract import limits
from waypost.contract.errors import not_found
from waypost.contract.obligations import Obligation
from waypost.contract.operations import agent, owner
from waypost.state.actions import Form
from waypost.state.display import Action, Option
from waypost.state.frame import DialogState
from waypost.state.mail.drafts import Blank, DraftDialog, DraftKind, words
from waypost.state.presenter import Presenter
from waypost.state.roles import needs

_VERBS_BY_STATUS = {
    **dict.fromkeys(("blocked", "unclaimed"), ("reassign", "cancel")),
    **dict.fromkeys(("open", "overdue", "stalled"), ("release", "reassign", "cancel")),
    "submitted": ("accept", "reopen", "cancel"),
    **dict.fromkeys(("closed", "declined", "failed", "cancelled"), ("reopen",)),
}


def revisions(say: Presenter, obligation: Obligation) -> list[Action]:
    """What the viewer may do now: to her own requests, and as an owner to anyone's task."""
    is_task = obligation.expect == "result"
    if obligation.expect == "nothing" or not (obligation.asker_id == say.viewer_id or (is_task and say.runs_space)):
        return []
    applies = {"release": obligation.group is not None, "reassign": is_task}
    if say.is_outside(obligation.asker_id):
        applies = dict.fromkeys(("release", "reassign", "accept", "reopen"), False)
    return [
        Action(
            say.t(f"revise.{verb}.action"),
            Revise.get_name(),
            [obligation.obligation_id, verb, obligation.message_id],
            "primary" if verb == "accept" else "",
        )
        for verb in _VERBS_BY_STATUS.get(obligation.status, ())
        if applies.get(verb, True)
    ]


@needs("member")
class Revise(DraftDialog, DialogState):
    """Its `dialog_subject` is the obligation's id, the verb, and the message's id."""

    title: rx.Field[str] = rx.field("")
    hint: rx.Field[str] = rx.field("")
    about: rx.Field[str] = rx.field("")
    # The words of the box that cancels it for every recipient; empty unless several still owe it.
    for_all: rx.Field[str] = rx.field("")
    candidates: rx.Field[list[Option]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        obligation_id, verb, message_id = self.dialog_subject
        message = await self._call(owner.INSPECT_MESSAGE, message_id=message_id)
        obligation = next((each for each in message.obligations if each.obligation_id == obligation_id), None)
        if obligation is None:
            raise not_found("obligation")
        say = self._presenter(message.actors)
        self.title, self.hint = say.t(f"revise.{verb}.action"), say.t(f"revise.{verb}.hint")
        self.about = f"{say.subject(message.subject)} · {say.handle(obligation.recipient_id)}"
        owing = sum("cancel" in _VERBS_BY_STATUS.get(each.status, ()) for each in message.obligations)
        is_offered = verb == "cancel" and 1 < owing <= limits.MAX_RECIPIENTS
        self.for_all = say.t("revise.for_all", number=owing) if is_offered else ""
        if verb == "reassign":
            self.candidates = [
                say.actor_option(each)
                for each in await self._address_book()
                if each.can_read
                and not each.disabled
                and each.actor_id not in (obligation.asker_id, obligation.recipient_id)
            ]


def _revision(form: Form) -> dict[str, Any]:
    verb, note = form["verb"], words(form, "note")
    if verb in ("cancel", "reopen") and not note:
        raise Blank("draft.needs_note")
    return {
        "obligation_id": form["whole_message_id"] or form["obligation_id"],
        # To release a task is to reassign it to nobody.
        "action": "reassign" if verb == "release" else verb,
        "to": form.optional("to"),
        "note": note,
        "due_in_seconds": form.number("due_in_seconds"),
    }


REVISION = DraftKind("revision", agent.REVISE, _revision, done=lambda form: f"revise.{form['verb']}.done")
