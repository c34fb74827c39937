"""Ending what the owner owes."""

from waypost.contract.operations import agent
from waypost.state.actions import Form, submission
from waypost.state.frame import DialogState
from waypost.state.mail.drafts import Drafts


class Complete(DialogState):
    """Its `dialog_subject` is the obligation's id, what it expects, and the outcome to start with."""

    @submission
    async def complete(self, form: Form) -> None:
        result_ref, note = form.optional("blob_id"), form["note"] if form["note"].strip() else None
        # A result is always a file, so a written answer becomes one.
        needs_file = form["expect"] == "result" and form["outcome"] == "done" and result_ref is None
        await self._call(
            agent.COMPLETE,
            request_id=form.request_id,
            obligation_id=form["obligation_id"],
            outcome=form["outcome"],
            result_ref=result_ref,
            result={"filename": "result.txt", "text": note} if needs_file and note else None,
            note=note,
        )
        (await self.get_state(Drafts))._discard(form["obligation_id"])
        await self._finish("compose.stored")
