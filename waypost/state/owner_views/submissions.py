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
        say = self._presenter(submission.actors)
        self.explanation = say.t(f"submission.{submission.submission_state}")
        facts = {
            "column.operation": say.term("operation", submission.operation),
            "column.actor": say.handle(submission.actor_id),
            "column.time": say.moment(submission.created_at),
            "column.outcome": submission.error_code and say.refused_write(submission.error_code),
            "submission.request_id": submission.request_id,
            "submission.resource_id": submission.resource_id,
            "submission.token_id": submission.token_id,
            "column.id": submission.submission_id,
        }
        self.facts = [Fact(say.t(key), value) for key, value in facts.items() if value]
        self.answer = as_json(submission.error or submission.result, at_most=limits.MAX_JSON_BYTES)
