"""Ending what the viewer owes."""

from typing import Any

from waypost.contract.operations import agent
from waypost.state.actions import Form
from waypost.state.frame import DialogState
from waypost.state.mail.drafts import DraftDialog, DraftKind, words
from waypost.state.roles import needs


@needs("member")
class Complete(DraftDialog, DialogState):
    """Its `dialog_subject` is the obligation's id, what it expects, and the outcome to start with."""


def _completion(form: Form) -> dict[str, Any]:
    result_ref, note = form.optional("blob_id"), words(form, "note")
    # A result is always a file, so a written answer becomes one.
    needs_file = form["expect"] == "result" and form["outcome"] == "done" and result_ref is None
    return {
        "obligation_id": form["obligation_id"],
        "outcome": form["outcome"],
        "result_ref": result_ref,
        "result": {"filename": "result.txt", "text": note} if needs_file and note else None,
        "note": note,
    }


COMPLETION = DraftKind("completion", agent.COMPLETE, _completion)
