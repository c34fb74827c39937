"""One published Actor's card, and the authentication in front of its JSON-RPC methods."""

from a2a.server.jsonrpc_models import JSONParseError
from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from a2a.utils.errors import ContentTypeNotSupportedError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api import credentials
from waypost.api.a2a.card import signed_card
from waypost.api.a2a.methods import Methods
from waypost.api.envelope import JsonAnswer, replaying
from waypost.api.intake import Visit
from waypost.contract import limits
from waypost.contract.a2a import CARD_PATH, PublishedCard, no_card
from waypost.contract.errors import WaypostError, not_found
from waypost.contract.parsing import decode_json
from waypost.service import Service


class Endpoint:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        card: PublishedCard = scope["card"]
        wants_card = scope["path"].endswith(CARD_PATH)
        if wants_card and scope["method"] in ("GET", "HEAD"):
            key = await self._service.cards.signing_key()
            origin = self._service.settings.origin
            if arrival := credentials.arrival_of(scope):
                # A seat is told the address by which it came, since it may not reach the server's own.
                card = card._replace(endpoint=arrival.origin + card.endpoint.removeprefix(origin))
                origin = arrival.origin
            await JsonAnswer(to_json(signed_card(card, key, origin)))(scope, receive, send)
        elif not wants_card and scope["method"] == "POST":
            with Visit(self._service, receive) as visit:
                answer = await self._call(card, scope, receive, visit)
                await answer(scope, receive, send)
        else:
            raise not_found("route")

    async def _call(self, card: PublishedCard, scope: Scope, receive: Receive, visit: Visit) -> ASGIApp:
        headers = dict(scope["headers"])
        caller = await self._service.authenticate(credentials.bearer(headers), credentials.arrival_of(scope))
        if caller.space_id != card.space_id:
            raise no_card()
        visit.admit(caller)
        body = await visit.read_body(headers)
        if not _is_json(headers.get(b"content-type", b"application/json")):
            unsupported = ContentTypeNotSupportedError("Send the request with `Content-Type: application/json`.")
            return JsonAnswer(to_json(build_error_response(None, unsupported)))
        try:
            decode_json(body, most_values=limits.MAX_A2A_JSON_VALUES)
        except WaypostError as refusal:
            return JsonAnswer(to_json(build_error_response(None, JSONParseError(message=refusal.message))))

        methods = Methods(self._service, visit, caller, card.actor_id)
        answer = await JsonRpcDispatcher(methods).handle_requests(Request(scope, replaying(body, receive)))
        if methods.http_refusal:
            raise methods.http_refusal
        answer.headers["cache-control"] = "no-store"
        answer.headers["x-content-type-options"] = "nosniff"
        return answer


def _is_json(content_type: bytes) -> bool:
    return content_type.partition(b";")[0].strip().lower() in (b"application/json", b"application/a2a+json")
