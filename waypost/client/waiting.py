"""Waits that last longer than one call may, and outlive a restart of the server."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from waypost.client.connection import BaseConnection, new_request_id
from waypost.client.errors import NotReached
from waypost.client.methods import Method
from waypost.contract import limits
from waypost.contract.errors import WaypostError
from waypost.contract.light.deferred import LoadedOnUse
from waypost.contract.operations import agent as operations
from waypost.contract.operations.operation import Operation, Output

if TYPE_CHECKING:
    from waypost.contract import mail, obligations
else:
    mail, obligations = map(LoadedOnUse, ["mail", "obligations"])

# Told why the server can't serve the wait, once for each outage.
OnOutage = Callable[[NotReached | WaypostError], None]

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 3
# The server looks for an answer only in a call that waits.
_SHORTEST_WAIT_SECONDS = 0.001


class WaitingMethods(BaseConnection):
    @Method
    async def ask(
        self,
        recipient_ids: list[str] | None = None,
        *,
        subject: str,
        body: str = "",
        options: list[str] | None = None,
        wait_seconds: float = 3600,
        request_id: str | None = None,
        on_stored: Callable[[mail.Sent], None] | None = None,
        on_outage: OnOutage | None = None,
        **fields: Any,
    ) -> obligations.Answer | None:
        """Ask, and wait for the answer to this question alone; None if none came in time. `options` make it a choice.

        `fields` are more of `send`'s. If the time runs out before the question is known to be stored, the last fault
        is raised.
        """
        deadline = time.monotonic() + wait_seconds
        question = {
            "recipient_ids": recipient_ids,
            "subject": subject,
            "body": {"text": body, "options": options or None},
            "kind": "question",
            "expect": "choice" if options else None,
            "request_id": request_id or new_request_id(),
        }
        sent = await self._keep_calling(operations.SEND, question | fields, deadline, on_outage)
        if on_stored:
            on_stored(sent)
        return await self._answer_to(sent.message_id, deadline, on_outage)

    @Method
    async def wait_for_answer(
        self, message_id: str, *, wait_seconds: float = 3600, on_outage: OnOutage | None = None
    ) -> obligations.Answer | None:
        """The answer to a question or task that you sent earlier; None if none came in time."""
        return await self._answer_to(message_id, time.monotonic() + wait_seconds, on_outage)

    @Method
    async def wait_for_task(
        self,
        message_id: str | None = None,
        *,
        wait_seconds: float = 3600,
        lease_seconds: int | None = None,
        on_outage: OnOutage | None = None,
    ) -> mail.OpenedMessage | None:
        """`claim`, for as long as it takes; None if no task came free in time."""
        # All tries share one key, so a claim whose answer was lost is not followed by a second one.
        claim = {"message_id": message_id, "lease_seconds": lease_seconds, "request_id": new_request_id()}
        deadline = time.monotonic() + wait_seconds
        return (await self._keep_calling(operations.CLAIM, claim, deadline, on_outage, waits_for="task")).task

    async def _answer_to(
        self, message_id: str, deadline: float, on_outage: OnOutage | None
    ) -> obligations.Answer | None:
        asking = {"message_id": message_id, "limit": 1}
        try:
            page = await self._keep_calling(operations.LIST_OBLIGATIONS, asking, deadline, on_outage, "answer")
        except (NotReached, WaypostError) as fault:
            if not is_passing(fault):
                raise
            return None
        return page.answer

    async def _keep_calling(
        self,
        operation: Operation[Any, Output],
        fields: dict[str, Any],
        deadline: float,
        on_outage: OnOutage | None,
        waits_for: str | None = None,
    ) -> Output:
        """Call until a result comes whose field `waits_for` is set. At the deadline, the last outcome stands."""
        pause, is_out = _FIRST_PAUSE_SECONDS, False
        while True:
            if waits_for:
                left = max(deadline - time.monotonic(), _SHORTEST_WAIT_SECONDS)
                fields = fields | {"wait_seconds": min(left, limits.MAX_WAIT_SECONDS)}
            try:
                result = await self._call(operation, **fields)
            except (NotReached, WaypostError) as fault:
                if not is_passing(fault):
                    raise
                if on_outage and not is_out:
                    on_outage(fault)
                if time.monotonic() >= deadline:
                    raise
                pause, is_out = min(2 * pause, _LONGEST_PAUSE_SECONDS), True
            else:
                if not waits_for or getattr(result, waits_for) or time.monotonic() >= deadline:
                    return result
                pause, is_out = _FIRST_PAUSE_SECONDS, False
            # Also after an empty answer, because a server that is stopping ends every wait at once.
            await self._sleep(max(min(pause, deadline - time.monotonic()), 0))


def is_passing(fault: NotReached | WaypostError) -> bool:
    return isinstance(fault, NotReached) or fault.retryable
