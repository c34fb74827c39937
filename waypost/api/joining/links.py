"""/v0/link: a linked server's sealed envelope, and the sealed answer. Its key stands in for a token."""

import logging

from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api.envelope import PRIVATE, body_chunks
from waypost.contract.errors import WaypostError
from waypost.service import Service

log = logging.getLogger(__name__)
# nginx would otherwise keep a long answer on its disk first.
_HEADERS = [(b"content-type", b"application/octet-stream"), (b"x-accel-buffering", b"no"), *PRIVATE]


async def exchange(service: Service, receive: Receive) -> ASGIApp:
    sealed = await service.links.exchange(body_chunks(receive))
    start = await anext(sealed)

    async def answer(_scope: Scope, _receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        await send({"type": "http.response.body", "body": start, "more_body": True})
        try:
            async for chunk in sealed:
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except WaypostError as fault:
            # As when a file is erased on its way. The peer sees that the answer is cut short, and calls again.
            log.warning("An answer to a linked server was cut short: %s", fault.code)
        await send({"type": "http.response.body", "body": b""})

    return answer
