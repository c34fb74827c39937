"""The HTTP API: every operation at its route. Raw ASGI, since a framework's route costs a third of a send."""

import asyncio
import logging
from functools import cached_property
from typing import Any

from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api import credentials, envelope, openapi, routes, transfer
from waypost.api.envelope import Headers, JsonAnswer, failure, success
from waypost.api.intake import Visit
from waypost.api.joining import links
from waypost.contract.errors import Code, WaypostError
from waypost.contract.links.envelopes import EXCHANGE_PATH
from waypost.contract.operations.operation import Operation
from waypost.contract.parsing import decode_json
from waypost.service import Admin, Caller, Principal, Service

log = logging.getLogger(__name__)


class HttpApi:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._router = routes.Router()

    @staticmethod
    def serves(path: str) -> bool:
        return path.startswith(("/v0/", "/admin/v0/")) or path in ("/health", "/openapi.json")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with Visit(self._service, receive) as visit:
            answer = await self._answer_or_refusal(scope, receive, visit)
            await answer(scope, receive, send)

    async def _answer_or_refusal(self, scope: Scope, receive: Receive, visit: Visit) -> ASGIApp:
        fields: dict[str, Any] = {}
        try:
            return await self._answer(scope, receive, visit, fields)
        except WaypostError as error:
            return failure(error, _request_id(fields))
        except asyncio.CancelledError:
            if not self._service.is_stopping:
                raise
            stopping = "The server is shutting down. Try again, with the same request_id."
            return failure(WaypostError(Code.STORAGE_UNAVAILABLE, stopping), _request_id(fields))
        except Exception:
            log.exception("%s %r failed", scope["method"], scope["path"])
            return failure(envelope.internal_error(), _request_id(fields))

    async def _answer(self, scope: Scope, receive: Receive, visit: Visit, fields: dict[str, Any]) -> ASGIApp:
        """Fills `fields` as it reads them, so that a refusal can echo the `request_id`."""
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        if path == "/health":
            return success({"status": "ok", "api_version": "0.1"})
        if path == "/openapi.json":
            return JsonAnswer(self._openapi)
        if path == EXCHANGE_PATH and method == "POST":
            return await links.exchange(self._service, receive)
        token, arrival = credentials.bearer(headers), credentials.arrival_of(scope)
        presumed = self._service.tokens.recent_holder(token, arrival) if method == "POST" else None
        if presumed is None or not path.startswith("/v0/"):
            return await self._call(await self._caller(scope, headers), scope, headers, visit, fields)
        try:
            return await self._call(presumed, scope, headers, visit, fields)
        except WaypostError:
            # The token was taken from memory, unchecked. If it has ended, say that instead of this other refusal.
            await self._caller(scope, headers)
            raise

    async def _call(
        self, caller: Caller, scope: Scope, headers: Headers, visit: Visit, fields: dict[str, Any]
    ) -> ASGIApp:
        method, (space_id, path) = scope["method"], routes.as_owner(scope["path"])
        if space_id and isinstance(caller, Admin):
            caller = await self._service.as_owner(caller, space_id)
        route, path_ids = self._router.match(method, path)
        operation = route.operation
        visit.admit(caller)
        if operation.transfer:
            visit.count_as_transfer()
        if operation.transfer == "upload" and isinstance(caller, Principal):
            return await self._upload(caller, operation.parse(path_ids), headers, visit)

        if route.takes_query:
            fields |= routes.query_fields(operation.request, scope["query_string"])
        else:
            fields |= decode_json(await visit.read_body(headers))
        result = await visit.call(operation, operation.parse(routes.with_path_ids(fields, path_ids)))
        if operation.transfer:
            return await self._download(operation, result, method, headers)
        return success(result, fields.get("request_id"))

    async def _caller(self, scope: Scope, headers: Headers) -> Caller:
        if scope["path"].startswith("/v0/"):
            return await self._service.authenticate(credentials.bearer(headers), credentials.arrival_of(scope))
        admin = await credentials.admin_of(self._service, scope)
        credentials.require_own_page(admin, scope["method"], headers)
        return admin

    async def _upload(self, uploader: Principal, request: Any, headers: Headers, visit: Visit) -> ASGIApp:
        content_type = headers.get(b"content-type", b"").decode("latin-1")
        length, chunks = envelope.content_length(headers), envelope.body_chunks(visit.receive_while_in_force)
        return success(await self._service.files.receive(uploader, request, content_type, length, chunks))

    async def _download(self, operation: Operation[Any, Any], result: Any, method: str, headers: Headers) -> ASGIApp:
        if operation.transfer == "zip":
            return await transfer.zip_answer(self._service, result)
        return await transfer.blob_answer(self._service, result, method, headers)

    @cached_property
    def _openapi(self) -> bytes:
        return to_json(openapi.document())


def _request_id(fields: dict[str, Any]) -> str | None:
    request_id = fields.get("request_id")
    return request_id if isinstance(request_id, str) and len(request_id) <= 128 else None
