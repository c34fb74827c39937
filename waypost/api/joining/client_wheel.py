"""/client: the `waypost-client` wheel that matches this server. It holds only public code, so it needs no token."""

from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from waypost.api.on_demand import Adapter
from waypost.api.origins import Origins
from waypost.contract.errors import Code, WaypostError, not_found
from waypost.service import Service


class ClientWheel(Adapter):
    def __init__(self, service: Service) -> None:
        self._origins = Origins(service.settings)
        if not (wheel := service.joining.client_wheel()):
            raise WaypostError(
                Code.NOT_FOUND,
                "This server runs from a checkout that can't build the client. Run `make install` there.",
            )
        self._name, self._content = wheel

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].rstrip("/") if scope["method"] in ("GET", "HEAD") else None
        headers = {"cache-control": "no-cache", "x-content-type-options": "nosniff"}
        if path in ("/client", f"/client/{self._name}"):
            headers["content-disposition"] = f'attachment; filename="{self._name}"'
            answer = Response(self._content, headers=headers, media_type="application/zip")
        elif path == "/client/requirements.txt":
            # pip takes a wheel only from an address that ends in its file name, which holds the version.
            line = f"waypost-client @ {self._origins.of(scope)}/client/{self._name}\n"
            answer = PlainTextResponse(line, headers=headers)
        else:
            raise not_found("file", f"This server's client is at /client/{self._name}.")
        await answer(scope, receive, send)
