"""/v0/join: a machine trades an invitation's secret for a token."""

from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api import credentials
from waypost.api.envelope import read_body, success
from waypost.contract import limits
from waypost.contract.errors import not_found
from waypost.contract.invitations.joining import Join
from waypost.contract.parsing import decode_json, parse
from waypost.service import Service


def join_route(service: Service) -> ASGIApp:
    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if scope["method"] == "POST":
            request = parse(Join, decode_json(await read_body(receive, headers, limits.MAX_FORM_BYTES)))
            # No proxy can add a header inside the seats listener's TLS, so X-Forwarded-For counts for nothing there.
            address = came.address if (came := credentials.arrival_of(scope)) else credentials.address_of(scope)
            answer = await service.joining.join(credentials.bearer(headers), request, address)
        elif scope["method"] != "GET":
            raise not_found("route")
        elif not (answer := await service.joining.certificate()):
            raise not_found("certificate", "This server has none of its own.")
        await success(answer)(scope, receive, send)

    return credentials.with_callers_address(route, service.settings)
