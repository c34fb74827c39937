"""One permission request, from asking the owner until it is answered or withdrawn."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from waypost.client.connection import new_request_id
from waypost.client.errors import NotReached
from waypost.client.hosts.permissions.prompt import Prompt
from waypost.client.profiles import Profile
from waypost.client.rotation import profile_after, profile_now
from waypost.client.waiting import is_passing
from waypost.contract.errors import Code, WaypostError
from waypost.contract.obligations import Answer, PermissionRequest
from waypost.contract.permission_text import ALLOW, DENY

if TYPE_CHECKING:
    from waypost.client.asynchronous import AsyncClient

_CALL_SECONDS = 10
_RETRY_SECONDS = 1
# A host that is closing gives its hooks little time. A request that is not withdrawn lapses.
_WITHDRAW_SECONDS = 2
# It repeats nothing of the prompt, since any part may be what the rules refuse.
_BLOCKED_SUBJECT = "A permission prompt could not be shown here"
_BLOCKED_TEXT = (
    "Your privacy rules block this agent's permission prompt, so it was left to the agent's host. "
    "Answer it in that terminal. A host that has no terminal has refused the call."
)


class Decision(NamedTuple):
    is_allowed: bool
    reason: str | None = None

    @property
    def refusal(self) -> str:
        """What the model is told of a Deny."""
        return f"The owner denied this: {self.reason}" if self.reason else "The owner denied this."


class Patience(NamedTuple):
    """How many seconds of an outage to sit through, before the request is stored and after."""

    before: float = math.inf
    after: float = math.inf


class Asking:
    def __init__(self, agent: Profile, prompt: Prompt, on_asked: Callable[[str], None] | None = None) -> None:
        """`on_asked` is given the request's obligation id."""
        self._agent = agent
        self._prompt = prompt
        self._on_asked = on_asked
        self._request_id, self._notice_id = new_request_id(), new_request_id()
        self._open: PermissionRequest | None = None
        # By the wall clock, which goes on while a laptop sleeps.
        self._renewed_at = time.time()

    async def decision(self, patience: Patience) -> Decision | None:
        """None if it ended without one. A fault, or cancelling this, withdraws the request."""
        try:
            while True:
                try:
                    async with self._agent.async_client(_CALL_SECONDS) as client:
                        return _decision_in(await self._answer(client))
                except (NotReached, WaypostError) as fault:
                    if isinstance(fault, WaypostError) and fault.code == Code.UNAUTHENTICATED:
                        self._agent = await asyncio.to_thread(profile_after, fault, self._agent)
                    elif not is_passing(fault) or self._silence > (patience.after if self._open else patience.before):
                        raise
                await asyncio.sleep(_RETRY_SECONDS)
                self._agent = profile_now(self._agent)
        finally:
            if self._open:
                await asyncio.to_thread(withdraw, self._agent, self._open.obligation_id)

    @property
    def _silence(self) -> float:
        return time.time() - self._renewed_at

    async def _answer(self, client: "AsyncClient") -> Answer:
        while True:
            request = await self._ask_or_renew(client)
            if answer := await client.wait_for_answer(request.message_id, wait_seconds=request.lease_seconds / 3):
                self._open, self._request_id = None, new_request_id()
                # One that lapsed in an outage is asked again, since its prompt still stands.
                if answer.status != "cancelled" or self._silence < request.lease_seconds:
                    return answer

    async def _ask_or_renew(self, client: "AsyncClient") -> PermissionRequest:
        began_at = time.time()
        if self._open is None:
            self._open = await self._ask_to_the_end(client)
            if self._on_asked:
                self._on_asked(self._open.obligation_id)
        else:
            try:
                await client.renew_permission(self._open.obligation_id)
            except WaypostError as refusal:
                if refusal.code != Code.OBLIGATION_CLOSED:
                    raise
                return self._open
        self._renewed_at = began_at
        return self._open

    async def _ask_to_the_end(self, client: "AsyncClient") -> PermissionRequest:
        """Even if it is cancelled: the server may have stored the request, and withdrawing takes the answer's id."""
        asking = asyncio.create_task(self._ask(client))
        try:
            return await asyncio.shield(asking)
        except asyncio.CancelledError:
            with suppress(TimeoutError, NotReached, WaypostError):
                self._open = await asyncio.wait_for(asking, _WITHDRAW_SECONDS)
            raise

    async def _ask(self, client: "AsyncClient") -> PermissionRequest:
        try:
            return await client.ask_permission(**self._prompt, request_id=self._request_id)
        except WaypostError as refusal:
            if refusal.code == Code.PRIVACY_BLOCKED:
                # As a question it is in Needs you, and notifies at once.
                await client.send(
                    ["owner"], kind="question", subject=_BLOCKED_SUBJECT, body=_BLOCKED_TEXT, request_id=self._notice_id
                )
            raise


def withdraw(agent: Profile, obligation_id: str) -> None:
    with suppress(NotReached, WaypostError), agent.client(_WITHDRAW_SECONDS) as client:
        client.revise(obligation_id, action="cancel", note="Its host no longer waits for this.")


def _decision_in(answer: Answer) -> Decision | None:
    if answer.status == "closed" and answer.option in (ALLOW, DENY):
        return Decision(answer.option == ALLOW, answer.note)
    return Decision(False, answer.text) if answer.status == "declined" else None
