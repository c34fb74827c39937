"""The endpoint: Streamable HTTP, stateless, for the 2025 revisions and 2026-07-28."""

import json
import logging
from collections.abc import Awaitable, Callable, Container
from contextlib import AbstractAsyncContextManager
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic_core import to_json
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waypost.api import credentials, envelope, mcp_internals
from waypost.api.envelope import JsonAnswer
from waypost.api.intake import Visit
from waypost.api.mcp import answers, plain_calls
from waypost.api.mcp.arguments import fields_and_extras
from waypost.api.mcp.calls import Call
from waypost.api.mcp.instructions import INSTRUCTIONS
from waypost.api.mcp.tools import TOOLS, Json, Tool, listed_for
from waypost.api.on_demand import Adapter
from waypost.api.origins import Origins
from waypost.contract.errors import Code, WaypostError, not_found
from waypost.contract.parsing import decode_json, require_few_values
from waypost.service import Principal, Service

log = logging.getLogger(__name__)

_CODEX_META = "x-codex-turn-metadata"


class Exchange(NamedTuple):
    authenticate: Callable[[], Awaitable[Principal]]
    caller: Principal
    visit: Visit
    # What strict JSON found wrong with the body. It is the answer to any tool call in it.
    fault: WaypostError | None
    # `?tools=all`: every tool and field, and whole answers.
    is_program: bool


class McpApi(Adapter):
    """The assembly has already checked Host and Origin."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._origins = Origins(service.settings)
        server = Server(
            "waypost",
            title="Waypost",
            version=version("waypost"),
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            # The SDK wants a tool's schema only to check arguments that are repeated in headers, and we have none.
            get_tool_input_schema=lambda _name: None,
        )
        self._sdk = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
        self._modern_fields = mcp_internals.modern_result_fields(server)

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._sdk.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] not in ("/mcp", "/mcp/"):
            raise not_found("route")
        try:
            await self._serve(scope, receive, send)
        except WaypostError as refusal:
            await self._refusal(scope, refusal)(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        token, arrival = credentials.bearer(headers), credentials.arrival_of(scope)
        authenticate = partial(self._service.authenticate, token, arrival)
        caller = self._service.tokens.recent_holder(token, arrival) or await authenticate()
        with Visit(self._service, receive) as visit:
            visit.admit(caller)
            body = await visit.read_body(headers)
            message, fault = _read(body)
            is_program = bool(query := scope["query_string"]) and QueryParams(query).get("tools") == "all"
            if call := scope["method"] == "POST" and plain_calls.recognise(scope, message):
                exchange = Exchange(authenticate, caller, visit, fault, is_program)
                result = await self._result(exchange, call.tool, call.arguments, call.meta)
                result |= self._modern_fields if call.is_modern else {}
                await JsonAnswer(to_json({"jsonrpc": "2.0", "id": call.rpc_id, "result": result}))(scope, receive, send)
            else:
                exchange = Exchange(authenticate, await authenticate(), visit, fault, is_program)
                require_few_values(message)
                await self._sdk.handle_request(
                    {**scope, "waypost": exchange}, envelope.replaying(body, receive), _kept_private(send)
                )

    async def _result(self, exchange: Exchange, tool: Tool, arguments: Json, meta: Container[str]) -> Json:
        is_whole, images = exchange.is_program or not tool.operation.listed, []
        try:
            if exchange.fault:
                raise exchange.fault
            call = Call(self._service, exchange.visit, tool, *fields_and_extras(tool, arguments), is_whole)
            answer, images = {"ok": True, "data": await answers.run(call)}, call.images
        except WaypostError as error:
            if not error.retryable:
                # The token may have come from memory, unchecked. If it has ended, answer HTTP 401 instead.
                await exchange.authenticate()
            answer = {"ok": False, "error": error.to_wire() if is_whole else answers.refusal(error)}
        except Exception:
            log.exception("The tool %s failed", tool.name)
            answer = {"ok": False, "error": envelope.internal_error().to_wire()}
        text = {"type": "text", "text": to_json(answer).decode()}
        result = {"content": [text, *images], "isError": not answer["ok"]}
        # Codex shows its model only `structuredContent` if there is any, and so would drop the image.
        return result if images and _CODEX_META in meta else result | {"structuredContent": answer}

    async def _list_tools(self, context: ServerRequestContext[Any], _params: Any) -> types.ListToolsResult:
        request: Any = context.request
        tools = listed_for(request["waypost"].caller.scopes, in_full=request["waypost"].is_program)
        return types.ListToolsResult.model_validate({"tools": tools})

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in TOOLS:
            names = ", ".join(tool.name for tool in (await self._list_tools(context, None)).tools)
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. There are: {names}.")
        request: Any = context.request
        result = await self._result(request["waypost"], TOOLS[params.name], params.arguments or {}, params.meta or {})
        return types.CallToolResult.model_validate(result)

    def _refusal(self, scope: Scope, error: WaypostError) -> ASGIApp:
        answer = envelope.failure(error)
        if error.code is Code.UNAUTHENTICATED and self._service.settings.oauth and not credentials.arrival_of(scope):
            metadata = f"{self._origins.of(scope)}/.well-known/oauth-protected-resource/mcp"
            challenge = {b"www-authenticate": f'Bearer resource_metadata="{metadata}"'.encode()}
            answer.headers = list((dict(answer.headers) | challenge).items())
        return answer


def _read(body: bytes) -> tuple[Any, WaypostError | None]:
    """A body that strict JSON refuses is read leniently as well, only to learn which call to refuse."""
    try:
        return decode_json(body), None
    except WaypostError as fault:
        try:
            return json.loads(body.decode(errors="replace")), fault
        except (ValueError, RecursionError):
            return None, fault


def _kept_private(send: Send) -> Send:
    async def send_private(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *envelope.PRIVATE]
        await send(message)

    return send_private
