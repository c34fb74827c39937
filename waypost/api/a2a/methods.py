"""A2A's methods, for one caller and one agent. Each one reads and writes through operations of the caller's."""

import logging
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from a2a import types as a2a
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.request_handler import RequestHandler, validate_request_params
from a2a.utils import errors
from a2a.utils.task import validate_history_length, validate_page_size

from waypost.api.a2a import incoming
from waypost.api.a2a.outgoing import Presenter
from waypost.api.envelope import internal_error
from waypost.api.intake import Visit
from waypost.contract import limits
from waypost.contract.a2a import Task
from waypost.contract.errors import Code, WaypostError, not_found
from waypost.contract.operations import agent, integrations
from waypost.contract.operations.operation import Input, Operation
from waypost.service import Principal, Service
from waypost.store import clock

log = logging.getLogger(__name__)

_DEFAULT_HISTORY = 20
_MAX_HISTORY = 100


class Methods(RequestHandler):
    def __init__(self, service: Service, visit: Visit, caller: Principal, agent_id: str) -> None:
        self._service = service
        self._visit = visit
        self._caller = caller
        self._agent_id = agent_id
        # A2A has no error for authority, limits or outages: those are answered with their HTTP status.
        self.http_refusal: WaypostError | None = None

    @validate_request_params
    async def on_message_send(self, params: a2a.SendMessageRequest, context: ServerCallContext) -> a2a.Task:
        message, options = params.message, params.configuration
        if options.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError
        history_length = _history_length(options)
        with self._refusals(errors.TaskNotFoundError if message.task_id else errors.InvalidParamsError):
            task_id = await (self._reply(message) if message.task_id else self._ask(message))
            read = self._task if options.return_immediately else self._settled_task
            return await self._present(await read(task_id, history_length))

    async def _settled_task(self, task_id: str, history_length: int) -> Task:
        """A2A lets a blocking send answer only once the task has ended or needs its caller."""
        while not (task := await self._task(task_id, history_length, limits.MAX_WAIT_SECONDS)).is_settled():
            if self._service.is_stopping:
                raise WaypostError(
                    Code.STORAGE_UNAVAILABLE,
                    f"The server is stopping. The task {task_id} is stored: send the same `messageId` to wait on.",
                )
        return task

    async def _ask(self, message: a2a.Message) -> str:
        request = incoming.task(message, self._agent_id, self._caller.handle)
        return (await self._service.call(self._caller, agent.SEND, request)).obligations[0].obligation_id

    async def _reply(self, message: a2a.Message) -> str:
        key = incoming.request_id(message, self._agent_id)
        asked = self._about_task(integrations.FIND_REPLY_TARGET, message.task_id, reply_request_id=key)
        target = await self._service.call(self._caller, integrations.FIND_REPLY_TARGET, asked)
        if message.context_id not in ("", target.context_id):
            raise errors.InvalidParamsError("`contextId` is not this task's. Leave it out.")
        if target.in_reply_to is None:
            raise errors.UnsupportedOperationError("This task has ended. Leave out `taskId` to start a new one.")
        await self._service.call(self._caller, agent.SEND, incoming.reply(message, self._agent_id, target.in_reply_to))
        return message.task_id

    async def _task(self, task_id: str, history_length: int, wait_seconds: float = 0) -> Task:
        asked = self._about_task(
            integrations.GET_TASK, task_id, history_length=history_length, wait_seconds=wait_seconds
        )
        return await self._visit.call(integrations.GET_TASK, asked)

    @validate_request_params
    async def on_get_task(self, params: a2a.GetTaskRequest, context: ServerCallContext) -> a2a.Task:
        with self._refusals():
            return await self._present(await self._task(params.id, _history_length(params)))

    @validate_request_params
    async def on_list_tasks(self, params: a2a.ListTasksRequest, context: ServerCallContext) -> a2a.ListTasksResponse:
        size = params.page_size if params.HasField("page_size") else limits.DEFAULT_PAGE_SIZE
        validate_page_size(size)
        since = params.status_timestamp_after if params.HasField("status_timestamp_after") else None
        fields = {
            "agent_id": self._agent_id,
            "context_id": params.context_id or None,
            "phase": _phase_of(params.status),
            "updated_since": None if since is None else clock.timestamp(since.ToMilliseconds() / 1000 + 0.0005),
            "history_length": _history_length(params, default=0),
            "cursor": params.page_token or None,
            "limit": size,
        }
        with self._refusals():
            query = integrations.LIST_TASKS.parse(fields)
            page = await self._visit.call(integrations.LIST_TASKS, query, is_long_read=True)
            presenter = Presenter(self._service, self._caller, with_artifacts=params.include_artifacts)
            return a2a.ListTasksResponse(
                tasks=[await presenter.task(task) for task in page.tasks],
                next_page_token=page.next_cursor,
                page_size=size,
                total_size=page.total,
            )

    @validate_request_params
    async def on_cancel_task(self, params: a2a.CancelTaskRequest, context: ServerCallContext) -> a2a.Task:
        with self._refusals():
            task = await self._task(params.id, 0)
            if task.obligation.status != "cancelled":
                fields = {"obligation_id": params.id, "action": "cancel", "note": "Cancelled over A2A."}
                await self._service.call(self._caller, agent.REVISE, agent.REVISE.parse(fields))
            return await self._present(await self._task(params.id, _DEFAULT_HISTORY))

    async def _no_stream(self, params: Any, context: ServerCallContext) -> AsyncGenerator[Any]:
        raise errors.UnsupportedOperationError("This agent does not stream. Use SendMessage, then GetTask.")
        yield

    async def _no_push(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    async def on_get_extended_agent_card(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("This agent has no extended card.")

    on_message_send_stream = on_subscribe_to_task = _no_stream
    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push

    def _about_task(self, operation: Operation[Input, Any], task_id: str, **fields: Any) -> Input:
        try:
            return operation.parse({"agent_id": self._agent_id, "task_id": task_id, **fields})
        except WaypostError:
            # Only the id is the caller's. A2A allows any text there, so a malformed one is just an unknown task.
            raise not_found("task") from None

    async def _present(self, task: Task) -> a2a.Task:
        return await Presenter(self._service, self._caller, with_artifacts=True).task(task)

    @contextmanager
    def _refusals(self, when_not_found: type[errors.A2AError] = errors.TaskNotFoundError) -> Iterator[None]:
        try:
            yield
        except WaypostError as refusal:
            if refusal.retryable or refusal.code in (Code.UNAUTHENTICATED, Code.FORBIDDEN):
                self.http_refusal = refusal
            by_code = {Code.NOT_FOUND: when_not_found, Code.OBLIGATION_CLOSED: errors.TaskNotCancelableError}
            error = by_code.get(refusal.code, errors.InvalidParamsError)
            raise error(refusal.message, {"code": refusal.code.value}) from None
        except errors.A2AError:
            raise
        except Exception:
            # The SDK would send the exception's own words to the caller.
            log.exception("An A2A call failed")
            raise errors.InternalError(internal_error().message) from None


def _history_length(params: Any, default: int = _DEFAULT_HISTORY) -> int:
    validate_history_length(params)
    return min(params.history_length, _MAX_HISTORY) if params.HasField("history_length") else default


def _phase_of(state: int) -> str | None:
    if state not in a2a.TaskState.values():
        raise errors.InvalidParamsError("`status` is no task state.")
    return a2a.TaskState.Name(state).removeprefix("TASK_STATE_") if state else None
