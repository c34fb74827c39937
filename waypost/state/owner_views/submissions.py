"""One write's record: its result, or why it failed."""

import reflex as rx

from waypost.contract import limits
from waypost.contract.operations import owner
from waypost.state.display import Fact
from waypost.state.frame import DialogState
from waypost.state.presenter import as_json
from waypost.state.roles import needs


@needs("owner")
class SubmissionDetails(DialogState):
    """Its `dialog_subject` is the submission's id."""

    explanation: rx.Field[str] = rx.field("")
    facts: rx.Field[list[Fact]] = rx.field(default_factory=list)
    answer: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        submission = await self._call(owner.INSPECT_SUBMISSION, submission_id=self.dialog_subject[0])
        fields = submission.model_dump(exclude={"record", "actors", "result", "error"}, exclude_none=True)
        self.explanation = self._t(f"submission.{submission.submission_state}")
        self.facts = [Fact(name, str(value)) for name, value in fields.items()]
        self.answer = as_json(submission.error or submission.result, at_most=limits.MAX_JSON_BYTES)
