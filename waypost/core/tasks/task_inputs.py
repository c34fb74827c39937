"""What a task builds on: the results of those that it waited for, handed to whoever opens it as its recipient."""

from typing import Any

from waypost.contract.mail import TaskInput
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages, sharing
from waypost.core.obligations import obligation_views
from waypost.core.privacy import earlier_mail
from waypost.core.tasks import dependencies
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Obligation, preview_of


def hand_over(tx: Transaction, recipient: Principal, task: Obligation) -> dict[str, Any]:
    """The opened message's `inputs` and `inputs_withheld`. It may stage work, so call it before writing anything."""
    results = [] if task.status == "blocked" else dependencies.results_for(tx, task)
    if task.status != "open":
        # Whoever no longer owes the task keeps the results that it was given, and gets no others.
        results = [(needed, result) for needed, result in results if messages.involves(tx, recipient.actor_id, result)]
    if not results:
        return {}
    space, reader = spaces.get(tx, recipient.space_id), addressing.by_id(tx, recipient.space_id, recipient.actor_id)
    new = [result.position for _, result in results if not messages.involves(tx, recipient.actor_id, result)]
    withheld = earlier_mail.matches(tx, space, [reader], new) if new else {}
    inputs = []
    for needed, result in results:
        if result.position not in withheld:
            sharing.share(tx, result, recipient.actor_id)
            inputs.append(
                TaskInput(
                    message_id=messages.head_at(tx, needed.position).message_id,
                    result_message_id=result.message_id,
                    sender=addressing.by_id(tx, space.space_id, result.producer_id).handle,
                    preview=preview_of(result.body),
                    result=obligation_views.bound_result(tx, needed),
                    sent_back=needed.status == "reopened" or None,
                )
            )
    return {"inputs": inputs, "inputs_withheld": len(withheld) or None}
