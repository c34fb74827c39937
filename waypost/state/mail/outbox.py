"""Sends drafts, each at most once, and tells the browser what became of them."""

from dataclasses import dataclass, replace
from typing import Literal

import reflex as rx

from waypost.contract.errors import Code, WaypostError
from waypost.contract.identity import SubmissionStatus
from waypost.reflex_internals import FormData
from waypost.state.actions import Form
from waypost.state.display import Problem
from waypost.state.frame import Frame
from waypost.state.mail.compose import MESSAGE
from waypost.state.mail.drafts import Blank, DraftDialog, DraftKind, committed, recorded_tries, try_id
from waypost.state.mail.reply import CHOICE, REPLY
from waypost.state.obligations.closing import COMPLETION
from waypost.state.obligations.revising import REVISION
from waypost.state.roles import needs

_KINDS = {kind.name: kind for kind in (MESSAGE, REPLY, CHOICE, COMPLETION, REVISION)}
_ANSWERS_KEPT = 20


@dataclass(frozen=True)
class Outgoing:
    """A draft, as it was when Send was last pressed."""

    author: str
    kind: str
    name: str
    request_id: str
    # Names that press of Send. It is empty once the draft has been taken back.
    press: str
    fields: list[list[str]]


@dataclass(frozen=True)
class Answer:
    name: str
    request_id: str
    press: str
    # `earlier`: another version of the draft had been sent.
    outcome: Literal["sent", "earlier", "refused"] = "refused"
    href: str = ""


@needs("member")
class Outbox(Frame):
    answers: rx.Field[list[Answer]] = rx.field(default_factory=list)

    @rx.event
    async def deliver(self, draft: Outgoing) -> None:
        """Send a draft; or, if it has been taken back, find out whether that came too late."""
        # Someone else may have signed in since the browser asked.
        if draft.author != self._viewer_id:
            return
        kind, form = _KINDS[draft.kind], Form(FormData((name, value) for name, value in draft.fields))
        request_id = kind.fixed_id(form) if kind.fixed_id else draft.request_id
        answer = Answer(draft.name, draft.request_id, draft.press)
        try:
            tries = await recorded_tries(self, kind, request_id)
            if draft.press and (message_id := await self._send(kind, form, request_id, tries)):
                answer = replace(answer, outcome="sent", href=self._presenter().message_link(message_id))
                await self._note_sent(draft.name, "draft.was_stored" if committed(tries) else kind.done(form))
            elif earlier := committed(await recorded_tries(self, kind, request_id)):
                href = self._presenter().message_link((earlier.result or {})["message_id"])
                answer = replace(answer, outcome="earlier", href=href)
                await self._note_sent(draft.name, "draft.earlier")
        except Blank as blank:
            self.problem = Problem(self._t(str(blank)))
        except WaypostError as refusal:
            self.problem = self._presenter().problem(refusal)
        finally:
            # A fault is answered too, or the draft would wait for ever.
            others = [each for each in self.get_value("answers") if each.name != draft.name]
            if draft.press or answer.outcome == "earlier":
                self.answers = [*others, answer][-_ANSWERS_KEPT:]

    async def _send(self, kind: DraftKind, form: Form, request_id: str, tries: list[SubmissionStatus]) -> str | None:
        """The id of the message that was sent or acted on; nothing, if another version has taken the request id."""
        self.problem, self.toast = Problem(), ""
        request = kind.request(form)
        if tries and tries[-1].submission_state != "failed":
            try:
                result = await self._call(kind.operation, request_id=try_id(request_id, len(tries) - 1), **request)
            except WaypostError as refusal:
                if refusal.code is not Code.IDEMPOTENCY_CONFLICT:
                    raise
                if committed(tries):
                    return None
            else:
                return result.message_id
        return (await self._call(kind.operation, request_id=try_id(request_id, len(tries)), **request)).message_id

    async def _note_sent(self, name: str, toast_key: str) -> None:
        if self.dialog and isinstance(dialog := await self._state_named(self.dialog), DraftDialog):
            dialog.sent_draft = name
        self.toast = self._t(toast_key)
        self._renew_form_id()
        await self._refresh_views()
