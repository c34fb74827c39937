"""Each token's share of the server. A caller that is slow or greedy waits behind itself, and nobody else does."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, Self, TypeVar

from starlette.types import Message, Receive

from waypost.api import envelope
from waypost.api.envelope import Headers
from waypost.api.lanes import Lane
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.fields import Retryable
from waypost.contract.operations.operation import Input, Operation, Output
from waypost.service import Caller, Principal, Service

Result = TypeVar("Result")

_MOST_OPEN = {
    "requests": limits.MAX_OPEN_REQUESTS,
    "waits": limits.MAX_OPEN_WAITS,
    "large requests and transfers": limits.MAX_OPEN_TRANSFERS,
}
_LARGE_BODIES_OF_ONE, _LARGE_BODIES_OF_ALL = 4, 64
_READS_OF_ONE = 4
# Work takes time by the size of its request. This much of one caller's is served at once, or one larger request.
_WORK_BYTES, _LEAST_WORK_BYTES = 64 << 10, 512
_LONG_WORK_SECONDS, _LONGEST_REST_SECONDS = 0.015, 0.1
_PATIENCE_SECONDS = 10
_RECHECK_SECONDS = 0.5


class _Share:
    def __init__(self) -> None:
        self.open: Counter[str] = Counter()
        self.large_bodies = Lane(_LARGE_BODIES_OF_ONE)
        self.work = Lane(_WORK_BYTES)
        self.reads = Lane(_READS_OF_ONE)
        self.manifests = Lane(1)


class _Intake:
    def __init__(self) -> None:
        # By token id. The owner's calls all share None.
        self.shares: dict[str | None, _Share] = defaultdict(_Share)
        self.large_bodies = Lane(_LARGE_BODIES_OF_ALL)


@cache
def _intake_of(_service: Service) -> _Intake:
    """One for HTTP, MCP and A2A together."""
    return _Intake()


class Visit:
    """One request, and the turns that it holds. Leave it once the answer is sent, since that takes memory too."""

    def __init__(self, service: Service, receive: Receive) -> None:
        self._service = service
        self._intake = _intake_of(service)
        self._receive = receive
        self._held: dict[Lane, int] = {}
        self._counted: list[str] = []
        self._recheck_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._held:
            self._leave(next(iter(self._held)))
        while self._counted:
            self._share.open[self._counted.pop()] -= 1

    def admit(self, caller: Caller) -> None:
        self._caller = caller
        self._share = self._intake.shares[_share_key(caller)]
        self._count("requests")

    def count_as_transfer(self) -> None:
        self._count("large requests and transfers")

    async def read_body(self, headers: Headers) -> bytes:
        body = await envelope.read_body(self._receive, headers, when_large=self._take_large_turn)
        await self._enter(self._share.work, min(max(len(body), _LEAST_WORK_BYTES), _WORK_BYTES))
        if len(body) > envelope.SMALL_BYTES:
            self._work_began = time.thread_time()
        return body

    async def _take_large_turn(self) -> Receive:
        self.count_as_transfer()
        await self._enter(self._share.large_bodies)
        await self._enter(self._intake.large_bodies)
        return self.receive_while_in_force

    async def receive_while_in_force(self) -> Message:
        """A token that ends gives up its turns within a second, however slowly its bytes come."""
        await self._recheck_if_due()
        receiving = asyncio.ensure_future(self._receive())
        try:
            while not (await asyncio.wait([receiving], timeout=_RECHECK_SECONDS))[0]:
                await self._recheck_if_due()
            return receiving.result()
        finally:
            receiving.cancel()

    async def _recheck_if_due(self) -> None:
        if time.monotonic() >= self._recheck_at:
            self._recheck_at = time.monotonic() + _RECHECK_SECONDS
            await self._service.recheck(self._caller)

    async def call(self, operation: Operation[Input, Output], request: Input, *, is_long_read: bool = False) -> Output:
        """A token's long reads run one at a time, so that they leave the other reader threads free."""
        fields = vars(request)
        if fields.get("wait_seconds"):
            return await self.wait(lambda: self._service.call(self._caller, operation, request))
        if not isinstance(request, Retryable):
            self._leave(self._share.work)
            # A download may last long, and holds only one chunk at a time.
            if not operation.transfer:
                await self._enter(self._share.reads, _READS_OF_ONE if is_long_read else 1)
        elif fields.get("manifest_blob_id") or fields.get("mode") == "snapshot":
            # A short snapshot may stand for a whole Collection's worth of deletions.
            self._leave(self._share.work)
            await self._enter(self._share.manifests)
        return await self._service.call(self._caller, operation, request)

    async def wait(self, waiting: Callable[[], Awaitable[Result]]) -> Result:
        """Run a wait for only as long as its client is there. A write that it has already queued still commits."""
        self._leave(self._share.work)
        self._count("waits")
        tasks: list[asyncio.Future[Any]] = [asyncio.ensure_future(waiting()), asyncio.ensure_future(self._hang_up())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if not tasks[0].done():
                raise invalid("The client hung up before the wait was over.")
            return tasks[0].result()
        finally:
            for task in tasks:
                task.cancel()

    async def _hang_up(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    def _count(self, kind: str) -> None:
        if kind in self._counted:
            return
        if self._share.open[kind] >= _MOST_OPEN[kind]:
            message = f"You have {_MOST_OPEN[kind]} {kind} open, which is the limit. Try again when one has ended."
            raise WaypostError(Code.RATE_LIMITED, message, limit=_MOST_OPEN[kind])
        self._share.open[kind] += 1
        self._counted.append(kind)

    async def _enter(self, lane: Lane, weight: int = 1) -> None:
        if lane in self._held:
            return
        if not lane.enter_now(weight):
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await lane.enter_later(weight)
            except TimeoutError:
                raise _busy(is_own_doing=lane is not self._intake.large_bodies) from None
        self._held[lane] = weight

    def _leave(self, lane: Lane) -> None:
        weight = self._held.pop(lane, 0)
        if weight > envelope.SMALL_BYTES and (busy := time.thread_time() - self._work_began) > _LONG_WORK_SECONDS:
            # Another caller's send needs several turns of the loop. Without a rest, each would wait as long again.
            asyncio.get_running_loop().call_later(min(busy, _LONGEST_REST_SECONDS), lane.leave, weight)
        elif weight:
            lane.leave(weight)


def _share_key(caller: Caller) -> str | None:
    """Each token has a share, and so has each person. The admin's is under None."""
    if isinstance(caller, Principal):
        return caller.admin.person_id if caller.admin else caller.token_id
    return caller.person_id


def _busy(*, is_own_doing: bool) -> WaypostError:
    if is_own_doing:
        return WaypostError(Code.RATE_LIMITED, "Your earlier requests are still under way. Try again when they end.")
    return WaypostError(Code.STORAGE_UNAVAILABLE, "The server is busy with large requests. Try again.")
