"""What a token that can't read mail may see of an operation's result.

A stored result may have been made for a token with more rights, and is shown again by a retry or by
`submission.status`. So results are narrowed on their way out, and not as they are made.
"""

from typing import Any

from waypost.contract.obligations import Obligation, ObligationPage
from waypost.contract.operations.operation import Operation
from waypost.core.identity.callers import Principal


def may_see_outcome(principal: Principal, operation: Operation[Any, Any]) -> bool:
    """Whether this token may be told how an earlier write of its Actor ended."""
    return operation.outcome_needs_no_scope or operation.allows(principal.scopes)


def narrowed(principal: Principal, result: Any) -> Any:
    if principal.reads_mail or principal.observes:
        return result
    if isinstance(result, ObligationPage):
        return result.model_copy(update={"items": [narrowed(principal, item) for item in result.items]})
    if isinstance(result, Obligation):
        # The Actor's own subjects stay, except a reply's: that repeats the subject of the mail that it answers.
        is_own_subject = result.asker_id == principal.actor_id and not result.subject.lower().startswith("re:")
        return result.model_copy(update={"subject": result.subject if is_own_subject else "", "result": None})
    return result
