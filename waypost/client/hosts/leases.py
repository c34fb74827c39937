"""Keeping the leases of the tasks and reservations that were taken through the bridge, while its host is there."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from waypost.client.connection import CONNECT_SECONDS, timeouts
from waypost.client.errors import LocalError, NotReached
from waypost.client.hosts.mcp_connection import Json, McpConnection, part
from waypost.contract.errors import Code, WaypostError

# A lease is renewed after a third of its length, which leaves the rest for an outage.
_LONGEST_REST_SECONDS = 300
_RETRY_SECONDS = 0.5

# A reservation's project and path.
_Place = tuple[str | None, str]


class Renewer:
    def __init__(self, connection: McpConnection) -> None:
        self._connection = connection
        self._is_closed = False
        self._host_calls = 0
        self._jobs: set[asyncio.Task[None]] = set()
        # By obligation id.
        self._task_jobs: dict[str, asyncio.Task[None]] = {}
        # Paths that were reserved in one call share a job. The latest call for a path takes it over.
        self._path_jobs: dict[_Place, asyncio.Task[None]] = {}

    def note_call(self) -> None:
        self._host_calls += 1

    def follow(self, tool: str, data: Json, paths: Sequence[Any] = ()) -> None:
        """Start or stop renewing, by what a tool has answered, and the `paths` that it was given."""
        if self._is_closed or not data:
            return
        match tool:
            case "waypost_claim":
                self._hold_task(part(data, "task", "obligation"))
            case "waypost_open":
                self._hold_task(part(data, "obligation"))
            case "waypost_progress":
                self._hold_task(data)
            case "waypost_complete":
                self._drop_task(data["obligation_id"])
            case "waypost_reserve":
                taken = data["reservations"]
                if data.get("reservations_has_more"):
                    # The answer lists only as many as fit.
                    from waypost.contract.reservations import normal_path

                    taken = [taken[0] | {"path": normal_path(str(path))} for path in paths]
                self._hold_paths(taken)

    def close(self) -> None:
        self._is_closed = True
        for job in self._jobs:
            job.cancel()

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._jobs.remove)
        return job

    def _hold_task(self, obligation: Json) -> None:
        if obligation.get("lease_ends_at"):
            self._drop_task(obligation["obligation_id"])
            self._task_jobs[obligation["obligation_id"]] = self._start(self._keep_task(obligation["obligation_id"]))

    def _drop_task(self, obligation_id: str) -> None:
        if job := self._task_jobs.pop(obligation_id, None):
            job.cancel()

    async def _keep_task(self, obligation_id: str) -> None:
        """The first renewal comes at once, because its answer gives the lease's length."""
        calls_counted = self._host_calls

        async def renew() -> int | None:
            nonlocal calls_counted
            calls = self._host_calls
            # A renewal that is not automatic says that the agent is alive, which lets it keep the task another day.
            progress = await self._call("progress", obligation_id=obligation_id, automatic=calls == calls_counted)
            calls_counted = calls
            return progress["lease_seconds"]

        await _repeat(renew, 0)
        del self._task_jobs[obligation_id]

    def _hold_paths(self, reservations: list[Json]) -> None:
        if reservations:
            job = self._start(self._keep_paths(reservations))
            self._path_jobs |= {(each["project"], each["path"]): job for each in reservations}

    async def _keep_paths(self, reservations: list[Json]) -> None:
        """The server renews only what is still held, so those that were released or ended with a task drop out."""
        project, job = reservations[0]["project"], asyncio.current_task()

        def own_paths() -> list[str]:
            return [each["path"] for each in reservations if self._path_jobs.get((project, each["path"])) is job]

        async def renew() -> int | None:
            if not (paths := own_paths()):
                return None
            renewed = await self._call("reserve", paths=paths, project=project, automatic=True)
            return _shortest_lease(renewed["reservations"])

        await _repeat(renew, _shortest_lease(reservations) or 0)
        for path in own_paths():
            del self._path_jobs[project, path]

    async def _call(self, tool: str, **arguments: Any) -> Json:
        params = {"name": f"waypost_{tool}", "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": params}
        answer = await self._connection.request(request, timeouts(CONNECT_SECONDS))
        if not (envelope := part(answer, "result", "structuredContent")):
            raise NotReached("/mcp answered without a result.")
        if not envelope["ok"]:
            raise WaypostError.from_wire(envelope["error"])
        return envelope["data"]


async def _repeat(renew: Callable[[], Awaitable[int | None]], lease_seconds: int | None) -> None:
    """Renew through outages, until that is refused for good or gives no lease's length."""
    while lease_seconds is not None:
        await asyncio.sleep(min(lease_seconds / 3, _LONGEST_REST_SECONDS))
        while True:
            try:
                lease_seconds = await renew()
                break
            except (NotReached, WaypostError, LocalError) as fault:
                if not _may_pass(fault):
                    return
                await asyncio.sleep(_RETRY_SECONDS)


def _may_pass(fault: Exception) -> bool:
    if isinstance(fault, WaypostError):
        return fault.retryable or fault.code == Code.INTERNAL_ERROR
    return isinstance(fault, NotReached)


def _shortest_lease(reservations: list[Json]) -> int | None:
    return min((each["lease_seconds"] for each in reservations), default=None)
